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
		note, signatures := t.checkCarried(s, "an anchor's checkpoint", anchor.Checkpoint, sequence.BadManifest)
		if note == nil {
			continue
		}
		attestation, fault := t.config.CheckAnchor(anchor, signatures)
		if fault.Reason != "" {
			t.reportSegment(s.Span, s.ManifestFile(), fault.Reason, "%s", fault.Detail)
		}
		t.checker.Anchors().Add(note, s.To, attestation)
		t.anchoredSize = max(t.anchoredSize, note.Size)
	}
}

// checkAnchorsOf checks the anchors that come with one event, and returns the
// cosignatures of the quorum that saw it first. It adds their checkpoints to the view.
func (v *verifier) checkAnchorsOf(config sequence.Config, e *format.Event, anchors []format.ProvenAnchor, view *logView) (sum sequence.Anchors, first sequence.Signatures) {
	sum.Saw(e)
	first = view.coverSignatures
	for _, anchor := range anchors {
		note, signatures := v.checkOwnNote(config, e, anchor.Checkpoint)
		if !v.checkIncluded(e, anchor.Proof, note) {
			continue
		}
		if view.cover != nil && relate(note.Checkpoint, view.cover.Checkpoint, nil) == inconsistent {
			v.reportf(e.Tenant, e.Seq, sequence.LogInconsistent, "an anchor's checkpoint has the size of the cover, and another root")
		}
		if view.cover != nil && view.last == e.Seq {
			view.ends = append(view.ends, note.Checkpoint)
		}
		attestation, fault := config.CheckAnchor(anchor.Anchor, signatures)
		if fault.Reason != "" {
			v.reportf(e.Tenant, e.Seq, fault.Reason, "%s", fault.Detail)
		}
		sum.Add(note, e.Seq, attestation)
		if at := signatures.QuorumAt; !at.IsZero() && (first.QuorumAt.IsZero() || at.Before(first.QuorumAt)) {
			first = signatures
		}
	}
	return sum, first
}

// describe puts into a range what its anchors and its witnesses show.
func (r *Range) describe(anchors *sequence.Anchors, cosigned sequence.Signatures) {
	r.UncheckedAnchors, r.TimeDoubt = anchors.Unchecked, anchors.Doubt
	if anchors.ToSeq > 0 && anchors.Doubt == "" {
		r.TimedToSeq, r.Timed = anchors.ToSeq, &Timed{format.Timestamp(anchors.At), anchors.Authorities, int64(anchors.LongestWait / time.Second)}
	}
	if !cosigned.QuorumAt.IsZero() {
		r.Witnessed = &Witnessed{At: format.Timestamp(cosigned.QuorumAt), NewestAt: format.Timestamp(cosigned.NewestAt)}
		for _, c := range cosigned.Witnesses {
			r.Witnessed.By = append(r.Witnessed.By, c.Witness.Name())
		}
	}
	if claimed := anchors.Claimed; anchors.OnChain != nil {
		r.Unconfirmed = &ChainAnchor{anchors.OnChain.Text, anchors.OnChain.Size, claimed.ChainID, claimed.Address.String(), claimed.Block}
	}
}

// withdraw removes what only a verified report may say.
func (r *Range) withdraw() {
	r.CompleteToSeq, r.CompleteBy, r.Witnessed, r.TimedToSeq, r.Timed = 0, "", nil, 0, nil
	r.Complete, r.HeldToSeq = false, 0
}
