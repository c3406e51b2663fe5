package timeline

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

const (
	hook       = "claude-hook"
	transcript = "claude-transcript"
	telemetry  = "claude-otel"
	bosToken   = "tok-bbbbbbbbbbbb"
)

var start = time.Date(2026, 6, 2, 10, 0, 0, 0, time.UTC)

// at spells the member that dates a step, so many seconds after the start.
func at(seconds int) string {
	return `"time":"` + format.Timestamp(start.Add(time.Duration(seconds)*time.Second)) + `"`
}

// An event is one of a test's history. With no meta it is erased.
type event struct{ session, actor, action, meta string }

func step(actor, kind string, members ...string) event {
	return event{"s", actor, format.RunPrefix + kind, `{` + strings.Join(append(members, `"kind":"`+kind+`"`), ",") + `}`}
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

func denial(actor string, members ...string) event {
	return about(actor, "approval", "denied", append(members, `"attrs":{"decision":"deny","decided_by":"user_reject"}`)...)
}

// A history lists events as a ledger does, one second apart. Each step is in a run of its own.
type history []event

func (h history) Events(_ context.Context, f record.EventFilter) iter.Seq2[record.Entry, error] {
	return func(yield func(record.Entry, error) bool) {
		for i, e := range h {
			entry := record.Entry{Actor: e.actor, Action: e.action, TargetID: fmt.Sprint(i), ErasedBy: 99}
			entry.Seq, entry.OccurredAt = uint64(i+1), start.Add(time.Duration(i)*time.Second)
			if e.meta != "" {
				entry.Meta, entry.ErasedBy = []byte(e.meta), 0
			}
			source := strings.TrimPrefix(e.actor, bosToken+"/")
			fits := func(wanted, value string) bool { return wanted == "" || wanted == value }
			isSelected := fits(f.Session, e.session) && fits(f.Action, e.action) && fits(f.Source, source)
			if !isSelected || f.ToSeq != 0 && entry.Seq > f.ToSeq {
				continue
			}
			open := record.Entry{Action: format.ActionRunOpen, TargetID: entry.TargetID, Meta: []byte(`{"source":"` + source + `"}`)}
			if f.Action == "" && !yield(open, nil) {
				return
			}
			if !yield(entry, nil) {
				return
			}
		}
	}
}

// outline lists the rows of the session "s": the seqs of each, and those of its columns that are filled.
func outline(t *testing.T, h history) string {
	var lines []string
	for _, row := range Must(Of(t.Context(), h, "s")) {
		line := fmt.Sprint(row.Seqs, " ", row.What())
		for _, column := range []string{row.Result(), row.Approval, row.Detail} {
			if column != "" && column != NoApproval {
				line += " | " + column
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

type timelineCase struct {
	name    string
	history history
	want    string
}

func check(t *testing.T, cases []timelineCase) {
	t.Helper()
	for _, c := range cases {
		Equal(t, outline(t, c.history), c.want, "the rows of "+c.name)
	}
}

func TestCallsAndResults(t *testing.T) {
	result := func(actor, status string) event { return about(actor, "tool_result", status) }
	check(t, []timelineCase{
		{"a call alone", history{call(hook)}, "[1] tool call Bash | outcome not observed"},
		{"a result alone", history{result(hook, "ok")}, "[1] tool result | ok | (its call was not seen)"},
		{"a result that came first", history{result(telemetry, "ok"), call(hook)}, "[2 1] tool call Bash | ok"},
		{"a result with no status", history{call(hook), result(hook, "")}, "[1 2] tool call Bash | returned"},
		{
			"an exit code",
			history{call(hook), about(hook, "tool_result", "error", `"attrs":{"exit_code":2}`)},
			"[1 2] tool call Bash | error (exit 2)",
		},
		{
			"two sources",
			history{call(hook), result(hook, ""), call(transcript), result(transcript, "ok")},
			"[1 3 2 4] tool call Bash | ok",
		},
		{
			"sources that disagree",
			history{
				call(hook, `"attrs":{"program":"ls"}`), result(hook, "ok"),
				call(transcript, `"attrs":{"program":"rm","paths":["a"]}`), result(transcript, "error"),
			},
			"[1 3 2 4] tool call Bash | ok / error | ls, rm, a",
		},
		{
			"an id that is used again",
			history{call(hook), result(hook, "ok"), call(hook), result(hook, "error")},
			"[1 2] tool call Bash | ok; [3 4] tool call Bash | error",
		},
		{
			"one result too many",
			history{call(hook), result(hook, "ok"), result(hook, "error")},
			"[1 2] tool call Bash | ok; [3] tool result | error | (its call was not seen)",
		},
		{
			"a span, which is its own result",
			history{call("otlp", `"status":"ok"`), result(hook, "error")},
			"[1 2] tool call Bash | ok / error",
		},
		{
			"a task that never ended",
			history{call("mcp"), about("mcp", "other", "task_started"), about("mcp", "other", "unanswered")},
			"[1 2 3] tool call Bash | outcome not observed (task started)",
		},
		{
			"another MCP request",
			history{step("mcp", "retrieval", `"call_id":"c","attrs":{"message":1}`), about("mcp", "other", "ok")},
			"[1 2] retrieval | ok",
		},
		{
			"prompts and subagents",
			history{
				step(hook, "prompt", `"attrs":{"prompt_id":"p"}`), step(transcript, "prompt", `"attrs":{"prompt_id":"p"}`),
				step(hook, "prompt"), step(transcript, "prompt"),
				step(hook, "subagent", `"agent":"g","status":"started"`), step(transcript, "subagent", `"agent":"g","status":"started"`),
			},
			"[1 2] prompt; [3] prompt; [4] prompt; [5 6] subagent | started",
		},
	})
}

func TestApprovals(t *testing.T) {
	span := call("otlp", at(0), `"status":"ok","attrs":{"conversation":"chat","duration_ms":5000}`)
	check(t, []timelineCase{
		{"a denial", history{call(hook), denial(telemetry)}, "[1 2] tool call Bash | denied | denied by user reject"},
		{
			"an approval",
			history{call(hook), about(telemetry, "approval", "approved", `"attrs":{"decision":"allow"}`)},
			"[1 2] tool call Bash | outcome not observed | allowed",
		},
		{
			"another token's denial",
			history{call(hook), denial(bosToken + "/" + telemetry)},
			"[1 2] tool call Bash | denied | denied by user reject (says " + bosToken + ")",
		},
		{
			"a denial of another tool",
			history{call(hook), denial(telemetry, `"name":"Read"`)},
			"[1] tool call Bash | outcome not observed; [2] approval Read | denied | denied by user reject",
		},
		{
			"a denial of any MCP tool",
			history{step(hook, "tool_call", `"name":"mcp__s__t","call_id":"c"`), denial(telemetry, `"name":"mcp_tool"`)},
			"[1 2] tool call mcp__s__t | denied | denied by user reject",
		},
		{
			"a denial that fits two calls",
			history{call(hook), call(hook), denial(telemetry)},
			"[1] tool call Bash | outcome not observed; [2] tool call Bash | outcome not observed; " +
				"[3] approval | denied | denied by user reject",
		},
		{
			"a denial in a span's conversation",
			history{span, denial(telemetry, at(64)).in("chat")},
			"[1 2] tool call Bash | ok / denied | denied by user reject",
		},
		{
			"a denial long after the span",
			history{span, denial(telemetry, at(66)).in("chat")},
			"[1] tool call Bash | ok; [2] approval | denied | denied by user reject | (it may be of another call)",
		},
		{"a denial in another conversation", history{span, denial(telemetry).in("other")}, "[1] tool call Bash | ok"},
	})
}

func TestTheOrderOfRows(t *testing.T) {
	check(t, []timelineCase{
		{"two sources", history{step(hook, "prompt", at(9)), step(transcript, "llm_call", at(3))}, "[2] llm call; [1] prompt"},
		{"a clock that went back", history{step(hook, "prompt", at(9)), step(hook, "llm_call", at(3))}, "[1] prompt; [2] llm call"},
		{"spans", history{step("otlp", "prompt", at(9)), step("otlp", "llm_call", at(3))}, "[2] llm call; [1] prompt"},
		{
			"a call that another source saw earlier",
			history{step(hook, "prompt", at(5)), call(hook, at(9)), call(transcript, at(3))},
			"[2 3] tool call Bash | outcome not observed; [1] prompt",
		},
	})
}

func TestEventsThatAreNoSteps(t *testing.T) {
	const write = `"root":"/w","path":"a"`
	check(t, []timelineCase{
		{"a transition", history{{"s", hook, "session.stopped", `{"detail":"timed-out"}`}}, "[1] session stopped | timed out"},
		{"a caller's event", history{{"s", "app", "app.deploy", `{}`}, {"s", "app", format.ActionRunSeal, `{}`}}, "[1] event app.deploy"},
		{
			"a write that failed",
			history{{"s", "app", "workspace.write", `{` + write + `}`}, {"s", "app", "workspace.failed", `{"of":1,"error":"denied"}`}},
			"[1 2] workspace write | failed: denied | a in /w",
		},
		{
			"erased events",
			history{{"s", hook, "run.tool_call", ""}, {"s", "app", "workspace.write", ""}},
			"[1] tool call | (erased by event 99); [2] workspace write | (erased by event 99)",
		},
	})
	Equal(t, Lack(record.Entry{ErasedBy: format.MaxSeq}), "(erased after the tenant was retired)", "the text")
	Equal(t, Lack(record.Entry{}), "(details withheld or missing)", "the text")
}

func TestWhoSawACall(t *testing.T) {
	h := history{call(bosToken+"/"+hook, `"owner":"bo","user":"root","attrs":{"host":"pc"}`), call(transcript, `"user":"ana"`)}
	row := Must(Of(t.Context(), h, "s"))[0]
	Equal(t, fmt.Sprint(row.Sources, row.Tokens, row.Owners), "[claude-hook claude-transcript] ["+bosToken+"] [bo]", "the senders")
	Equal(t, row.User+" on "+row.Host, "root on pc", "who it ran as")
	Equal(t, row.Approval, NoApproval, "the approval")
}

func TestChangedTools(t *testing.T) {
	list := func(server, tools string) event {
		return step("mcp", "other", `"name":"tools/list","attrs":{"server":"`+server+`","tools":[`+tools+`]}`)
	}
	h := history{
		list("x", `"1 a","2 b"`).in("earlier"),
		list("x", `"1 a","3 b","4 c"`),
		list("x", `"3 b"`),
		list("y", `"1 a"`).in("later"),
	}
	var changes []string
	for c, err := range ToolChanges(t.Context(), h, 0) {
		OK(t, err)
		changes = append(changes, fmt.Sprintf("%s/%s %s>%s", c.Server, c.Tool, c.Previous, c.SHA256))
	}
	Equal(t, strings.Join(changes, ", "), "x/a >1, x/b >2, x/b 2>3, x/c >4, y/a >1", "the changes")
	Equal(t, outline(t, h), "[2] tools/list | CHANGED: b; new: c; [3] tools/list", "the rows")
}

// failing is a history whose listings of one action fail.
type failing struct {
	history
	action string
}

var errUnreadable = errors.New("the ledger cannot be read")

func (f failing) Events(ctx context.Context, filter record.EventFilter) iter.Seq2[record.Entry, error] {
	if filter.Action != f.action {
		return f.history.Events(ctx, filter)
	}
	return func(yield func(record.Entry, error) bool) { yield(record.Entry{}, errUnreadable) }
}

func TestNoFailureToListIsHidden(t *testing.T) {
	h := history{call("otlp", `"attrs":{"conversation":"chat"}`), step("mcp", "other", `"attrs":{"tools":[]}`)}
	for _, action := range []string{"", "run.approval", "run.other"} {
		_, err := Of(t.Context(), failing{h, action}, "s")
		Equal(t, err, errUnreadable, "the error in listing "+action)
	}
}
