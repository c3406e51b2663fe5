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
func (c Config) CheckAnchor(anchor format.Anchor, signatures Signatures) (Attestation, Fault) {
	if c.Trust == nil {
		return Attestation{}, Fault{}
	}
	switch anchor.Type {
	case format.AnchorWitness:
		return Attestation{Cosigned: len(signatures.Witnesses) > 0}, Fault{}
	case format.AnchorEVM:
		return Attestation{Claimed: claimedPlace(anchor.Evidence)}, Fault{}
	case format.AnchorTimestamp:
		return c.checkTimestamp(anchor)
	}
	return Attestation{}, Fault{}
}

// claimedPlace returns nil unless the evidence names a chain, a contract and a block.
func claimedPlace(evidence []byte) *format.EVMEvidence {
	var place format.EVMEvidence
	if err := format.DecodeMeta(evidence, &place); err != nil {
		return nil
	}
	var members map[string]any
	if err := format.DecodeMeta(evidence, &members); err != nil {
		return nil
	}
	if members["chain_id"] == nil || members["address"] == nil || members["block"] == nil {
		return nil
	}
	return &place
}

func (c Config) checkTimestamp(anchor format.Anchor) (Attestation, Fault) {
	if len(c.Trust.TimestampRoots) == 0 {
		return Attestation{}, Fault{}
	}
	var evidence format.TimestampEvidence
	if err := format.DecodeMeta(anchor.Evidence, &evidence); err != nil {
		return Attestation{}, faultf(AnchorInvalid, "the timestamp cannot be read: %v", err)
	}
	token, err := rfc3161.Open(evidence, []byte(anchor.Checkpoint))
	if err != nil {
		return Attestation{}, Fault{AnchorInvalid, err.Error()}
	}
	roots, _ := c.Trust.Roots() // without them there is no path
	if _, err := token.Path(roots); err != nil {
		return Attestation{}, Fault{}
	}
	return Attestation{At: token.At, Authority: token.Authority()}, Fault{}
}

// checkAnchorEvent checks the evidence in an audit.anchor, whose note has been checked.
func (c *Checker) checkAnchorEvent(e *format.Event, note *format.Note, signatures Signatures) {
	var anchor format.Anchor
	if err := format.DecodeMeta(e.Meta, &anchor); err != nil {
		c.report(e.Seq, faultf(AnchorInvalid, "the anchor cannot be read: %v", err))
		return
	}
	attestation, fault := c.config.CheckAnchor(anchor, signatures)
	c.report(e.Seq, fault)
	if !attestation.At.IsZero() {
		c.anchors.precedesNext(attestation.At)
	}
	if note.Size >= c.config.From {
		c.anchors.Add(note, note.Size, attestation)
	}
}

// Anchors returns what the anchors so far show.
func (c *Checker) Anchors() *Anchors { return &c.anchors }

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
		s.addTimestamp(seq, a)
	}
	if a.Claimed == nil {
		return
	}
	if s.OnChain == nil || note.Size > s.OnChain.Size {
		s.OnChain = note
		s.Claimed = *a.Claimed
	}
}
