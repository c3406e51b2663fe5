package activity

import (
	"cmp"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/record"
)

const day = 24 * time.Hour

// A period is a week, a month or all of some evidence, in whole days in UTC. Until is the first day after it.
type period struct {
	Since, Until time.Time
	// Days is 0 for all of the evidence, which may have too many for a chart.
	Days int
	// IsFallback is set if nothing happened up to today, so that this is the latest period in which something did.
	IsFallback bool
	// Earlier and Later are the links to its neighbours.
	Earlier, Later string
}

func dayAfter(t time.Time) time.Time { return t.UTC().Truncate(day).Add(day) }

// period returns the one that the URL asks for, or else the latest with any activity.
func (v *visit) period() (p period, err error) {
	if v.Value("days") == "all" && v.ledger == nil {
		return v.wholePeriod()
	}
	p.Days = 7
	if v.Value("days") == "30" {
		p.Days = 30
	}
	length := time.Duration(p.Days) * day
	tomorrow := dayAfter(v.screens.Now())
	p.Until, err = v.time("until")
	if err != nil {
		return p, err
	}
	p.Until = p.Until.UTC().Truncate(day)
	if p.Until.IsZero() {
		p.Until = tomorrow
		last, err := v.lastActivityBefore(tomorrow)
		if err != nil {
			return p, err
		}
		if !last.IsZero() && last.Before(tomorrow.Add(-length)) {
			p.Until = dayAfter(last)
			p.IsFallback = true
		}
	}
	p.Since = p.Until.Add(-length)
	p.Earlier = v.Here("until", account.DayOf(p.Since))
	if p.Until.Before(tomorrow) {
		p.Later = v.Here("until", account.DayOf(p.Until.Add(length)))
	}
	return p, nil
}

// wholePeriod reaches from the first day with any activity to the last.
func (v *visit) wholePeriod() (period, error) {
	summaries, err := v.account.Summary(v.ctx, record.SummaryOptions{By: "day"})
	if err != nil || len(summaries) == 0 {
		return period{}, err
	}
	byDay := func(a, b record.Summary) int { return cmp.Compare(a.Day, b.Day) }
	first, err := time.Parse(time.DateOnly, slices.MinFunc(summaries, byDay).Day)
	if err != nil {
		return period{}, err
	}
	last, err := time.Parse(time.DateOnly, slices.MaxFunc(summaries, byDay).Day)
	return period{Since: first, Until: dayAfter(last)}, err
}

// lastActivityBefore returns the zero time if there was none.
func (v *visit) lastActivityBefore(until time.Time) (time.Time, error) {
	all := account.Activity{Selection: v.narrowed(record.Selection{Until: until})}
	for s, err := range v.account.LatestSessions(v.ctx, all, account.End) {
		return time.UnixMicro(s.Latest.Micros), err
	}
	return time.Time{}, nil
}

// Title is as in "26 Dec 2026 to 1 Jan 2027".
func (p period) Title() string {
	return p.Since.Format("2 Jan 2006") + " to " + p.Until.Add(-day).Format("2 Jan 2006")
}

// Link returns the link to a listing of what happened in the period.
func (p period) Link(name string, pairs ...any) string {
	return page.Link(name, slices.Concat(pairs, []any{"since", account.DayOf(p.Since), "until", account.DayOf(p.Until)})...)
}
