package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/hook"
	"github.com/deedlog/deedlog/internal/sys/filelock"
	"github.com/deedlog/deedlog/internal/sys/here"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
	"github.com/deedlog/deedlog/record"
)

func payload(session, event, members string) string {
	return fmt.Sprintf(`{"session_id":%q,"cwd":"/srv/app","hook_event_name":%q%s}`, session, event, members)
}

func bash(id, command string) string {
	return fmt.Sprintf(`,"tool_name":"Bash","tool_input":{"command":%q},"tool_use_id":%q`, command, id)
}

// The default time limit is too short for a large payload under the race detector on a busy machine.
func (h host) hooks(agent string, payloads ...string) {
	h.T.Helper()
	for _, p := range payloads {
		Equal(h.T, h.Feed(p).Run("hook", agent, "--timeout", "2m"), testhost.Result{}, fmt.Sprintf("the outcome of %.200s", p))
	}
}

func sharedLines(t *testing.T, name string) []string {
	return strings.Split(strings.TrimSpace(string(Must(os.ReadFile(Shared(t, name))))), "\n")
}

const notScanned = " [not scanned: outside a repository]"

func TestCapturedCodexHooks(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.hooks("codex", sharedLines(t, "agents/hooks/codex-captured.jsonl")...)
	account, hostname := here.Names()
	kinds := map[string]int{}
	for _, s := range h.Steps() {
		kinds[s.Kind]++
		Equal(t, s.User+" "+s.Shared().Host, account+" "+hostname, "the account and host")
	}
	Equal(t, fmt.Sprint(kinds), "map[other:9 prompt:3 subagent:6 tool_call:22 tool_result:22]", "the steps")
	Has(t, h.timeline("019f3be8-053a", "tool_call"), "/codex-exp/hello.txt"+notScanned+": returned, mcp__everything__echo"+notScanned+": ok")
	Equal(t, len(h.Steps("--command", "od -An -tx1 a.txt", "--kind", "tool_call")), 2, "the runs of a command")
	Equal(t, h.stores("hi from codex") || h.stores("od -An"), false, "content in the ledger")
	h.verifies()
}

func TestAClaudeSession(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.hooks("claude", sharedLines(t, "agents/hooks/claude-SYNTHETIC.jsonl")...)
	const session = "11111111-1111-4111-8111-111111111111"
	Equal(t, h.timeline(session, "tool_call", "session"), "created startup, launched startup, Bash git status"+notScanned+": ok, "+
		"Bash make test"+notScanned+": error, Bash git push: outcome not observed (asked), Agent: ok, "+
		"Bash cat /srv/app/notes.txt"+notScanned+": ok, stopped exit, resumed resume", "the timeline")
	runs := listed[record.RunInfo](h, "runs")
	Equal(t, fmt.Sprint(len(runs), runs[0].Sealed, runs[1].Sealed, runs[1].Previous == runs[0].ID), "2 true false true", "the runs")
	Equal(t, len(listed[struct{}](h, "events", "--action", "audit.checkpoint")), 1, "the checkpoints")
	h.verifies()
}

func TestFiftyHooksAtOnce(t *testing.T) {
	h := newHost(t)
	var hooks sync.WaitGroup
	for i := range 50 {
		hooks.Go(func() {
			if o := h.Feed(payload("s", "PreToolUse", bash(fmt.Sprint("t", i/2), "ls"))).Run("hook", "claude", "--timeout", "1m"); o != (testhost.Result{}) {
				t.Errorf("a hook gave %+v", o)
			}
		})
	}
	hooks.Wait()
	steps := h.Steps()
	Equal(t, fmt.Sprint(len(steps), steps[0].Run, steps[49].Run, steps[49].Index), "50 3 3 49", "the steps, their runs and the last index")
	Equal(t, strings.Count(h.timeline("s", "tool_call"), timeline.NotObserved), 25, "the calls, each of which two hooks saw")
	h.verifies()
}

