package lifetime

import (
	"fmt"
	"testing"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestNothingGoesBeforeItsTime(t *testing.T) {
	for _, c := range []struct{ lifetime, now, oldestKept string }{
		{"13mo", "2027-07-02T23:59:00Z", "2026-06-02"},
		{"1 month", "2027-03-31T00:00:00Z", "2027-02-28"},
		{"1y", "2028-02-29T12:00:00Z", "2027-02-28"},
		{"90 Days", "2027-01-01T00:30:00+02:00", "2026-10-02"},
		{"", "2027-01-01T00:00:00Z", "0001-01-01"},
	} {
		cutoff := Must(Parse(c.lifetime)).Cutoff(Must(time.Parse(time.RFC3339, c.now)))
		Equal(t, cutoff.Format(time.RFC3339), c.oldestKept+"T00:00:00Z", "the cutoff of "+c.lifetime)
	}
	Equal(t, fmt.Sprint(Must(Parse("6mo")).Days()), "181 184", "the days of six months")
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"13mo", "13m", "0d", "101y", " 7 Years "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse(text)
		if err != nil || !parsed.IsSet() {
			return
		}
		Equal(t, Must(Parse(parsed.String())), parsed, "what its short form gives")
		Equal(t, Must(Parse(parsed.Words())), parsed, "what its words give")
		least, _ := parsed.Days()
		Equal(t, least > 0, true, "it has a day")
	})
}
