package hook

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/sourcetest"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func payload(event, members string) string {
	return `{"session_id":"s","hook_event_name":"` + event + `"` + members + `}`
}

func observe(installedFor, payload string) source.Observation {
	return Read(strings.NewReader(payload), func(bool) {}).Observation(installedFor)
}

const bash = `,"tool_name":"Bash","tool_use_id":"c","tool_input":{"command":"make test"}`

func TestWhichEventBecomesWhichStep(t *testing.T) {
	for _, c := range []struct{ event, members, want string }{
		{"UserPromptSubmit", `,"prompt":"hello"`, "prompt"},
		{"UserPromptSubmit", `,"prompt":"hello","agent_id":"g"`, "other subagent_prompt"},
		{"UserPromptSubmit", `,"prompt":"<task-notification>"`, "other notification"},
		{"PreToolUse", bash, "tool_call Bash program=make"},
		{"PreToolUse", `,"tool_name":"Read","tool_input":{"file_path":"a"}`, "tool_call Read paths=[a]"},
		{"PreToolUse", `,"tool_name":"Bash","tool_input":{"command":"cd a && rm b"}`, "tool_call Bash program=cd paths=[a/b]"},
		{"PostToolUse", `,"tool_name":"Bash","tool_input":{"command":"cd a && rm b"}`, "tool_result Bash ok program=cd"},
		{"PreToolUse", `,"tool_name":"Monitor","tool_input":{"command":"tail -f a"}`, "tool_call Monitor program=tail paths=[a]"},
		{"PreToolUse", `,"tool_name":"PowerShell","tool_input":{"command":"rm a\\b"}`, "tool_call PowerShell program=rm paths=[a/b]"},
		{"PostToolUseFailure", bash + `,"error":"Exit code 2"`, "tool_result Bash error program=make exit_code=2"},
		{"PostToolUseFailure", `,"error":"Exit code 0"`, "tool_result error exit_code=0"},
		{"PostToolUseFailure", `,"is_interrupt":true`, "tool_result interrupted"},
		{"PostToolUse", `,"tool_name":"Agent","tool_response":{"agentId":"g"}`, "tool_result Agent ok subagent=g"},
		{"PostToolUse", `,"tool_name":"mcp__s__t","tool_response":{"agentId":"g"}`, "tool_result mcp__s__t ok"},
		{"PermissionRequest", bash, "approval Bash asked program=make"},
		{"PermissionDenied", bash, "approval Bash denied program=make decided_by=auto_mode"},
		{"SubagentStart", `,"agent_type":"Plan"`, "subagent Plan started"},
		{"SubagentStop", `,"agent_type":"Plan"`, "subagent Plan ended"},
		{"Stop", "", "other Stop"},
		{"PreCompact", `,"trigger":"auto"`, "other PreCompact cause=auto"},
		{"SessionEnd", `,"reason":"Some free text"`, "other SessionEnd"},
		{"ConfigChange", `,"source":"user_settings","file_path":"/a"`, "other ConfigChange paths=[/a] cause=user_settings"},
		{"Teleport", `,"file_path":"/a"`, "other Teleport"},
		{"", "", "other unnamed_event"},
		{"Stop", `,"a":`, "other unparsed_payload error"},
	} {
		text := payload(c.event, c.members)
		steps := observe(source.ClaudeHook, text).Steps
		Equal(t, sourcetest.Outline(steps, "program", "paths", "exit_code", "decided_by", "subagent", "cause"), c.want, "the step of "+text)
		Equal(t, string(steps[0].Content["source"]), text, "what it commits to")
	}
}

func TestWhatAResultCommitsTo(t *testing.T) {
	s := observe(source.ClaudeHook, payload("PostToolUse", bash+`,"tool_response": { "stdout":"\u0061" }`)).Steps[0]
	Equal(t, s.CallID, "c", "the call")
	for role, want := range map[string]string{
		"input":   `{"command":"make test"}`,
		"command": "make test",
		"output":  `{ "stdout":"\u0061" }`,
	} {
		Equal(t, string(s.Content[role]), want, "the "+role)
	}
}

