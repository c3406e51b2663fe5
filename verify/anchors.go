package verify

import (
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// checkLaterAnchors checks the anchors that a manifest carries because they were
// recorded after its segment.
func (t *tenant) checkLaterAnchors(s *checkedSegment) {
	for _, anchor := range s.manifest.Anchors {
		note, signatures := t.checkManifestNote(s, "an anchor's checkpoint", anchor.Checkpoint, sequence.BadManifest)
		if note == nil {
			continue
		}
		attestation, fault := t.config.CheckAnchor(anchor, signatures)
		if fault.Found() {
			t.reportManifest(s.Span, fault.Reason, "%s", fault.Detail)
		}
		t.checker.Anchors().Add(note, s.To, attestation)
		t.anchoredSize = max(t.anchoredSize, note.Size)
	}
}

// checkAnchorsOf checks the anchors that come with one event, and returns the
// cosignatures of the quorum that saw it first. It adds their checkpoints to the view.
func (v *verifier) checkAnchorsOf(
	config sequence.Config, e *format.Event, anchors []format.ProvenAnchor, view *logView,
) (sum sequence.Anchors, earliest sequence.Signatures) {
	sum.Saw(e)
	earliest = view.coverSignatures
	for _, anchor := range anchors {
		note, signatures := v.checkNoteOf(config, e, anchor.Checkpoint)
		if !v.checkIncluded(e, anchor.Proof, note) {
			continue
		}
		if view.cover != nil && relate(note.Checkpoint, view.cover.Checkpoint, nil) == inconsistent {
			v.reportf(e.Tenant, e.Seq, sequence.LogInconsistent, "an anchor's checkpoint has the size of the cover, and another root")
		}
		// An anchor says nothing of a later erasure that comes with the event.
		if view.cover != nil && view.last == e.Seq {
			view.ends = append(view.ends, note.Checkpoint)
		}
		attestation, fault := config.CheckAnchor(anchor.Anchor, signatures)
		if fault.Found() {
			v.reportf(e.Tenant, e.Seq, fault.Reason, "%s", fault.Detail)
		}
		sum.Add(note, e.Seq, attestation)
		if hadQuorumFirst(signatures, earliest) {
			earliest = signatures
		}
	}
	return sum, earliest
}

func hadQuorumFirst(a, b sequence.Signatures) bool {
	if a.QuorumAt.IsZero() {
		return false
	}
	return b.QuorumAt.IsZero() || a.QuorumAt.Before(b.QuorumAt)
}

// setAnchors puts into a range what its timestamps show, and which anchors went unchecked.
func (r *Range) setAnchors(anchors *sequence.Anchors) {
	r.UncheckedAnchors = anchors.Unchecked
	r.TimeDoubt = anchors.Doubt
	if anchors.ToSeq > 0 && anchors.Doubt == "" {
		r.TimedToSeq = anchors.ToSeq
		r.Timed = &Timed{
			At:                 format.Timestamp(anchors.At),
			Authorities:        anchors.Authorities,
			LongestWaitSeconds: int64(anchors.LongestWait / time.Second),
		}
	}
	if anchors.OnChain != nil {
		r.Unconfirmed = &ChainAnchor{
			Checkpoint: anchors.OnChain.Text,
			Size:       anchors.OnChain.Size,
			ChainID:    anchors.Claimed.ChainID,
			Address:    anchors.Claimed.Address.String(),
			Block:      anchors.Claimed.Block,
		}
	}
}

// setWitnesses puts into a range who cosigned a checkpoint over it, if they are a quorum.
func (r *Range) setWitnesses(s sequence.Signatures) {
	if s.QuorumAt.IsZero() {
		return
	}
	r.Witnessed = &Witnessed{At: format.Timestamp(s.QuorumAt), NewestAt: format.Timestamp(s.NewestAt)}
	for _, c := range s.Witnesses {
		r.Witnessed.By = append(r.Witnessed.By, c.Witness.Name())
	}
}
