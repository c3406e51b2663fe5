package account

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/testkit/stories"
	"github.com/deedlog/deedlog/record"
)

// withScans turns "scan" into a scan of /p since the sender's last. Its value lists files as +created, ~modified
// and -deleted, or has "shared", or a reason for skipping.
func withScans(told []stories.Told) []stories.Told {
	last := map[string]time.Time{}
	for _, t := range told {
		if t.Attrs["scan"] == nil {
			continue
		}
		scan := source.Scan{Tree: "/p", Since: last[t.Sender], At: t.Time.Add(-time.Millisecond)}
		items, _ := t.Attrs["scan"].(string)
		for _, item := range strings.FieldsFunc(items, func(r rune) bool { return r == ',' }) {
			list := map[byte]*[]string{'+': &scan.Created, '~': &scan.Modified, '-': &scan.Deleted}[item[0]]
			switch {
			case list != nil:
				*list = append(*list, item[1:])
			case item == "shared":
				scan.Shared = true
			default:
				scan = source.Scan{Skipped: item}
			}
		}
		if scan.Skipped == "" {
			last[t.Sender] = scan.At
		}
		t.Attrs["scan"] = scan
	}
	return told
}

func outlineChanges(a *Account) string {
	list := func(changes []record.FileChange) (words []string) {
		for _, c := range changes {
			words = append(words, c.Change, strings.TrimPrefix(c.Path, "/p/"))
		}
		return words
	}
	var parts []string
	for _, d := range a.Deeds {
		if d.Call == nil {
			continue
		}
		words := append([]string{d.Call.CallID}, list(d.Call.Changed)...)
		if d.Call.Overlapped {
			words = append(words, "overlapped")
		}
		parts = append(parts, strings.TrimSpace(strings.Join(append(words, d.Call.NotScanned), " ")))
	}
	for _, u := range a.Unexplained {
		parts = append(parts, fmt.Sprint("unexplained ", strings.Join(list(u.Changes), " ")))
	}
	return strings.Join(parts, "; ")
}

