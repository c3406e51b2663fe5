package source

import (
	"fmt"
	"testing"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestSpellingsOfATime(t *testing.T) {
	const (
		right      = "2026-06-02T10:00:00.5Z"
		none       = "0001-01-01T00:00:00Z"
		plain      = "[] map[] <nil>"
		zoneless   = "[7] map[] <nil>"
		unreadable = "[] map[time:[7]] [time]"
	)
	for text, want := range map[string]struct{ time, notes string }{
		`"2026-06-02T10:00:00.5Z"`:         {right, plain},
		`"2026-06-02T10:00:00.500+0000"`:   {right, plain},
		`"2026-06-02 10:00:00.5Z"`:         {right, plain},
		`"2026-06-02 12:00:00.5+02"`:       {right, plain},
		`"2026-06-02 04:30:00,5 -0530"`:    {right, plain},
		`" 2026-06-02t10:00:00.5z "`:       {right, plain},
		`"2026-06-02 10:00:00.500000 UTC"`: {right, plain},
		`"2026-06-02 10:00:00.5"`:          {right, zoneless},
		`null`:                             {none, plain},
		`"06/02/2026 10:00:00"`:            {none, unreadable},
		`"2026-06-02 10:00:00 CEST"`:       {none, unreadable},
		`"2026-02-30T10:00:00+0000"`:       {none, unreadable},
		`1780394400`:                       {none, unreadable},
	} {
		s, at := newStep(), As[Time]([]byte(text))
		s.SetTime(at)
		var report Report
		report.NoteValues(7, at, &s)
		Equal(t, s.Time.UTC().Format(time.RFC3339Nano), want.time, "the time of "+text)
		Equal(t, fmt.Sprint(report.Zoneless, report.Unreadable, s.Attrs["unreadable"]), want.notes, "the notes on "+text)
	}
}

func TestSpellingsOfACount(t *testing.T) {
	const five, absent, marked = "map[n:5] <nil>", "map[] <nil>", "map[] [n]"
	for text, want := range map[string]string{
		`5`: five, `5.0`: five, `"5"`: five, `"5.0"`: five, `0.5e1`: five, `" 5"`: five,
		`0`: absent, `null`: absent,
		`5.5`: marked, `-5`: marked, `"5,000"`: marked, `"0x5p0"`: marked, `"NaN"`: marked, `1e10`: marked, `[5]`: marked,
	} {
		s := newStep()
		counts := Counts(&s, map[string]Number{"n": As[Number]([]byte(text))})
		Equal(t, fmt.Sprint(counts, s.Attrs["unreadable"]), want, "the count and the mark of "+text)
	}
}

func TestTheDefaultUser(t *testing.T) {
	for _, c := range []struct {
		own       string
		anonymous bool
		want      string
	}{{"", false, "ana"}, {"bo", false, "bo"}, {"", true, ""}} {
		s := newStep()
		s.User, s.Anonymous = c.own, c.anonymous
		s.DefaultUser("ana")
		Equal(t, s.User, c.want, fmt.Sprint("the user of ", c))
	}
}

func TestALongListGoesOnInFurtherSteps(t *testing.T) {
	var paths []string
	for i := range 2000 {
		paths = append(paths, fmt.Sprintf("vendor/%04d.go", i))
	}
	s := newStep()
	s.Key, s.Status, s.Attrs["paths"] = "k", "ok", paths
	s.Commit("input", []byte("patch"))
	var parts, kept []string
	for _, fit := range s.Fit() {
		parts = append(parts, fmt.Sprintf("%s %s %q %d %v", fit.Kind, fit.Key, fit.Status, len(fit.Content), fit.Attrs["part"]))
		kept = append(kept, fit.Attrs["paths"].([]string)...)
	}
	Equal(t, fmt.Sprint(parts), `[tool_call k "ok" 1 <nil> other k/paths/1 "" 0 2 other k/paths/2 "" 0 3]`, "the steps")
	Equal(t, fmt.Sprint(kept), fmt.Sprint(paths), "the paths")
}
