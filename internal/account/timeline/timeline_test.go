package timeline

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

const bosToken = "tok-bbbbbbbbbbbb"

// An event is one of a test's history. With no meta it is erased.
type event struct{ session, actor, action, meta string }

func step(actor, kind string, members ...string) event {
	return event{"s", actor, format.RunPrefix + kind, `{` + strings.Join(members, ",") + `}`}
}

func (e event) in(session string) event {
	e.session = session
	return e
}

func call(actor string, members ...string) event {
	return step(actor, "tool_call", append(members, `"name":"Bash","call_id":"c"`)...)
}

// about returns a step that is about that call.
func about(actor, kind, status string, members ...string) event {
	return step(actor, kind, append(members, `"call_id":"c","status":"`+status+`"`)...)
}

// A history has events one second apart.
type history []event

func (h history) entry(i int) record.Entry {
	e := record.Entry{Actor: h[i].actor, Action: h[i].action, ErasedBy: 99}
	e.Seq, e.OccurredAt = uint64(i+1), time.Date(2026, 6, 2, 10, 0, i, 0, time.UTC)
	if h[i].meta != "" {
		e.Meta, e.ErasedBy = []byte(h[i].meta), 0
	}
	return e
}

// Events serves only the search for lists of tools.
func (h history) Events(_ context.Context, f record.EventFilter) iter.Seq2[record.Entry, error] {
	return func(yield func(record.Entry, error) bool) {
		for i, e := range h {
			isInRange := f.ToSeq == 0 || uint64(i) < f.ToSeq
			if e.actor == f.Source && isInRange && !yield(h.entry(i), nil) {
				return
			}
		}
	}
}

func (h history) rows(ctx context.Context, ledger Lister, opts record.TimelineOptions) ([]record.Row, error) {
	var steps []*account.Step
	var events []record.Entry
	for i := range h {
		e := h.entry(i)
		if !strings.HasPrefix(e.Action, format.RunPrefix) {
			events = append(events, e)
			continue
		}
		steps = append(steps, account.Parse(account.Event{
			Seq: e.Seq, RecordedAt: e.OccurredAt, Actor: e.Actor, Action: e.Action, Meta: e.Meta, ErasedBy: e.ErasedBy,
			Session: h[i].session, Source: filter.WithoutToken(e.Actor),
		}))
	}
	return Of(WholeHistory(ctx, ledger), account.Build(steps, filter.Owners{bosToken: {Owner: "bo"}}), "s", events, opts)
}

