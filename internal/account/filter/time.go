package filter

import (
	"errors"
	"regexp"
	"strconv"
	"sync"
	"time"
)

// ParseTime reads a day or a time, which without a zone is in UTC, or else an age such as "90m" or "7d".
func ParseTime(text string, now time.Time) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", time.DateTime, time.RFC3339} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	if age, err := time.ParseDuration(text); err == nil && age > 0 {
		return now.Add(-age), nil
	}
	t, err := Ago(text, now)
	if err != nil {
		return t, errors.New("write a day such as 2026-06-02, a time such as 2026-06-02T10:00:00Z, or an age such as 90m, 12h or 7d")
	}
	return t, nil
}

var agePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d{1,4})d$|^(\d{1,2})y$`) })

// ParseAge reads days or years. It has no unit for months, since "6m" could be taken for minutes.
func ParseAge(age string) (years, days int, err error) {
	parts := agePattern().FindStringSubmatch(age)
	if parts == nil {
		return 0, 0, errors.New("write days or years, such as 90d or 7y")
	}
	days, _ = strconv.Atoi(parts[1])
	years, _ = strconv.Atoi(parts[2])
	return years, days, nil
}

// Ago returns the time that has an age, as [ParseAge] reads it.
func Ago(age string, now time.Time) (time.Time, error) {
	years, days, err := ParseAge(age)
	return now.UTC().AddDate(-years, 0, -days), err
}
