// Package lifetime reads how long a policy keeps something: a number of days, months or years on the calendar.
package lifetime

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// A Lifetime is how long something is kept. The zero value is for good.
type Lifetime struct {
	count int
	unit  string // "d", "mo" or "y"
}

var pattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d{1,5}) ?(d|days?|mo|months?|y|years?)$`) })

// Parse reads "90d", "13mo" or "7y", or the same in words. The empty text is for good.
func Parse(text string) (Lifetime, error) {
	if text == "" {
		return Lifetime{}, nil
	}
	parts := pattern().FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return Lifetime{}, fmt.Errorf("%.40q is no time to keep: write days, months or years, such as 90d, 13mo or 7y", text)
	}
	count, _ := strconv.Atoi(parts[1]) // it has only digits
	l := Lifetime{count: count, unit: map[byte]string{'d': "d", 'm': "mo", 'y': "y"}[parts[2][0]]}
	century := map[string]int{"d": 36_500, "mo": 1200, "y": 100}[l.unit]
	if count == 0 || count > century {
		return Lifetime{}, fmt.Errorf("%.40q is no time to keep: give from one day to 100 years", text)
	}
	return l, nil
}

func (l Lifetime) String() string {
	if l.count == 0 {
		return ""
	}
	return strconv.Itoa(l.count) + l.unit
}

// Words gives "13 months", or "for good".
func (l Lifetime) Words() string {
	if l.count == 0 {
		return "for good"
	}
	noun := map[string]string{"d": "day", "mo": "month", "y": "year"}[l.unit]
	return usertext.Count(l.count, noun, noun+"s")
}

// IsSet is false for good.
func (l Lifetime) IsSet() bool { return l.count > 0 }

// Days returns the least and the most days that it can have, since months and years differ in length.
func (l Lifetime) Days() (least, most int) {
	const leapCycle = 48 // months
	var lengths []int
	for month := range leapCycle {
		end := time.Date(2100, time.Month(-month), 1, 0, 0, 0, 0, time.UTC)
		lengths = append(lengths, int(end.Sub(l.Cutoff(end)).Hours()/24))
	}
	return slices.Min(lengths), slices.Max(lengths)
}

// Outlasts reports whether both are set, and l is always the longer.
func (l Lifetime) Outlasts(other Lifetime) bool {
	least, _ := l.Days()
	_, most := other.Days()
	return l.IsSet() && other.IsSet() && least > most
}

// Cutoff returns the start of the oldest day that is still kept, or zero. Nothing goes before its time is
// up, so where the earlier month has no such day, its last day is kept.
func (l Lifetime) Cutoff(now time.Time) time.Time {
	year, month, day := now.UTC().Date()
	switch l.unit {
	case "":
		return time.Time{}
	case "d":
		return time.Date(year, month, day-l.count, 0, 0, 0, 0, time.UTC)
	case "mo":
		month -= time.Month(l.count)
	case "y":
		year -= l.count
	}
	lastDay := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
	return time.Date(year, month, min(day, lastDay), 0, 0, 0, 0, time.UTC)
}
