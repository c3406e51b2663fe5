package export

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// span returns the range to export from a log with head events, and what the
// user should know about it.
func (x *export) span(ctx context.Context, log ledger.Log, head uint64) (span format.Span, warnings []string, err error) {
	pruned, err := log.Pruning(ctx)
	if err != nil {
		return span, nil, err
	}
	if x.period != nil {
		return x.periodSpan(ctx, log, head, pruned)
	}
	span = format.Span{From: cmp.Or(x.FromSeq, pruned.To+1), To: cmp.Or(x.ToSeq, head)}
	if first := min(span.From, span.To); first <= pruned.To {
		return span, nil, pruned.Refuse("event", first)
	}
	if x.FromSeq == 0 && pruned.To > 0 {
		warnings = append(warnings, fmt.Sprintf("Events 1 to %d are pruned, so this archive starts after them. "+
			"For the whole log, add the segments in %s to its folder.", pruned.To, pruned.Archive))
	}
	if span.From > span.To || span.To > head {
		const text = "tenant %s has events 1 to %d, so it has no range from %d to %d"
		return span, nil, errkind.Invalid.Errorf(text, log.Tenant, head, span.From, span.To)
	}
	displaced, err := x.ledger.Store.StepsOfOtherMonths(ctx, log.Tenant, span)
	if displaced > 0 {
		warnings = append(warnings, stepsWere(displaced)+" recorded in another month than the source's own time says. "+
			"Periods go by when a step was recorded, and it is protected only from then on.")
	}
	return span, warnings, err
}

func stepsWere(n uint64) string { return usertext.Count(n, "step was", "steps were") }

// periodSpan has one event on each side of the period, where there is one.
func (x *export) periodSpan(
	ctx context.Context, log ledger.Log, head uint64, pruned ledger.Pruning,
) (span format.Span, warnings []string, err error) {
	warn := func(text string, args ...any) { warnings = append(warnings, fmt.Sprintf(text, args...)) }
	if pruned.To > 0 && pruned.LastAt >= format.Timestamp(x.period.Start) {
		const text = "the period %s is not whole, since the events of tenant %s up to %.10s are %w into %s; choose one that starts later"
		return span, nil, errkind.Conflict.Errorf(text, x.Period, log.Tenant, pruned.LastAt, record.ErrPruned, pruned.Archive)
	}
	first, after, err := x.ledger.Store.Bounds(ctx, log.Tenant, *x.period, head)
	if err != nil {
		return span, nil, err
	}
	if after > head {
		warn("The period %s has not ended, so this archive cannot show that it holds all of it.", x.Period)
	} else {
		closing, err := log.Event(ctx, after)
		if err != nil {
			return span, nil, err
		}
		// Every later event has at least its date, so those that were really recorded in the period would be left out.
		if format.IsAhead(closing.OccurredAt, x.ledger.Now()) {
			if !x.ForReading {
				return span, nil, x.errClosedAhead(closing)
			}
			warn("Event %d and all later ones are dated ahead, so some that were recorded in the period %s may be left out.",
				after, x.Period)
		}
	}
	if pruned.To > 0 && first == pruned.To+1 {
		warn("The event before the period %s is pruned, so this archive alone cannot show that it holds all of the period. "+
			"For that, add the last segment in %s to its folder.", x.Period, pruned.Archive)
	}
	if first == after {
		warn("Nothing was recorded in the period %s.", x.Period)
	}
	cameIn, wentOut, err := x.ledger.Store.StepsAcross(ctx, log.Tenant, *x.period)
	if cameIn > 0 {
		warn("%s recorded in the period %s, though the source's own time falls in another.", stepsWere(cameIn), x.Period)
	}
	if wentOut > 0 {
		warn("%s recorded in another period, though the source's own time falls in %s. "+
			"To hand them over, also export the period in which they were recorded.", stepsWere(wentOut), x.Period)
	}
	return format.Span{From: max(first-1, pruned.To+1), To: min(after, head)}, warnings, err
}

func (x *export) errClosedAhead(closing *store.Row) error {
	dated := ledger.StoredTime(closing.OccurredAt).Format(time.RFC3339)
	now := x.ledger.Now().UTC().Format(time.RFC3339)
	err := errkind.Conflict.Errorf("the period %s cannot be closed: event %d is dated %s, and this host's clock says %s. "+
		"Later events carry that date too, whenever they were recorded", x.Period, closing.Seq, dated, now)
	return remedy.ExportWithoutPeriod.For(err)
}
