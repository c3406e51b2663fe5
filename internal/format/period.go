package format

import (
	"fmt"
	"regexp"
	"sync"
	"time"
)

// A Period is whole UTC days: from Start, up to but without End.
type Period struct{ Start, End time.Time }

var (
	quarterPattern = lazyPattern(`^(\d{4})-[Qq]([1-4])$`)
	datesPattern   = lazyPattern(`^(\d{4}-\d\d-\d\d)\.\.(\d{4}-\d\d-\d\d)$`)
	asOfPattern    = lazyPattern(`^\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d{1,9})?Z)?$`)
)

// lazyPattern compiles a pattern when it is first used, so that a program does not pay for it at its start.
func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// ParsePeriod parses a year, a quarter, a month, a day or two dates.
func ParsePeriod(s string) (Period, error) {
	p := parsePeriod(s)
	if !p.Start.Before(p.End) || p.End.Year() > 9999 {
		return Period{}, fmt.Errorf("%.40q is not a period: write 2026, 2026-Q2, 2026-06, 2026-06-02, "+
			"or two dates as 2026-04-01..2026-07-01, where the second is the first day left out", s)
	}
	return p, nil
}

// parsePeriod returns the zero period for what it cannot read.
func parsePeriod(s string) Period {
	if m := quarterPattern().FindStringSubmatch(s); m != nil {
		year := parsePeriod(m[1])
		quartersBefore := int(m[2][0] - '1')
		start := year.Start.AddDate(0, 3*quartersBefore, 0)
		return Period{start, start.AddDate(0, 3, 0)}
	}
	if m := datesPattern().FindStringSubmatch(s); m != nil {
		firstDay := parsePeriod(m[1])
		dayAfter := parsePeriod(m[2])
		if firstDay.End.IsZero() {
			return Period{}
		}
		return Period{firstDay.Start, dayAfter.Start}
	}
	if start, err := time.Parse("2006", s); err == nil {
		return Period{start, start.AddDate(1, 0, 0)}
	}
	if start, err := time.Parse("2006-01", s); err == nil {
		return Period{start, start.AddDate(0, 1, 0)}
	}
	if start, err := time.Parse(time.DateOnly, s); err == nil {
		return Period{start, start.AddDate(0, 0, 1)}
	}
	return Period{}
}

// ParseAsOf parses the moment as of which evidence is judged: a time in UTC, or a day. A day
// stands for its last second, but today and the empty string stand for now.
func ParseAsOf(s string, now time.Time) (time.Time, error) {
	now = now.UTC().Truncate(time.Second)
	if s == "" || s == now.Format(time.DateOnly) {
		return now, nil
	}
	moment := s
	if len(s) == len(time.DateOnly) {
		moment += "T23:59:59Z"
	}
	t, err := time.Parse(time.RFC3339, moment)
	if err != nil || !asOfPattern().MatchString(s) {
		return time.Time{}, fmt.Errorf("%.40q is not a day or a time in UTC: write 2026-07-03 or 2026-07-03T09:30:00Z", s)
	}
	return t, nil
}

// String returns the period as two dates.
func (p Period) String() string {
	return p.Start.Format(time.DateOnly) + ".." + p.End.Format(time.DateOnly)
}
