package report

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/ledger/export"
	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/scratch"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

// A sender records into a test's ledger, as its host or with a token.
type sender struct {
	*ledger.Tenant
	t *testing.T
}

func newHost(t *testing.T) sender { return sender{scratch.NewTenant(t), t} }

func (s sender) as(owner string) sender {
	_, token, err := s.CreateToken(s.t.Context(), owner, record.ScopeWrite)
	OK(s.t, err)
	return sender{Must(s.Log().Ledger.Tenant(s.Name(), ledger.Bearer(token))), s.t}
}

// run records a sealed run, and returns its id.
func (s sender) run(session, source string, steps ...record.Step) uint64 {
	ctx := s.t.Context()
	id := Must(s.OpenRun(ctx, record.RunOptions{Session: session, Source: source}))
	Must(s.Add(ctx, id, steps...))
	Must(s.Seal(ctx, id, ""))
	return id
}

// documents are all that one reading gives.
type documents struct {
	*Survey
	// text is the page without its tags, and with a bar before each cell.
	page, text                     string
	calls, events, steps, coverage []map[string]string
}

func (s sender) read(pick *evidence.Picker) documents {
	t, ctx := s.t, s.t.Context()
	path := filepath.Join(t.TempDir(), "evidence")
	Must(export.Archive(ctx, s.Log().Ledger, ledger.Host(), path, record.ExportOptions{}))
	e := Must(evidence.Open(ctx, path, evidence.Options{Options: verify.Options{Trust: Must(s.Trust(ctx))}}))
	t.Cleanup(e.Close)
	var page, calls, events, steps, coverage bytes.Buffer
	tables := Must(NewCSV(&calls, io.Discard, &events, &steps, &coverage))
	survey := Must(Read(ctx, &assess.Assessment{Evidence: e, Framework: Must(assess.Parse(assess.File("soc2")))}, pick, tables, nil))
	OK(t, tables.Flush())
	OK(t, survey.WriteHTML(&page, "the newest"))
	checkLinks(t, page.String())
	return documents{survey, page.String(), textOf(page.String()), rowsOf(&calls), rowsOf(&events), rowsOf(&steps), rowsOf(&coverage)}
}

func textOf(page string) string {
	return WithoutTags(regexp.MustCompile(`<td[^>]*>`).ReplaceAllString(page, "|"))
}

func rowsOf(file *bytes.Buffer) (rows []map[string]string) {
	all := Must(csv.NewReader(file).ReadAll())
	for _, cells := range all[1:] {
		row := map[string]string{}
		for i, name := range all[0] {
			row[name] = cells[i]
		}
		rows = append(rows, row)
	}
	return rows
}

// cells joins those of a row's columns that are named.
func cells(row map[string]string, columns string) string {
	var picked []string
	for name := range strings.FieldsSeq(columns) {
		picked = append(picked, row[name])
	}
	return strings.Join(picked, "/")
}

func names(table assess.Table) string {
	rows, _ := table.Top(listed)
	var all []string
	for _, row := range rows {
		all = append(all, row.Name)
	}
	return strings.Join(all, "/")
}

func call(id, tool string) record.Step {
	return record.Step{Kind: record.ToolCall, CallID: id, Name: tool}
}

func result(id, status string) record.Step {
	return record.Step{Kind: record.ToolResult, CallID: id, Status: status}
}

func TestACallThatThreeSourcesSawCountsOnce(t *testing.T) {
	host := newHost(t)
	ana := host.as("ana@example.com")
	seen := []record.Step{call("1", "Bash"), result("1", "ok"), call("2", "Edit"), result("2", "error"), call("3", "Bash")}
	tokens := map[string]any{"input_tokens": 1200, "output_tokens": 30}
	ana.run("s", source.ClaudeHook, seen...)
	ana.run("s", source.ClaudeTelemetry,
		record.Step{Kind: record.LLMCall, Name: "opus", Attrs: tokens},
		record.Step{Kind: record.Approval, CallID: "3", Name: "Bash", Attrs: map[string]any{"decision": "deny", "decided_by": "user_reject"}},
		record.Step{Kind: record.Other, Name: "hook_execution_start"},
		result("2", "error"))
	host.run("s", source.ClaudeTranscript, append(seen, result("3", "error"))...)

	got := host.read(evidence.Newest(10))
	a := got.Activity
	Equal(t, a.Counts.Counts, record.Counts{ModelCalls: 1, ToolCalls: 3, Failed: 1, Denied: 1, InputTokens: 1200, OutputTokens: 30}, "the counts")
	steps := Must(got.Evidence.Account(t.Context()))
	defer steps.Close()
	summary := Must(steps.Summary(t.Context(), record.SummaryOptions{}))[0]
	Equal(t, fmt.Sprint(a.Sessions, a.Counts.Counts), fmt.Sprint(summary.Sessions, summary.Counts), "the counts, beside the summary's")
	Equal(t, names(a.People), "ana@example.com", "the people")
	Equal(t, names(a.Clients), "Claude Code", "the clients")
	Equal(t, names(a.Decisions), "denied by ana@example.com (user reject)", "the decisions")
	Equal(t, fmt.Sprint(got.incidents.Failed.Of, got.incidents.Denied.Of), "1 1", "the failures and denials")
	Has(t, got.text, "|opus|1|1,200|0|0|30")

	Equal(t, len(got.calls), 3, "the rows of calls.csv")
	Equal(t, cells(got.calls[2], "call_id person person_proven client tool outcome decision decided_by sources"),
		"3/ana@example.com/true/claude-code/Bash/denied/deny/ana@example.com/claude-hook | claude-otel | claude-transcript", "the denied call")

	Equal(t, strings.Count(got.page, `class="card session"`), 1, "the timelines")
	Equal(t, strings.Count(got.page, `<li id="run-`), 3, "the runs that they name")
	Equal(t, len(got.timelines.Selected[0].Lines), 3, "the calls in them")
	Has(t, got.text, "Left out: 1 model call that did not fail.")
	Equal(t, strings.Contains(got.text, "hook execution start"), false, "chatter is shown")
}