func TestAResultHasAStatusOnlyWhereTheClientGivesOne(t *testing.T) {
	for _, c := range []struct{ tool, response, fromClaude, fromCodex string }{
		{"Bash", `"Exit code: 1"`, "ok", ""},
		{"Bash", `{"interrupted":true}`, "interrupted", "interrupted"},
		{"apply_patch", `"Exit code: 1"`, "ok", "error"},
		{"mcp__s__t", `{"isError":true}`, "error", "error"},
		{"mcp__s__t", `{}`, "ok", "ok"},
		{"mcp__s__t", `"text"`, "ok", ""},
	} {
		text := payload("PostToolUse", `,"tool_name":"`+c.tool+`","tool_response":`+c.response)
		Equal(t, observe(source.ClaudeHook, text).Steps[0].Status, c.fromClaude, "from Claude Code, the status of "+text)
		Equal(t, observe(source.CodexHook, text).Steps[0].Status, c.fromCodex, "from Codex, the status of "+text)
	}
}

func TestWhoseSessionItIs(t *testing.T) {
	for _, c := range []struct{ installedFor, payload, want string }{
		{source.ClaudeHook, `{"session_id":"s"}`, "claude-hook s"},
		{source.ClaudeHook, `{"session_id":7}`, "claude-hook unknown"},
		{source.ClaudeHook, `{"sessionId":"s","timestamp":1}`, "copilot-hook s"},
		{source.ClaudeHook, `{"session_id":"s","timestamp":1,"transcript_path":"/a/events.jsonl"}`, "copilot-hook s"},
		{source.ClaudeHook, `{"session_id":"s","timestamp":1,"transcript_path":"/a/s.jsonl"}`, "claude-hook s"},
		{source.ClaudeHook, `{"conversation_id":"s","cursor_version":"2"}`, "cursor-hook s"},
		{source.CodexHook, `{"session_id":"s","timestamp":1}`, "codex-hook s"},
	} {
		o := observe(c.installedFor, c.payload)
		Equal(t, o.Source+" "+o.Session, c.want, "the source and the session of "+c.payload)
	}
}

func TestASessionsStartAndEnd(t *testing.T) {
	for _, c := range []struct{ event, members, start, end string }{
		{"SessionStart", `,"source":"resume"`, "resume", ""},
		{"SessionStart", `,"source":"later"`, "other", ""},
		{"SessionEnd", `,"reason":"logout"`, "", "logout"},
		{"SessionEnd", `,"reason":"prompt_input_exit"`, "", "exit"},
		{"SessionEnd", "", "", "other"},
		{"SessionEnd", `,"broken":`, "", ""},
		{"Stop", `,"reason":"clear"`, "", ""},
	} {
		o := observe(source.ClaudeHook, payload(c.event, c.members))
		Equal(t, [2]string{o.Start, o.End}, [2]string{c.start, c.end}, "the start and the end of "+c.event+c.members)
	}
}

func TestWhichPayloadsGateACall(t *testing.T) {
	call := payload("PreToolUse", bash)
	for _, c := range []struct {
		payload string
		gates   bool
		fault   string
	}{
		{call, true, ""},
		{"\ufeff" + call + "\r\n", true, ""},
		{`{"a":"` + strings.Repeat("x", 8<<10) + `","hook_event_name":"PreToolUse"}`, true, ""},
		{payload("Stop", `,"a":{"hook_event_name":"PreToolUse"}`), false, ""},
		{call[:len(call)-9], true, "broken"},
		{`{"a":NaN,"hook_event_name":"PreToolUse"}`, true, "broken"},
		{call + call, true, "more follows its end"},
		{"[]", false, "not a JSON object"},
		{" \n", false, "no payload"},
	} {
		var announced []bool
		p := Read(strings.NewReader(c.payload), func(gates bool) { announced = append(announced, gates) })
		Equal(t, fmt.Sprint(announced), fmt.Sprint([]bool{c.gates}), fmt.Sprintf("what is announced of %.80s", c.payload))
		if c.fault == "" {
			OK(t, p.Fault)
		} else {
			Refused(t, p.Fault, c.fault)
		}
	}
}