// Each is committed to whole and as it came, which a disclosure from the vault shows.
func TestAwkwardPayloadsAreRecorded(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.OK("vault", "on", strings.TrimSpace(h.OK("vault", "keygen", "age.key")))
	var numbers strings.Builder
	for i := range 200 {
		fmt.Fprintf(&numbers, `%d\n`, i+1)
	}
	responses := []string{`"` + strings.Repeat("x", 20<<20) + `"`, `{"content":"cut \ud83d"}`, `"` + numbers.String() + `"`, `{"n":1e400,"n":` + "\"\xff\"}"}
	for _, response := range responses {
		h.hooks("claude", payload("s", "PostToolUse", bash("t", "x")+`,"tool_response":`+response))
	}
	h.hooks("claude", "\ufeff"+payload("s", "Teleport", `,"to":"a secret place"`)+"\r\n", `{"hook_event_name":"Stop","session_id":7,"cwd":[]}`,
		payload("s", "PreToolUse", `,"tool_name":"cut \ud83d","tool_use_id":"`+strings.Repeat("y", 5000)+`"`), `{"cursor_version":"2","conversation_id":"c","hook_event_name":"stop"}`)
	Equal(t, h.timeline("s", "other")+" "+h.timeline("unknown", "other")+" "+fmt.Sprint(len(h.Steps("--source", "cursor-hook"))), "Teleport Stop 1", "the other steps")
	Equal(t, h.stores("secret place"), false, "an unknown event's members in the ledger")

	h.verifies()
	var disclosure format.Disclosure
	OK(t, format.DecodeMeta([]byte(h.OK("disclose", "3", "--only", "0-3", "--role", "output", "--identity", "age.key")), &disclosure))
	for i, response := range responses {
		Equal(t, string(disclosure.Steps[i].Content["output"].Data) == response, true, fmt.Sprint("output ", i, " is as it came"))
	}
}

func TestOnlyPreToolUseIsEverBlocked(t *testing.T) {
	t.Parallel()
	h, failing, locked := newHost(t), newHost(t), newHost(t)
	FailInserts(t, failing.Ledger, "deedlog_events")
	defer Must(filelock.Lock(t.Context(), filepath.Join(locked.Ledger, "ledger.db.lock")))()
	for _, c := range []struct{ args, cause string }{
		{"hook claude --dir " + failing.Ledger, "disk is full"},
		{"hook codex --dir nowhere", "there is no ledger"},
		{"hook claude --timeout 300ms --dir " + locked.Ledger, "it took more than"},
		{"hook claude --timeout 0", "more than 0"},
		{"hook claude --tenant Bad", "not a valid tenant"},
		{"hook claude --bogus", "unknown flag"},
		{"hook claude extra", "unexpected argument"},
		{"--bogus hook claude", "command line is wrong"},
		{"hook cluade", "command line is wrong"},
		{"hook", "command line is wrong"},
	} {
		args := strings.Fields(c.args)
		o := h.Feed(payload("s", "PreToolUse", bash("t", "ls"))).Run(args...)
		Equal(t, o.Code == 2 && o.Stdout == "" && strings.Contains(o.Stderr, c.cause) && strings.Contains(o.Stderr, "deedlog hook uninstall"), true, fmt.Sprint(c, o))
		Equal(t, h.Feed(payload("s", "PreToolUse", "")).Run(append(args, "--fail-open")...).Code, 1, "the code with --fail-open of "+c.args)
		for _, event := range []string{"UserPromptSubmit", "Stop"} {
			o := h.Feed(payload("s", event, `,"prompt":{"hook_event_name":"PreToolUse"}`)).Run(args...)
			Equal(t, o.Code == 1 && o.Stdout == "" && strings.Contains(o.Stderr, c.cause), true, fmt.Sprint(event, c, o))
		}
	}
	Equal(t, failing.OK("sessions", "--json")+h.OK("events", "--json"), "", "what was recorded")
}

