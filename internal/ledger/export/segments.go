package export

import (
	"context"
	"slices"

	"github.com/deedlog/deedlog/internal/archive"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/anchoring"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// A spanWriter writes ranges of one log under one checkpoint.
type spanWriter struct {
	*export
	log   ledger.Log
	key   format.PrivateKey
	cover *ledger.Checkpoint
	tick  func()
	// refusesDetails is for an archive that outlasts them.
	refusesDetails bool
	// erasedLater counts the events that an erasure after their range names.
	erasedLater uint64
}

// endAtCover returns the end of an export that was to end at head. The cover is later if writers
// have gone on, and only an export that ends there can be shown complete. The key may have changed too.
func (w *spanWriter) endAtCover(ctx context.Context, head uint64) (end uint64, err error) {
	if w.cover.Size > head {
		_, w.key, err = w.log.EvidenceHead(ctx)
	}
	return w.cover.Size, err
}

// write writes a range that verifies alone.
func (w *spanWriter) write(ctx context.Context, out archive.Output, span format.Span, segmentEvents uint64) error {
	tree := w.log.Tree(ctx)
	end, err := tree.Frontier(span.To)
	if err != nil {
		return err
	}
	later, err := anchoring.Over(ctx, w.log, span.To, format.AnchorTimestamp, format.AnchorEVM)
	if err != nil {
		return err
	}
	var anchors []format.Anchor
	own := []format.Checkpoint{w.cover.Checkpoint}
	for _, a := range later {
		anchors = append(anchors, a.Meta)
		own = append(own, a.Checkpoint.Checkpoint)
	}
	proofs, err := w.proofs(ctx, span, end.Root(), own)
	if err != nil {
		return err
	}
	start, err := tree.Frontier(span.From - 1)
	if err != nil {
		return err
	}
	segments := &archive.Writer{
		Output:        out,
		Origin:        w.cover.Origin,
		Key:           w.key,
		Last:          span.To,
		SegmentEvents: segmentEvents,
		Tree:          start,
		Cover:         w.cover.Note,
		Proofs:        proofs,
		Anchors:       anchors,
		Packaged:      w.packaged,
	}
	if err := w.copyEvents(ctx, segments, span); err != nil {
		return err
	}
	if !end.Equal(segments.Tree) {
		return w.log.ErrBadTree()
	}
	return nil
}

// copyEvents verifies each event again. A signature is in no hash, so the checkpoint does not vouch for it.
func (w *spanWriter) copyEvents(ctx context.Context, to *archive.Writer, span format.Span) error {
	const outcome = "nothing is exported"
	trust, err := w.log.Pinned(ctx)
	if err != nil {
		return err
	}
	if w.verifiedLater {
		trust = nil // which leaves out the signatures, and checks all else
	}
	var findings sequence.Findings
	_, err = w.log.Scan(ctx, &findings, ledger.Scan{
		Config:    sequence.Config{Trust: trust, From: span.From, ChainOnly: true},
		To:        span.To,
		Start:     to.Tree,
		WholeMeta: true,
		Visit: func(e *format.Event, _ merkle.Frontier) error {
			if err := ledger.FirstDamage(outcome, &findings); err != nil {
				return err
			}
			w.tick()
			if w.refusesDetails && e.Meta != nil && !format.KeepsMeta(e.Action) {
				return errkind.Conflict.Errorf("event %d still has its details, so it is not pruned", e.Seq)
			}
			switch {
			case e.ErasedBy > span.To:
				w.erasedLater++
			case w.WithholdMeta && !format.KeepsMeta(e.Action):
				e = new(e.Withheld())
			}
			return to.Add(e)
		},
	})
	if err != nil {
		return err
	}
	return ledger.FirstDamage(outcome, &findings)
}

// proofs joins root, at the end of the range, to the checkpoints that the manifest
// carries and to the auditor's. It checks each proof as the verifier will.
func (w *spanWriter) proofs(ctx context.Context, span format.Span, root format.Hash, own []format.Checkpoint) ([]format.Proof, error) {
	head, err := w.log.Head(ctx)
	if err != nil {
		return nil, err
	}
	tree := w.log.Tree(ctx)
	proofs := []format.Proof{}
	for i, c := range slices.Concat(own, w.outside[w.log.Tenant]) {
		if c.Size > head.Seq {
			return nil, errLostEvents(w.log, c.Size, head.Seq)
		}
		small, large := format.Checkpoint{Size: span.To, Root: root}, c
		if small.Size > large.Size {
			small, large = large, small
		}
		hashes, err := tree.Consistency(small.Size, large.Size)
		if err != nil {
			return nil, err
		}
		fits := merkle.SHA256.VerifyConsistency(small.Size, large.Size, hashes, small.Root, large.Root) == nil
		isOwn := i < len(own)
		switch {
		case !fits && isOwn:
			return nil, w.log.ErrBadTree()
		case !fits:
			return nil, errOtherHistory(w.log, c.Size)
		case c.Size != span.To:
			proofs = append(proofs, format.Proof{From: small.Size, To: large.Size, Hashes: hashes})
		}
	}
	slices.SortFunc(proofs, format.CompareProofs)
	proofs = slices.CompactFunc(proofs, func(a, b format.Proof) bool { return format.CompareProofs(a, b) == 0 })
	return fitProofs(proofs, span)
}

// fitProofs keeps the last manifest within its limit. The proofs of checkpoints
// within the range can go, because the verifier computes those roots itself.
func fitProofs(proofs []format.Proof, span format.Span) ([]format.Proof, error) {
	fit := func() bool { return len(format.Encode(proofs)) <= format.MaxLine/2 }
	if !fit() {
		proofs = slices.DeleteFunc(proofs, func(p format.Proof) bool { return p.To == span.To && p.From >= span.From-1 })
	}
	if !fit() {
		const text = "the proofs for %d checkpoints outside the range are over the limit of 512 KiB; name fewer, the newest above all"
		return nil, errkind.Invalid.Errorf(text, len(proofs))
	}
	return proofs, nil
}
