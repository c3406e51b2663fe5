package report

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/export"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/scratch"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

func TestNoCellIsAFormula(t *testing.T) {
	c := Must(NewCSV(io.Discard, io.Discard))
	for cell, want := range map[string]string{
		"=cmd()": "'=cmd()", "+1": "'+1", "-rf": "'-rf", "@SUM(1)": "'@SUM(1)", " =1": "' =1", "\u00a0=1": "'\u00a0=1", "＝1": "'＝1", `"=1`: `'"=1`,
		"\t=1": `\t=1`, "\r=1": `\r=1`, "a\n=1": `a\n=1`, "a;=1;b; @c": "a;'=1;b;' @c", "a=1": "a=1", "<script>": "<script>", "": "", "né": "né",
	} {
		Equal(t, c.text(cell)[0], want, "the cell")
	}
}

func TestAChartLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first, last := time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC).Unix()-86400, time.Date(10000, 1, 2, 0, 0, 0, 0, time.UTC).Unix()
		from := rapid.Int64Range(first, last).Draw(t, "from")
		seconds := rapid.SliceOfN(rapid.Int64Range(from, min(from+1<<rapid.IntRange(0, 40).Draw(t, "span"), last)), 1, 50).Draw(t, "seconds")
		var h histogram
		for _, s := range seconds {
			h.add(time.Unix(s, 0), s%2 == 0)
		}
		want, u := map[int64]tally{}, units[h.unit]
		for _, s := range seconds {
			i := u.index(time.Unix(s, 0))
			Equal(t, u.start(i).Unix() <= s && s < u.start(i+1).Unix(), true, "a moment is within its bar")
			want[i] = tally{want[i].all + 1, want[i].incidents + uint64(1-s&1)}
		}
		Equal(t, fmt.Sprint(h.bars), fmt.Sprint(want), "the bars")
		for _, b := range h.chart("%s", "event", func(uint64) string { return "" }).Bars {
			Equal(t, b.X >= left && b.X+b.Width <= right+0.2 && b.Y >= top && b.Height > 0 && b.Width > 2, true, fmt.Sprintf("%+v is in the plot", b))
		}
	})
}

func surveyed(t *testing.T, pick *evidence.Picker, tables *CSV, fill func(add func(source string, steps ...record.Step))) *Survey {
	ctx, tenant := t.Context(), scratch.NewTenant(t)
	fill(func(source string, steps ...record.Step) {
		run := Must(tenant.OpenRun(ctx, record.RunOptions{Session: "s", Source: source}))
		Must(tenant.Add(ctx, run, steps...))
		Must(tenant.Seal(ctx, run, ""))
	})
	path := filepath.Join(t.TempDir(), "e")
	Must(export.Archive(ctx, tenant.Log().Ledger, ledger.Host(), path, record.ExportOptions{}))
	e := Must(evidence.Open(ctx, path, evidence.Options{Options: verify.Options{Trust: Must(tenant.Trust(ctx))}}))
	return Must(Read(ctx, &assess.Assessment{Evidence: e, Framework: Must(assess.Parse(assess.File("soc2")))}, pick, tables))
}

// A timeline that is cut, or is of one run, must not say that a result or an approval was not observed.
func TestATimelineJoinsWhatLiesOutsideIt(t *testing.T) {
	const share = maxSteps / 200
	s := surveyed(t, evidence.Newest(200), nil, func(add func(string, ...record.Step)) {
		add("telemetry", record.Step{Kind: record.Approval, CallID: "0", Attrs: map[string]any{"decision": "allow", "decided_by": "user"}})
		for range 199 {
			add("other", record.Step{Kind: record.Prompt})
		}
		var calls, results []record.Step
		for i := range share + 1 {
			calls = append(calls, record.Step{Kind: record.ToolCall, Name: "Bash", CallID: fmt.Sprint(i)})
			results = append(results, record.Step{Kind: record.ToolResult, CallID: fmt.Sprint(i), Status: "ok"})
		}
		add("hook", append(calls, results[:share-1]...)...)
	})
	list := Must(s.timelines(t.Context()))
	rows := list[0].Rows
	Equal(t, fmt.Sprintln(len(list), list[0].Shown, len(rows)), fmt.Sprintln(200, share, share), "the runs, and the newest one's steps and rows")
	Equal(t, rows[0].Outcome+", "+rows[0].Approval+", "+rows[share-1].Outcome+", "+rows[1].Approval, "ok, allowed by user, outcome not observed, approval not observed", "the rows")
	var page strings.Builder
	OK(t, s.WriteHTML(t.Context(), &page, "the newest"))
	Equal(t, strings.Count(page.String(), fmt.Sprint("Only the first ", share)), 1, "the runs that say that they are cut")
}

func TestEachRowHasItsSeqAndHash(t *testing.T) {
	var events, steps bytes.Buffer
	tables := Must(NewCSV(&events, &steps))
	s := surveyed(t, evidence.Newest(0), tables, func(add func(string, ...record.Step)) {
		add("hook", record.Step{Kind: record.ToolResult, Name: "=cmd()", User: `"a", b`, Attrs: map[string]any{"exit_code": -1, "paths": []string{"x", "y"}}})
	})
	OK(t, tables.Flush())
	eventRows, stepRows := Must(csv.NewReader(&events).ReadAll()), Must(csv.NewReader(&steps).ReadAll())
	Equal(t, fmt.Sprint(len(eventRows), len(stepRows)), "4 2", "the rows")
	Equal(t, fmt.Sprint(eventRows[3][1:3]), fmt.Sprint([]any{3, s.Evidence.Anchor.Hash}), "the last event")
	row := map[string]string{}
	for i, name := range stepRows[0] {
		row[name] = stepRows[1][i]
	}
	Equal(t, strings.Join([]string{row["seq"], row["hash"], row["session"], row["name"], row["user"], row["paths"], row["exit_code"]}, "/"),
		"2/"+eventRows[2][2]+`/s/'=cmd()/"a", b/x | y/-1`, "the step")
}
