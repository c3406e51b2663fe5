package verify

import (
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// A relation is what can be said of two states of a log.
type relation int

const (
	unjoined     relation = iota // there is no proof between their sizes
	inconsistent                 // they are of different histories, or the proof is wrong
	consistent                   // the smaller is a prefix of the larger
)

// relate compares two states directly, or through a proof between their sizes.
// A proof names no tenant, so of several between the same sizes one must fit.
func relate(a, b format.Checkpoint, proofs []format.Proof) relation {
	if a.Size > b.Size {
		a, b = b, a
	}
	if a.Size == b.Size {
		proofs = []format.Proof{{From: a.Size, To: b.Size}} // the empty proof, which compares the roots
	}
	result := unjoined
	for _, p := range proofs {
		if p.From != a.Size || p.To != b.Size {
			continue
		}
		if merkle.SHA256.VerifyConsistency(a.Size, b.Size, p.Hashes, a.Root, b.Root) == nil {
			return consistent
		}
		result = inconsistent
	}
	return result
}

// relateToAll compares a checkpoint with several states of one log. A contradiction with any of them
// outweighs a fit with another. But a state of the same size needs no proof, so no proof can fault it.
func relateToAll(states []format.Checkpoint, c format.Checkpoint, proofs []format.Proof) relation {
	for _, state := range states {
		if state.Size == c.Size {
			return relate(state, c, nil)
		}
	}
	result := unjoined
	for _, state := range states {
		switch relate(state, c, proofs) {
		case inconsistent:
			return inconsistent
		case consistent:
			result = consistent
		}
	}
	return result
}

// A logView is what some evidence shows of a tenant's log.
type logView struct {
	last uint64 // the evidence's last event
	// roots holds roots within an archive's range, by size.
	roots map[uint64]*format.Hash
	// ends holds the log at last, at the cover and at one event's anchors, as far as they are known.
	ends []format.Checkpoint
	// cover is the evidence's own checkpoint. It is nil if there is none, or it failed a check.
	cover           *format.Note
	coverSignatures sequence.Signatures
	proofs          []format.Proof // that the evidence carries
	// reachesEnd is set for evidence that is taken to hold the newest events.
	reachesEnd      bool
	packageSealSize uint64 // the size of the checkpoint over a package's seal
}

// statesFor returns the states with which a checkpoint of this size is compared.
func (view logView) statesFor(size uint64) []format.Checkpoint {
	if root := view.roots[size]; root != nil {
		return []format.Checkpoint{{Size: size, Root: *root}}
	}
	return view.ends
}

// view returns what an archive shows, whose last segment this is.
func (t *tenant) view(last *checkedSegment) logView {
	view := logView{
		last:            last.To,
		roots:           t.roots,
		cover:           last.cover,
		coverSignatures: last.coverSignatures,
		reachesEnd:      t.period == nil && t.pack == nil,
	}
	if last.root != nil {
		view.ends = append(view.ends, last.end())
	}
	if last.cover != nil {
		view.ends = append(view.ends, last.cover.Checkpoint)
	}
	if last.manifest != nil {
		view.proofs = last.manifest.Proofs
	}
	return view
}
