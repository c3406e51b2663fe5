package deedlog

import (
	"fmt"
	"testing"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestFiltersOnSteps(t *testing.T) {
	f := newFixture(t)
	day := func(d int) time.Time { return time.Date(2026, 5, d, 0, 0, 0, 0, time.UTC) }
	touching := func(cwd string, paths ...string) map[string]any { return map[string]any{"cwd": cwd, "paths": paths} }
	ran := func(command string) map[string][]byte {
		return map[string][]byte{"input": []byte("ls"), "command": []byte(command)}
	}
	f.sealedRun(RunOptions{},
		Step{Kind: ToolCall, Name: "Edit", User: "Ana", Time: day(1), Attrs: touching("/srv/app", "/srv/app/src/main.go")},
		Step{Kind: ToolCall, Name: "apply_patch", User: "bo", Time: day(2), Attrs: touching("/srv/app", "x", "./lib/../src/main.go")},
		Step{Kind: ToolCall, Name: "Edit", CallID: "t3", Time: day(3), Attrs: touching(`C:\app`, `src\domain.go`, "cafe\u0301.md")},
		Step{Kind: ToolCall, Name: "Bash", User: "ana", Content: ran("rm -r build"), Attrs: map[string]any{"paths": 5}},
		Step{Kind: ToolCall, Name: "Bash", User: "bo", Content: ran("rm -r build ")})
	for _, c := range []struct {
		EventFilter
		want string
	}{
		{EventFilter{Path: "/srv/app/src/main.go"}, "[0 1]"},
		{EventFilter{Path: "main.go"}, "[0 1]"},
		{EventFilter{Path: "src/"}, "[0 1 2]"},
		{EventFilter{Path: "/srv/ap"}, "[]"},
		{EventFilter{Path: "/src/main.go"}, "[]"},
		{EventFilter{Path: `C:\app\src`}, "[2]"},
		{EventFilter{Path: "café.md"}, "[2]"},
		{EventFilter{Name: "edit"}, "[0 2]"},
		{EventFilter{CallID: "t3"}, "[2]"},
		{EventFilter{User: "ana"}, "[0 3]"},
		{EventFilter{User: "ana", Path: "main.go"}, "[0]"},
		{EventFilter{Command: "rm -r build"}, "[3]"},
		{EventFilter{Command: "ls"}, "[]"},
		{EventFilter{Since: day(2), Until: day(3)}, "[1]"},
		{EventFilter{Since: day(3), StepsOnly: true}, "[2 3 4]"},
	} {
		var indexes []uint64
		for e, err := range f.Events(ctx, "acme", c.EventFilter) {
			OK(t, err)
			indexes = append(indexes, e.Seq-2)
		}
		Equal(t, fmt.Sprint(indexes), c.want, fmt.Sprintf("the steps of %+v", c.EventFilter))
	}
}

func TestAProbeRecordsNothing(t *testing.T) {
	f := newFixture(t)
	OK(t, f.Probe(ctx, "acme"))
	mend := f.failInserts("deedlog_events")
	Refused(t, f.Probe(ctx, "acme"), "disk is full")
	mend()
	f.append("acme", 1)
	Equal(t, f.actions()+" "+f.check(), "invoice.approve verified", "the events and the check")
	Must(f.OpenRun(ctx, "acme", RunOptions{}))
	f.tamper(`UPDATE deedlog_runs SET steps = 1`)
	Refused(t, f.Probe(ctx, "acme"), "changed outside deedlog")
}