// A broken payload is loud, leaves a trace, and costs no later one.
func TestBrokenPayloads(t *testing.T) {
	t.Parallel()
	h, call := newHost(t), payload("s", "PreToolUse", bash("t", "ls"))
	for text, code := range map[string]int{
		"": 1, "hello": 1, "[]": 1, `{"a":NaN,"hook_event_name":"PreToolUse"}`: 2, call[:len(call)-9]: 2, call + "\n" + call: 2, payload("s", "Stop", `,"a":`): 1,
	} {
		o := h.Feed(text).Run("hook", "claude")
		Equal(t, o.Code == code && o.Stdout == "" && strings.Contains(o.Stderr, "payload"), true, fmt.Sprint(text, o))
	}
	h.hooks("claude", call)
	Equal(t, h.timeline("s", "other", "tool_call"), strings.Repeat("unparsed_payload: error, ", 3)+"Bash ls"+notScanned+": outcome not observed", "the timeline")
	h.verifies()
}

// faultyHook is a hook whose work panics, on its own goroutine or on another.
func faultyHook() {
	h := hookRun{timeout: time.Minute, agent: hookconfig.Agents()[0]}
	os.Exit(command.Report(&cobra.Command{Use: "deedlog"}, h.run(context.Background(), func(context.Context, hook.Payload) error {
		if os.Args[1] == "elsewhere" {
			go panic("oops")
			time.Sleep(time.Minute)
		}
		panic("oops")
	})))
}

func TestAPanicBlocksOnlyPreToolUse(t *testing.T) {
	t.Parallel()
	for _, where := range []string{"here", "elsewhere"} {
		for _, event := range []string{"PreToolUse", "Stop"} {
			h := laptop(t).Feed(payload("s", event, ""))
			o := h.Finish(h.Command("faulty-hook", where))
			Equal(t, o.Code != 0 && (o.Code == 2) == (event == "PreToolUse") && strings.Contains(o.Stderr, "oops"), true, fmt.Sprint(where, event, o))
		}
	}
}

func TestAPayloadThatNeverEndsIsBlockedInTime(t *testing.T) {
	t.Parallel()
	cmd := newHost(t).Deedlog("hook", "claude", "--timeout", "1s")
	Must(io.WriteString(Must(cmd.StdinPipe()), payload("s", "PreToolUse", "")))
	Refused(t, cmd.Run(), "exit status 2")
}

func TestWhatHooksMiss(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	// A resume that starts twice, two calls alike with one request to approve, and no end.
	h.hooks("claude", payload("A", "SessionStart", `,"source":"resume"`), payload("B", "SessionStart", `,"source":"startup"`),
		payload("A", "PreToolUse", bash("t1", "git push")), payload("A", "PreToolUse", bash("t2", "git push")),
		payload("A", "PermissionRequest", `,"tool_name":"Bash","tool_input":{"command":"git push"}`),
		payload("A", "PreToolUse", bash("t3", "rm x")), payload("A", "PermissionDenied", bash("t3", "rm x")+`,"reason":"it is a secret"`), payload("A", "Stop", ""))
	h.OK("export", "early")
	Equal(t, len(listed[record.RunInfo](h, "runs", "--open")), 2, "the runs that are not idle yet")
	h.verifies()
	const deeds = "prompt tool_call approval session"
	Equal(t, h.timeline("A", deeds), "created resume, launched resume, "+strings.Repeat("Bash git push"+notScanned+": outcome not observed, ", 2)+
		"Bash git push: asked, Bash rm /srv/app/x: denied, stopped no end seen", "session A")
	Equal(t, h.timeline("B", deeds), "created startup, launched startup, stopped no end seen", "session B")
	Equal(t, strings.Count(h.OK("runs"), "sealed (no end seen)"), 2, "the runs with no end")

	// The client's own words for why are no detail.
	h.hooks("claude", payload("A", "UserPromptSubmit", `,"prompt":"go on"`), payload("A", "SessionEnd", `,"reason":"The key is sk-1"`))
	Equal(t, strings.HasSuffix(h.timeline("A", "session"), "resumed no start seen, stopped other") && !h.stores("sk-1"), true, "a fixed code")
}

