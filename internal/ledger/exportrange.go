package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// span returns the range to export from a tenant with head events, and what the
// user should know about it.
func (x *export) span(ctx context.Context, tenant string, head uint64) (span format.Span, warnings []string, err error) {
	if x.period != nil {
		return x.periodSpan(ctx, tenant, head)
	}
	span = format.Span{From: cmp.Or(x.FromSeq, 1), To: cmp.Or(x.ToSeq, head)}
	if span.From > span.To || span.To > head {
		return span, nil, errkind.Invalid.Mark(fmt.Errorf("tenant %s has events 1 to %d, so it has no range from %d to %d", tenant, head, span.From, span.To))
	}
	n, err := x.ledger.store.StepsOfOtherMonths(ctx, tenant, span)
	if n > 0 {
		warnings = append(warnings, fmt.Sprintf("%s recorded in another month than the source's own time says. "+
			"Periods go by when a step was recorded, and it is protected only from then on.", usertext.Count(n, "step was", "steps were")))
	}
	return span, warnings, err
}

func (x *export) periodSpan(ctx context.Context, tenant string, head uint64) (span format.Span, warnings []string, err error) {
	first, after, err := x.ledger.store.Bounds(ctx, tenant, *x.period, head)
	if err != nil {
		return span, nil, err
	}
	if after <= head {
		err := x.checkClosing(ctx, tenant, after)
		if x.ForReading && errkind.Of(err) == errkind.Conflict {
			warnings = []string{fmt.Sprintf("Event %d and all later ones are dated ahead, so some that were recorded in the period %s may be left out.", after, x.Period)}
		} else if err != nil {
			return span, nil, err
		}
	}
	in, out, err := x.ledger.store.StepsAcross(ctx, tenant, *x.period)
	warn := func(applies bool, text string, args ...any) {
		if applies {
			warnings = append(warnings, fmt.Sprintf(text, args...))
		}
	}
	warn(after > head, "The period %s has not ended, so this archive cannot show that it holds all of it.", x.Period)
	warn(first == after, "Nothing was recorded in the period %s.", x.Period)
	warn(in > 0, "%s recorded in the period %s, though the source's own time falls in another.", usertext.Count(in, "step was", "steps were"), x.Period)
	warn(out > 0, "%s recorded in another period, though the source's own time falls in %s. "+
		"To hand them over, also export the period in which they were recorded.", usertext.Count(out, "step was", "steps were"), x.Period)
	return format.Span{From: max(first-1, 1), To: min(after, head)}, warnings, err
}

// checkClosing refuses to close the period with an event that is dated ahead. Every later event has
// at least that date, so those that were really recorded in the period would be left out.
func (x *export) checkClosing(ctx context.Context, tenant string, seq uint64) error {
	closing, err := x.ledger.store.Event(ctx, tenant, seq)
	if err != nil {
		return err
	}
	now := x.ledger.now()
	if !format.IsAhead(closing.OccurredAt, now) {
		return nil
	}
	return errkind.Conflict.Mark(fmt.Errorf("the period %s cannot be closed: event %d is dated %s, and this host's clock says %s. "+
		"Later events carry that date too, whenever they were recorded\n"+
		"Export without --period to hand them all over. `deedlog doctor` says what to do about the clock",
		x.Period, seq, storedTime(closing.OccurredAt).Format(time.RFC3339), now.UTC().Format(time.RFC3339)))
}

// proofs joins root, at the end of the range, to the checkpoints that the manifest
// carries and to the auditor's. It checks each proof as the verifier will.
func (x *export) proofs(ctx context.Context, tenant string, span format.Span, root format.Hash, own []format.Checkpoint) ([]format.Proof, error) {
	to := span.To
	head, err := x.ledger.store.Head(ctx, tenant)
	if err != nil {
		return nil, err
	}
	tree := x.ledger.store.Tree(ctx, tenant)
	proofs := []format.Proof{}
	for i, c := range slices.Concat(own, x.outside[tenant]) {
		if c.Size > head.Seq {
			return nil, errLostEvents(tenant, c.Size, head.Seq)
		}
		small, large := format.Checkpoint{Size: to, Root: root}, c
		if small.Size > large.Size {
			small, large = large, small
		}
		hashes, err := tree.Consistency(small.Size, large.Size)
		if err != nil {
			return nil, err
		}
		switch fits := merkle.SHA256.VerifyConsistency(small.Size, large.Size, hashes, small.Root, large.Root) == nil; {
		case !fits && i < len(own):
			return nil, errBadTree(tenant)
		case !fits:
			return nil, errOtherHistory(tenant, c.Size)
		case c.Size != to:
			proofs = append(proofs, format.Proof{From: small.Size, To: large.Size, Hashes: hashes})
		}
	}
	slices.SortFunc(proofs, format.CompareProofs)
	return fitProofs(slices.CompactFunc(proofs, func(a, b format.Proof) bool { return format.CompareProofs(a, b) == 0 }), span)
}

// fitProofs keeps the last manifest within its limit. The proofs of checkpoints
// within the range can go, because the verifier computes those roots itself.
func fitProofs(proofs []format.Proof, span format.Span) ([]format.Proof, error) {
	fit := func() bool { return len(format.Encode(proofs)) <= format.MaxLine/2 }
	if !fit() {
		proofs = slices.DeleteFunc(proofs, func(p format.Proof) bool { return p.To == span.To && p.From >= span.From-1 })
	}
	if !fit() {
		return nil, errkind.Invalid.Mark(fmt.Errorf("the proofs for %d checkpoints outside the range are over the limit of 512 KiB; name fewer, the newest above all", len(proofs)))
	}
	return proofs, nil
}
