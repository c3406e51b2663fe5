package doctor

import (
	"context"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/record"
)

// clock compares this host's clock with the dates of a tenant's events, which never go back.
func (d *doctor) clock(ctx context.Context, t *ledger.Tenant) {
	first := func(f record.EventFilter) record.Entry {
		for e := range t.Events(ctx, f) {
			return e // which is zero with an error, and the ledger's own check has said why
		}
		return record.Entry{}
	}
	size, _ := t.Size(ctx)
	if size == 0 {
		return
	}
	now := time.Now().UTC()
	newest := first(record.EventFilter{FromSeq: size})
	if newest.OccurredAt.Sub(now) > format.MaxSkew {
		d.find(Warning, "clock", "it says %s, and the newest event of tenant %s is dated %s. "+
			"Until then new events get that date, and nothing is anchored. If this clock is behind, set it. "+
			"If it was ahead and you cannot wait, go on in a new tenant with `deedlog recover --retire %[2]s`",
			now.Format(time.RFC3339), t.Name(), newest.OccurredAt.Format(time.RFC3339))
		return
	}
	// A clock that is ahead shows only as a gap, before now or before the events that it has dated.
	beforeGap, gapEnd := newest, now
	sinceLastMonth := now.AddDate(0, -1, 0).Format(time.DateOnly) + "..9999-01-01"
	if recent := first(record.EventFilter{Period: sinceLastMonth}); recent.Seq > 1 {
		beforeGap = first(record.EventFilter{FromSeq: recent.Seq - 1})
		gapEnd = recent.OccurredAt
	}
	if beforeGap.Seq > 0 && gapEnd.After(beforeGap.OccurredAt.AddDate(1, 0, 0)) {
		d.find(Warning, "clock", "it says %s, and tenant %s has no event for over a year after %s. "+
			"If this clock is ahead, set it before more is recorded: no event is ever dated before an earlier one",
			now.Format(time.RFC3339), t.Name(), beforeGap.OccurredAt.Format(time.RFC3339))
	}
}