func TestHooksGoOnThroughARotationAndAnErasure(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	edit := payload("s", "PreToolUse", `,"tool_name":"Write","tool_use_id":"t","tool_input":{"file_path":"/srv/app/plan.md","content":"x"}`)
	h.hooks("claude", edit)
	Equal(t, len(h.Steps("--path", "plan.md")), 1, "the steps that name the file before it is written")
	h.OK("keys", "rotate")
	h.hooks("claude", edit)
	h.OK("erase", "--session", "s")
	Equal(t, h.stores("plan.md"), false, "the path after the erasure")
	h.hooks("claude", edit, payload("s", "SessionEnd", ""))
	Equal(t, h.timeline("s", "tool_call"), "(erased by event 7), (erased by event 7), Write /srv/app/plan.md: outcome not observed", "the calls")
	h.verifies()
}

func TestACallSeenTwiceIsShownOnce(t *testing.T) {
	t.Parallel()
	line := func(kind, uuid, content string) string {
		return fmt.Sprintf(`{"type":%q,"sessionId":"s","uuid":%q,"promptId":"p","timestamp":"2026-01-01T00:00:0%[2]sZ","message":{"content":%s}}`+"\n", kind, uuid, content)
	}
	use := func(id, command string) string {
		return fmt.Sprintf(`{"type":"tool_use","id":%q,"name":"Bash","input":{"command":%q}}`, id, command)
	}
	transcript := line("user", "1", `"go"`) + line("assistant", "2", "["+use("t1", "ls")+","+use("t2", "rm x")+","+use("t3", "date")+"]") +
		line("user", "3", `[{"type":"tool_result","tool_use_id":"t1"},{"type":"tool_result","tool_use_id":"t2","is_error":true,"content":"The user doesn't want to proceed"}]`)
	for _, importFirst := range []bool{false, true} {
		h := newHost(t)
		path := h.Write("s.jsonl", transcript)
		if importFirst {
			h.OK("import", path)
		}
		h.hooks("claude", payload("s", "UserPromptSubmit", `,"prompt":"go","prompt_id":"p"`), payload("s", "PreToolUse", bash("t1", "ls")),
			payload("s", "PostToolUse", bash("t1", "eza")), payload("s", "PreToolUse", bash("t2", "rm x")), payload("s", "PostToolUse", bash("t9", "id")))
		h.OK("import", path)
		var rows []string
		for _, r := range listed[record.Row](h, "runs", fmt.Sprint(listed[record.RunInfo](h, "runs")[0].ID)) {
			if r.Kind == "prompt" || strings.HasPrefix(r.Kind, "tool_") {
				rows = append(rows, fmt.Sprintf("%s %q %s by %d", r.Kind, r.Detail, r.Outcome, len(r.Sources)))
			}
		}
		Equal(t, strings.Join(rows, "\n"), `tool_call "date" outcome not observed by 1
prompt ""  by 2
tool_call "ls; eza`+notScanned+` SOURCES DISAGREE: Claude Code (hooks) says ls, eza, ok; Claude Code (transcript) says ls, ok" ok by 2
tool_call "rm /srv/app/x" denied by 2
tool_call "id`+notScanned+`" ok by 1`, "the timeline")

		// The transcript also opens the hook's commitments.
		disclosure := h.OK("disclose", fmt.Sprint(h.Steps("--source", source.ClaudeHook)[0].Run), "--only", "1", "--from", path)
		Has(t, disclosure, `"bHM="`)
	}
}