// outline lists the rows of the session "s": the seqs of each, and those of its columns that are filled.
func outline(t *testing.T, h history, opts record.TimelineOptions) string {
	var lines []string
	for _, row := range Must(h.rows(t.Context(), h, opts)) {
		line := fmt.Sprint(row.Seqs, " ", What(row))
		for _, column := range []string{Result(row.Outcome, row.ExitCode), row.Approval, row.Detail} {
			if column != "" && column != NoApproval {
				line += " - " + column
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func TestRows(t *testing.T) {
	const hook, transcript, logs = source.ClaudeHook, source.ClaudeTranscript, source.ClaudeTelemetry
	const write = `"root":"/w","path":"a"`
	for _, c := range []struct {
		name    string
		history history
		want    string
	}{
		{"a call alone", history{call(hook)}, "[1] tool call Bash - outcome not observed"},
		{"a result with no status", history{call(hook), about(hook, "tool_result", "")}, "[1 2] tool call Bash - returned"},
		{
			"an exit code",
			history{call(hook), about(hook, "tool_result", "error", `"attrs":{"exit_code":2}`)},
			"[1 2] tool call Bash - error (exit 2)",
		},
		{
			"sources that disagree",
			history{call(hook, `"status":"ok","attrs":{"program":"ls"}`), call(transcript, `"status":"error","attrs":{"program":"rm"}`)},
			"[1 2] tool call Bash - error - ls, rm SOURCES DISAGREE: Claude Code (hooks) says ls, ok; Claude Code (transcript) says rm, error",
		},
		{
			"a task that never ended",
			history{call("mcp"), about("mcp", "other", "task_started"), about("mcp", "other", "unanswered")},
			"[1 2 3] tool call Bash - outcome not observed (task started)",
		},
		{
			"another MCP request",
			history{step("mcp", "retrieval", `"call_id":"c","attrs":{"message":1}`), about("mcp", "other", "ok")},
			"[1 2] retrieval - ok",
		},
		{
			"a person's denial",
			history{call(hook, `"user":"ana"`), about(logs, "approval", "denied", `"attrs":{"decided_by":"user_reject"}`)},
			"[1 2] tool call Bash - denied - denied by ana (user reject)",
		},
		{
			"an approver whom a sender names",
			history{call(bosToken + "/sdk"), about(bosToken+"/sdk", "approval", "approved", `"user":"lead"`)},
			"[1 2] tool call Bash - outcome not observed - allowed by lead (says bo)",
		},
		{
			"another sender's denial and result",
			history{call(hook), about(bosToken+"/sdk", "approval", "denied"), about(bosToken+"/sdk", "tool_result", "error")},
			"[1] tool call Bash - outcome not observed - denied (says bo) - (bo says error)",
		},
		{
			"an erased approval",
			history{call(hook), {"s", hook, "run.approval", ""}},
			"[1] tool call Bash - outcome not observed - approval may be erased; [2] approval - (erased by event 99)",
		},
		{
			"a subagent of a subagent",
			history{
				step(hook, "subagent", `"agent":"g","status":"started"`),
				step(transcript, "subagent", `"agent":"g","status":"started"`),
				step(hook, "llm_call", `"agent":"h"`),
				step(hook, "tool_result", `"name":"Agent","agent":"g","status":"ok","attrs":{"subagent":"h"}`),
			},
			"[1 2] | subagent - started; [3] | | model call; [4] | tool call Agent - ok",
		},
		{
			"a clock that went back",
			history{step(hook, "prompt"), step(hook, "llm_call", `"time":"2026-06-02T09:00:00Z"`)},
			"[2] model call; [1] prompt",
		},
		{
			"a trace under its conversation",
			history{step("otlp", "other", `"name":"agent","attrs":{"conversation":"s","source_id":"a"}`).in("trace")},
			"[1] agent",
		},
		{"a transition", history{{"s", hook, "session.stopped", `{"detail":"timed-out"}`}}, "[1] session stopped - timed out"},
		{"a caller's event", history{{"s", "app", "app.deploy", `{}`}}, "[1] event app.deploy"},
		{
			"a write that failed",
			history{{"s", "app", "workspace.write", `{` + write + `}`}, {"s", "app", "workspace.failed", `{"of":1,"error":"denied"}`}},
			"[1 2] workspace write - failed: denied - a in /w",
		},
		{"an erased write", history{{"s", "app", "workspace.write", ""}}, "[1] workspace write - (erased by event 99)"},
	} {
		Equal(t, outline(t, c.history, record.TimelineOptions{}), c.want, "the rows of "+c.name)
	}
	Equal(t, Lack(format.MaxSeq), "(erased after the tenant was retired)", "the text")
	Equal(t, Lack(0), "(details withheld or missing)", "the text")
}

func TestChatterIsShownOnRequest(t *testing.T) {
	h := history{
		step(source.ClaudeTelemetry, "other", `"name":"hook_registered"`),
		step(source.ClaudeHook, "other", `"name":"unparsed_payload","status":"error"`),
		step("sdk", "other", `"name":"note"`),
	}
	const notable = "[2] unparsed_payload - error; [3] note"
	Equal(t, outline(t, h, record.TimelineOptions{}), notable, "the rows")
	Equal(t, outline(t, h, record.TimelineOptions{Chatter: true}), "[1] hook_registered; "+notable, "the rows with chatter")
}

func TestSourcesAreNamedAsPeopleDo(t *testing.T) {
	got := SeenBy([]string{source.MCP, source.CodexTranscript, "billing", source.CodexHook})
	Equal(t, got, "billing, Codex (hooks, transcript), MCP proxy", "the names")
}

func toolList(server, tools string) event {
	return step("mcp", "other", `"name":"tools/list","attrs":{"server":"`+server+`","tools":[`+tools+`]}`)
}

func TestChangedTools(t *testing.T) {
	h := history{
		toolList("x", `"1 a","2 b"`).in("earlier"),
		toolList("x", `"1 a","3 b","4 c"`),
		toolList("x", `"3 b"`),
		toolList("y", `"1 a"`).in("later"),
	}
	var changes []string
	for c, err := range ToolChanges(t.Context(), h, 0) {
		OK(t, err)
		changes = append(changes, fmt.Sprintf("%s/%s %s>%s", c.Server, c.Tool, c.Previous, c.SHA256))
	}
	Equal(t, strings.Join(changes, ", "), "x/a >1, x/b >2, x/b 2>3, x/c >4, y/a >1", "the changes")
	Equal(t, outline(t, h, record.TimelineOptions{}), "[2] tools/list - CHANGED: b; new: c", "the rows")
}

type unreadable struct{}

var errUnreadable = errors.New("the ledger cannot be read")

func (unreadable) Events(context.Context, record.EventFilter) iter.Seq2[record.Entry, error] {
	return func(yield func(record.Entry, error) bool) { yield(record.Entry{}, errUnreadable) }
}

func TestNoFailureToListIsHidden(t *testing.T) {
	_, err := history{toolList("x", `"1 a"`)}.rows(t.Context(), unreadable{}, record.TimelineOptions{})
	Equal(t, err, errUnreadable, "the error")
}
