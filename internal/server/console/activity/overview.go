package activity

import (
	"cmp"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

type overview struct {
	Period period
	// IsBlank is set if there is nothing to count, at any time.
	IsBlank, IsEvidence      bool
	Total                    record.Summary
	Days                     []bar
	People, Clients, Models  ranking
	Attention                []record.Finding
	HasMoreAttention, HasLow bool
	Standing                 standing
}

// A bar is one group of a chart.
type bar struct {
	record.Summary
	Name string
	Day  time.Time
	// Percent is its length, of the longest bar's.
	Percent float64

	// period and filter select its rows. A group whose name is unknown has no filter.
	period period
	filter []any
}

// Link returns the link to the rows behind one of the bar's numbers, or "" if no filter selects them.
func (b bar) Link(name string, pairs ...any) string {
	if b.filter == nil {
		return ""
	}
	return b.period.Link(name, slices.Concat(pairs, b.filter)...)
}

// A ranking is the largest groups. More counts those that are left out.
type ranking struct {
	Bars []bar
	More int
}

func (v *visit) overview() (err error) {
	o := overview{IsEvidence: v.ledger == nil}
	o.Period, err = v.period()
	if err != nil {
		return err
	}
	o.Standing, err = v.standingNow()
	if err != nil {
		return err
	}
	if err := v.addAttention(&o); err != nil {
		return err
	}
	if err := v.addCharts(&o); err != nil {
		return err
	}
	if o.Total.Sessions == 0 {
		o.IsBlank, err = v.isBlank()
		if err != nil {
			return err
		}
	}
	return v.show("overview", "Overview", "./", o)
}

// isBlank reports whether there is nothing to count at any time. Zeros would say of withheld details that nothing happened.
func (v *visit) isBlank() (bool, error) {
	if v.ledger == nil {
		all, err := v.total(record.Selection{})
		return all.Sessions == 0, err
	}
	last, err := v.lastActivityBefore(time.Time{})
	return last.IsZero(), err
}

// addAttention adds the gravest open findings, however old they are.
func (v *visit) addAttention(o *overview) error {
	const shown = 5
	open := record.FindingFilter{Selection: v.narrowed(record.Selection{}), Open: true}
	for _, severity := range []string{record.SeverityHigh, record.SeverityMedium} {
		open.Severity = severity
		for f, err := range v.account.LatestFindings(v.ctx, open, nil) {
			switch {
			case err != nil:
				return err
			case f.Severity != severity: // it is graver, and listed already
			case len(o.Attention) == shown:
				o.HasMoreAttention = true
				return nil
			default:
				o.Attention = append(o.Attention, f)
			}
		}
	}
	if o.Attention != nil {
		return nil
	}
	open.Severity = ""
	_, hasAny, err := firstOf(0, v.account.LatestFindings(v.ctx, open, nil))
	o.HasLow = hasAny
	return err
}

func (v *visit) total(s record.Selection) (record.Summary, error) {
	all, err := v.account.Summary(v.ctx, record.SummaryOptions{Selection: s})
	if err != nil {
		return record.Summary{}, err
	}
	return all[0], nil
}

func (v *visit) addCharts(o *overview) (err error) {
	selection := v.narrowed(record.Selection{Since: o.Period.Since, Until: o.Period.Until})
	o.Total, err = v.total(selection)
	if err != nil {
		return err
	}
	by := map[string][]record.Summary{}
	for _, grouping := range []string{"day", "person", "client", "model"} {
		by[grouping], err = v.account.Summary(v.ctx, record.SummaryOptions{Selection: selection, By: grouping})
		if err != nil {
			return err
		}
	}
	o.Days = daysOf(o.Period, by["day"])
	o.People = v.rank(o.Period, "person", by["person"], toolCalls)
	o.Clients = v.rank(o.Period, "client", by["client"], toolCalls)
	o.Models = v.rank(o.Period, "model", by["model"], modelCalls)
	return nil
}

func toolCalls(b bar) uint64  { return b.ToolCalls }
func modelCalls(b bar) uint64 { return b.ModelCalls }

func daysOf(p period, summaries []record.Summary) (bars []bar) {
	for n := range p.Days {
		start := p.Since.AddDate(0, 0, n)
		b := bar{Day: start, period: period{Since: start, Until: start.Add(day)}, filter: []any{}}
		if i := slices.IndexFunc(summaries, func(s record.Summary) bool { return s.Day == account.DayOf(start) }); i >= 0 {
			b.Summary = summaries[i]
		}
		bars = append(bars, b)
	}
	scale(bars, toolCalls)
	return bars
}

func (v *visit) rank(p period, by string, summaries []record.Summary, size func(bar) uint64) (r ranking) {
	for _, s := range summaries {
		b := bar{Summary: s, Name: *account.GroupOf(&s, by), period: p}
		if b.Name != "" {
			b.filter = []any{by, b.Name}
		}
		switch {
		case b.Name == "":
			b.Name = "Unknown"
		case by == "person":
			b.filter = append(b.filter, "own", 1)
		case by == "client":
			b.Name = source.TitleOf(b.Name)
		}
		r.Bars = append(r.Bars, b)
	}
	slices.SortStableFunc(r.Bars, func(a, b bar) int { return cmp.Compare(size(b), size(a)) })
	const shown = 10
	if len(r.Bars) > shown && v.Value("all") != by {
		r.More = len(r.Bars) - shown
		r.Bars = r.Bars[:shown]
	}
	scale(r.Bars, size)
	return r
}

func scale(bars []bar, size func(bar) uint64) {
	var largest uint64
	for _, b := range bars {
		largest = max(largest, size(b))
	}
	const least = 1.5 // so that a bar that is not 0 can be seen
	for i, b := range bars {
		if size(b) > 0 {
			bars[i].Percent = max(least, 100*float64(size(b))/float64(largest))
		}
	}
}

type standing struct {
	Statuses []page.Status
	IsBusy   bool
}

func (v *visit) standingNow() (standing, error) {
	statuses, err := v.screens.Standing(v.Visit)
	return standing{statuses, slices.ContainsFunc(statuses, func(s page.Status) bool { return s.Busy })}, err
}

// standing is that part of the overview alone, for the script that asks again while a check runs.
func (v *visit) standing() error {
	now, err := v.standingNow()
	if err != nil {
		return err
	}
	return v.show("standing page", "The record", "./", now)
}