func TestOnlyToolCallsAreCountedAsFailures(t *testing.T) {
	host := newHost(t)
	steps := []record.Step{
		{Kind: record.LLMCall, Name: "opus", Status: "error"},
		{Kind: record.Retrieval, Name: "search", Status: "error"},
		{Kind: record.Guardrail, Name: "pii", Status: "blocked"},
		call("1", "Bash"), result("1", "error"),
	}
	crash := record.Observation{Start: "startup", Steps: steps, End: "error", Failed: true}
	OK(t, host.Observe(t.Context(), record.RunOptions{Session: "s"}, crash))
	got := host.read(evidence.Newest(0))
	Equal(t, fmt.Sprint(got.Activity.Failed, got.Activity.Denied), "1 0", "the failures and denials")
	for _, heading := range []string{
		"Failed tool calls", "Failed model calls", "Failed sessions", "Other steps that failed", "Denials that belong to no known tool call",
	} {
		Has(t, got.page, "<h3>"+heading+": 1</h3>")
	}
}

func TestWhatIsInDoubtIsShown(t *testing.T) {
	host := newHost(t)
	ana, bo := host.as("ana@example.com"), host.as("bo@example.com")
	long := call("1", "delete_db")
	long.Attrs = map[string]any{"paths": []string{"/" + strings.Repeat("a", 300)}}
	ana.run("s", "sdk", long, result("1", "ok"))
	ana.run("s", "worker", result("1", "error"))
	bo.run("s", "sdk", result("1", "interrupted"))

	got := host.read(evidence.Newest(10))
	Has(t, got.page, "<h3>Tool calls on which sources disagree: 1</h3>")
	Has(t, got.page, "<h3>Tool calls of which another sender speaks: 1</h3>")
	_, timelines, _ := strings.Cut(got.page, `<section id="timelines">`)
	Has(t, timelines, "SOURCES DISAGREE")
	Has(t, textOf(timelines), "bo@example.com says interrupted")
	Equal(t, cells(got.calls[0], "person tool others"), "ana@example.com/delete_db/bo@example.com through sdk: interrupted", "the call")
	Has(t, got.calls[0]["disputed"], "ana@example.com through worker: error")
}

func TestAnErasedDenialLeavesAMark(t *testing.T) {
	host := newHost(t)
	host.run("s", "sdk", call("1", "Bash"), result("1", "ok"))
	denial := host.run("s", "approver", record.Step{Kind: record.Approval, CallID: "1", Status: "denied", User: "cy"})
	Has(t, host.read(evidence.Newest(10)).page, "<h3>Tool calls that ran despite a denial: 1</h3>")

	Must(erase.Erase(t.Context(), host.Tenant, record.EraseOptions{Scope: record.Scope{Run: denial}, DeferScrub: true}))
	got := host.read(evidence.Newest(10))
	Has(t, got.text, "|s|erased: 1 approval step")
	Has(t, got.page, "approval may be erased")
	Equal(t, got.calls[0]["erased"], "approval", "what the call's row says is erased")
}

func TestAPartIsShownUnderItsWhole(t *testing.T) {
	host := newHost(t)
	host.run("chat", "sdk", record.Step{Kind: record.Prompt})
	span := call("1", "search")
	span.Attrs = map[string]any{"conversation": "chat", "source_id": "a1"}
	trace := host.run("trace", source.OTLP, span)

	list := host.read(evidence.Named([]uint64{trace})).timelines.Selected
	Equal(t, len(list), 1, "the timelines")
	Equal(t, fmt.Sprintln(list[0].ID, list[0].Runs[0].ID, len(list[0].Lines)), fmt.Sprintln("chat", trace, 2), "its session, run and rows")
}

func TestASubagentIsNested(t *testing.T) {
	host := newHost(t)
	inner := call("2", "Read")
	inner.Agent = "helper"
	host.run("s", "sdk", call("1", "Agent"), inner)
	page := host.read(evidence.Newest(1)).page
	Equal(t, regexp.MustCompile(`<tr class="in-0">.*>Agent<`).MatchString(page), true, "the call is not set in")
	Equal(t, regexp.MustCompile(`<tr class="in-1">.*>Read<`).MatchString(page), true, "the subagent's call is set in")
}