var changeExamples = []example{
	{"one call after another", `
		ana claude-hook tool_call name=Bash id=a scan
		ana claude-hook tool_result name=Bash id=a status=ok scan=+new,-old
		ana claude-hook tool_call name=mcp__fs__write id=b scan
		ana claude-hook tool_result name=mcp__fs__write id=b status=ok scan=~new`,
		"a deleted old created new; b modified new"},
	{"between calls, by a file tool and by someone else", `
		ana claude-hook tool_call name=Bash id=a scan
		ana claude-hook tool_result name=Bash id=a status=ok scan
		ana claude-hook tool_call name=Edit id=e paths=/p/edited
		ana claude-hook tool_result name=Edit id=e paths=/p/edited status=ok
		ana claude-hook tool_call name=Read id=r paths=/p/read
		ana claude-hook tool_call name=Bash id=b scan=~edited,~read
		ana claude-hook tool_result name=Bash id=b status=ok scan
		ana claude-hook tool_call name=Bash id=c scan=~edited`,
		"a; e; r; b; c; unexplained modified read; unexplained modified edited"},
	{"a file tool right after a scan", `
		ana claude-hook tool_call name=Bash id=a scan
		ana claude-hook tool_result name=Bash id=a status=ok scan
		ana claude-hook tool_call name=Write id=w paths=/p/x at=1.1
		ana claude-hook tool_result name=Write id=w paths=/p/x status=ok at=1.2
		ana claude-hook tool_call name=Bash id=b scan=+x at=1.3`,
		"a; w; b"},
	{"two at once", `
		ana claude-hook tool_call name=Bash id=a scan
		ana claude-hook tool_call name=Bash id=b scan=+one
		ana claude-hook tool_result name=Bash id=a status=ok scan=~one,+two
		ana claude-hook tool_result name=Bash id=b status=ok scan=+three`,
		"a created one created two overlapped; b modified one created three created two overlapped"},
	{"beside a file tool", `
		ana claude-hook tool_call name=Bash id=a scan
		ana claude-hook tool_call name=Edit id=e paths=/p/x agent=g
		ana claude-hook tool_result name=Edit id=e paths=/p/x agent=g status=ok
		ana claude-hook tool_result name=Bash id=a status=ok scan=~x`,
		"a modified x overlapped; e"},
	{"beside another session", `
		ana claude-hook tool_call name=Bash id=a scan
		ana claude-hook tool_result name=Bash id=a status=ok scan=~x,shared`,
		"a modified x overlapped"},
	{"a call that was denied", `
		ana claude-hook tool_call name=Bash id=a scan
		ana claude-otel approval name=Bash id=a decision=deny
		ana claude-hook tool_call name=Bash id=b scan=~own
		ana claude-hook tool_result name=Bash id=b status=ok scan=-x`,
		"a; b deleted x; unexplained modified own"},
	{"a call of which nothing more is heard", `
		ana claude-hook tool_call name=Bash id=a scan
		ana claude-hook tool_call name=Bash id=b scan
		ana claude-hook tool_result name=Bash id=b status=ok scan=-x`,
		"a; b deleted x"},
	{"a call that was cut off", `
		ana claude-hook tool_call name=Bash id=a scan
		ana claude-hook other name=SessionEnd scan=-x`,
		"a deleted x overlapped"},
	{"a call about which the person was asked", `
		ana claude-hook tool_call name=Bash id=a scan
		ana claude-hook approval name=Bash status=asked
		ana claude-hook other name=Stop scan=~own`,
		"a; unexplained modified own"},
	{"in the background", `
		ana claude-hook tool_call name=Bash id=a scan
		ana claude-hook tool_result name=Bash id=a status=running scan
		ana claude-otel tool_result name=Bash id=a status=ok
		ana claude-hook tool_call name=Edit id=e paths=/p/edited
		ana claude-hook other name=notification scan=+log,~edited at=10
		ana claude-hook tool_result id=a status=ok background at=10.001
		ana claude-hook tool_call name=Bash id=b scan=~own at=20`,
		"a created log overlapped; e; b; unexplained modified own"},
	{"an open shell, and the line that was typed into it", `
		ana codex-hook tool_call name=Bash id=sh cwd=/p runs=bash scan
		ana codex-otel tool_result name=write_stdin id=line runs=rm,reports status=ok
		ana codex-hook other name=Stop scan=-reports/q2`,
		"sh deleted reports/q2; line deleted reports/q2"},
	{"two such lines", `
		ana codex-hook tool_call name=Bash id=sh cwd=/p runs=bash scan
		ana codex-otel tool_result name=write_stdin id=one runs=ls status=ok
		ana codex-otel tool_result name=write_stdin id=two runs=rm,reports status=ok
		ana codex-hook other name=Stop scan=-reports/q2`,
		"sh deleted reports/q2; one overlapped; two deleted reports/q2 overlapped"},
	{"a refusal that Codex logs as an error", `
		ana codex-hook tool_call name=Bash id=a scan
		ana codex-otel tool_result name=Bash id=a status=error
		ana codex-hook tool_call name=Bash id=b scan
		ana codex-hook tool_result name=Bash id=b scan=-x`,
		"a; b deleted x"},
	{"outside a repository", `
		ana claude-hook tool_call name=Bash id=a scan=no-repository
		ana claude-hook tool_result name=Bash id=a status=ok scan=no-repository`,
		"a outside a repository"},
	{"a scan that fails, and the next", `
		ana claude-hook tool_call name=Bash id=a scan
		ana claude-hook tool_result name=Bash id=a status=ok scan=too-slow
		ana claude-hook tool_call name=Bash id=b scan=-x`,
		"a deleted x overlapped it took too long; b"},
	{"a result with nothing to compare", `
		ana claude-hook tool_result name=Bash id=a status=ok scan`,
		"a the scan before it is missing"},
	{"evidence that begins within a call", `
		ana claude-hook other name=Stop scan
		ana claude-hook tool_result name=Bash id=a status=ok scan=-x`,
		"a deleted x overlapped"},
	{"another sender's scans", `
		ana claude-hook tool_call name=Bash id=a scan
		bo claude-hook other name=Stop scan
		bo claude-hook tool_result name=Bash id=a status=ok scan=-planted
		ana claude-hook tool_result name=Bash id=a status=ok scan`,
		"a; unexplained deleted planted"},
}

func TestChangesGoToTheCallsThatRan(t *testing.T) {
	for _, e := range changeExamples {
		steps := recorded(withScans(parseScript(e.script)))
		slices.Reverse(steps)
		if got := outlineChanges(buildAll(steps)); got != e.want {
			t.Errorf("%s:\n got %s\nwant %s", e.name, got, e.want)
		}
	}
}

func TestACallIsFoundByWhatItChanged(t *testing.T) {
	call := buildAll(recorded(withScans(parseScript(changeExamples[0].script)))).Deeds[0].Call
	for path, want := range map[string]bool{"old": true, "/p": true, "/p/old": true, "/old": false, "other": false} {
		selects, err := CallTest(record.CallFilter{Path: path})
		if err != nil || selects(call) != want {
			t.Errorf("the path %s selects the call: %v, want %v (%v)", path, selects(call), want, err)
		}
	}
}