func TestAFailureToReadIsThePayloadsFault(t *testing.T) {
	broken, text := errors.New("the pipe broke"), payload("Stop", "")
	p := Read(io.MultiReader(strings.NewReader(text), iotest.ErrReader(broken)), func(bool) {})
	Equal(t, p.Fault, broken, "the fault")
	Equal(t, p.Size(), len(text), "the size")
}

func TestSpellingsOfADuration(t *testing.T) {
	for duration, want := range map[string]string{
		`12`: "12 <nil>", `12.0`: "12 <nil>", `"12"`: "12 <nil>", `11.6`: "12 <nil>",
		`null`: "<nil> <nil>", `"12 ms"`: "<nil> [duration_ms]", `-3`: "<nil> [duration_ms]",
	} {
		attrs := observe(source.ClaudeHook, payload("PostToolUse", `,"duration_ms":`+duration)).Steps[0].Attrs
		Equal(t, fmt.Sprint(attrs["duration_ms"], attrs["unreadable"]), want, "the duration and the mark of "+duration)
	}
}

func TestAuthorsAndLaterOutcomes(t *testing.T) {
	const ended = `<task-notification><tool-use-id>c</tool-use-id><status>failed</status></task-notification>`
	for _, c := range []struct{ client, event, members, want string }{
		{source.ClaudeHook, "UserPromptSubmit", `,"prompt":"<cross-session-message from=\"a\">"`, "other client_input author=agent"},
		{source.ClaudeHook, "UserPromptSubmit", `,"prompt":"check","source":"loop_wakeup"`, "other client_input author=program"},
		{source.ClaudeHook, "UserPromptSubmit", `,"prompt":"check","source":"sdk"`, "prompt"},
		{source.ClaudeHook, "UserPromptSubmit", `,"prompt":"` + ended + `"`, "other notification author=program, tool_result error"},
		{source.ClaudeHook, "UserPromptSubmit", `,"prompt":"` + ended + `","source":"user"`, "prompt"},
		{source.ClaudeHook, "PostToolUse", bash + `,"tool_response":{"backgroundTaskId":"b"}`, "tool_result Bash running"},
		{source.ClaudeHook, "PostToolUse", `,"tool_response":{"status":"async_launched","agentId":"g"}`, "tool_result running subagent=g"},
		{source.ClaudeHook, "PostToolUse", bash + `,"tool_response":{"persistedOutputPath":"/a"}`, "tool_result Bash ok cut=true"},
		{source.ClaudeHook, "PostToolUse", `,"tool_name":"mcp__s__t","tool_response":{"backgroundTaskId":"b"}`, "tool_result mcp__s__t ok"},
		{source.CodexHook, "UserPromptSubmit", `,"prompt":"<heartbeat>"`, "other client_input author=program"},
		{source.CodexHook, "UserPromptSubmit", `,"prompt":"go","agent_id":"g"`, "other subagent_prompt author=agent"},
		{
			source.CodexHook, "PostToolUse", `,"tool_name":"spawn_agent","tool_response":"{\"agent_id\":\"g\"}"`,
			"tool_result spawn_agent ok subagent=g",
		},
		{source.CodexHook, "PostToolUse", `,"tool_name":"spawn_agent","tool_response":"no"`, "tool_result spawn_agent"},
	} {
		steps := observe(c.client, payload(c.event, c.members)).Steps
		Equal(t, sourcetest.Outline(steps, "author", "subagent", "cut"), c.want, "the steps of "+c.members)
	}
}