func TestALongSessionIsCutAroundItsPickedRun(t *testing.T) {
	const picked = 200
	const share = maxLines / picked
	host := newHost(t)
	host.run("s", "early", calls(0, 2*share, "Early")...)
	host.run("s", "results", result("1000", "ok"))
	for i := range picked - 1 {
		host.run(fmt.Sprint("other", i), "sdk", record.Step{Kind: record.Prompt})
	}
	host.run("s", "late", calls(1000, 10, "Late")...)

	got := host.read(evidence.Newest(picked))
	shown := got.timelines.Selected[0]
	Equal(t, fmt.Sprint(len(shown.Lines), shown.Of), fmt.Sprint(share, 2*share+10), "the rows that are shown, and all")
	Equal(t, strings.Count(textOf(got.section(shown.Anchor)), "|Late|"), 10, "the calls of the picked run")
	Has(t, got.text, "|Late||ok")
	Equal(t, strings.Count(got.page, fmt.Sprintf("Only %d of", share)), 1, "the timelines that say that they are cut")
}

func TestTheLatestIncidentsAreListed(t *testing.T) {
	var list latest
	for i := range uint64(100) {
		second := i * 37 % 100
		at := time.Unix(int64(second), 0)
		list.add(at, i, func() line { return line{Time: at, Seq: i} })
	}
	Equal(t, fmt.Sprint(list.Of, len(list.Items), list.Items[0].Time.Unix(), list.Items[listed-1].Time.Unix()), "100 25 99 75", "the list")
}

func TestEachRowHasItsSeqAndHash(t *testing.T) {
	host := newHost(t)
	attrs := map[string]any{"exit_code": -1, "paths": []string{"x", "y"}}
	host.run("s", "hook", record.Step{Kind: record.ToolResult, CallID: "1", Name: "=cmd()", User: `"a", b`, Attrs: attrs})
	got := host.read(evidence.Newest(0))
	Equal(t, fmt.Sprint(len(got.events), len(got.steps), len(got.calls)), "3 1 1", "the rows")
	Equal(t, cells(got.events[2], "seq hash"), fmt.Sprint("3/", got.Evidence.Anchor.Hash), "the last event")
	Equal(t, cells(got.steps[0], "seq hash session name user paths exit_code"),
		"2/"+got.events[1]["hash"]+`/s/'=cmd()/"a", b/x | y/-1`, "the step")
	Equal(t, cells(got.calls[0], "seqs session tool person paths exit_code"), `2/s/'=cmd()/"a", b/x | y/-1`, "the call")
}

func TestCoverageClaimsOnlyWhatTheServersMarkShows(t *testing.T) {
	host := newHost(t)
	says := func(d documents, texts ...string) {
		t.Helper()
		for _, text := range texts {
			Has(t, d.text, text)
		}
	}
	ana := host.as("=ana<b>")
	ana.run("s", "claude-hook", call("seen", "Read"), result("seen", "ok"))
	selfNamed := ana.run("s", "gateway", call("seen", "Read"))
	d := host.read(evidence.Newest(5))
	says(d, "No tool call is shown to have a second witness", "only named itself the gateway: 1", "|not known",
		fmt.Sprintf("Run %d, from self-named-gateway", selfNamed), "That every action was recorded")
	Equal(t, strings.Contains(d.text, "What this proves") || strings.Contains(d.text, "Gateway |"), false, "whether it claims a gateway")
	Equal(t, cells(d.steps[2], "source gateway"), "gateway/", "a step that only has the name")

	unread := record.Step{Kind: record.Other, Name: "unread_reply"}
	steps := []record.Step{call("seen", "Read"), call("missed", "Write"), result("missed", "ok"), unread}
	OK(t, ana.Gateway("anthropic").Record(t.Context(), "s", steps))
	d = host.read(evidence.Newest(5))
	says(d, "confirms 1 of 2 tool calls", "Tool calls that no hook saw: 1", "could not read: 1", "What this proves",
		"That every model call passed the gateway", "That every action was recorded")
	Equal(t, strings.Contains(d.page, "ana<b>"), false, "whether a name is markup")
	Equal(t, cells(d.steps[3], "source gateway"), "gateway/anthropic", "a step with the mark")
	Equal(t, cells(d.calls[0], "confirmation unhooked")+" "+cells(d.calls[1], "confirmation unhooked"), "confirmed/ gateway_only/true", "the calls")
	Equal(t, cells(d.coverage[0], "person calls confirmed gateway_only unhooked"), "'=ana<b>/2/1/1/1", "the coverage")

	Must(erase.Erase(t.Context(), host.Tenant, record.EraseOptions{Scope: record.Scope{Run: selfNamed}, DeferScrub: true}))
	says(host.read(evidence.Newest(5)), "withheld or erased: 1. Any of them may be the gateway's", "from gateway (mark not shown)")
}
