package sequence

import (
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/rfc3161"
)

// An Attestation is what one anchor shows. With no field set it shows nothing.
type Attestation struct {
	// At and Authority are set for a timestamp under a pinned root.
	At        time.Time
	Authority string
	// Cosigned is set if a pinned witness has cosigned.
	Cosigned bool
	// Claimed is where a chain is said to hold the checkpoint. Only a node can tell.
	Claimed *format.EVMEvidence
}

// Checked reports whether the anchor's own evidence was checked.
func (a Attestation) Checked() bool { return !a.At.IsZero() || a.Cosigned }

// CheckAnchor checks the evidence of an anchor whose note has these signatures.
// Evidence under no pinned root or key, or of an unknown type, is no fault.
func (c Config) CheckAnchor(anchor format.Anchor, signatures Signatures) (a Attestation, f Fault) {
	switch {
	case c.Trust == nil:
	case anchor.Type == format.AnchorWitness:
		a.Cosigned = len(signatures.Witnesses) > 0
	case anchor.Type == format.AnchorEVM:
		claimed, has := new(format.EVMEvidence), map[string]any{}
		if format.DecodeMeta(anchor.Evidence, claimed) == nil && format.DecodeMeta(anchor.Evidence, &has) == nil &&
			has["chain_id"] != nil && has["address"] != nil && has["block"] != nil {
			a.Claimed = claimed
		}
	case anchor.Type == format.AnchorTimestamp && len(c.Trust.TimestampRoots) > 0:
		var evidence format.TimestampEvidence
		if err := format.DecodeMeta(anchor.Evidence, &evidence); err != nil {
			return a, faultf(AnchorInvalid, "the timestamp cannot be read: %v", err)
		}
		token, err := rfc3161.Open(evidence, []byte(anchor.Checkpoint))
		if err != nil {
			return a, Fault{AnchorInvalid, err.Error()}
		}
		roots, _ := c.Trust.Roots() // without them there is no path
		if _, err := token.Path(roots); err == nil {
			a.At, a.Authority = token.At, token.Authority()
		}
	}
	return a, Fault{}
}

// Anchors sums up the anchors of a range.
type Anchors struct {
	Timing
	Unchecked int
	// OnChain is the largest checkpoint that a chain is said to hold, and Claimed is where.
	OnChain *format.Note
	Claimed format.EVMEvidence
}

// Add counts an anchor that is known to cover the range's events up to seq.
func (s *Anchors) Add(note *format.Note, seq uint64, a Attestation) {
	if !a.Checked() {
		s.Unchecked++
	}
	if !a.At.IsZero() {
		s.stamp(seq, a)
	}
	if a.Claimed != nil && (s.OnChain == nil || note.Size > s.OnChain.Size) {
		s.OnChain, s.Claimed = note, *a.Claimed
	}
}
