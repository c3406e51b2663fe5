package hook

import (
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/sourcetest"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// A reading is what the members of a payload must come to.
type reading struct{ members, want string }

// checkReadings requires each payload to be of the session "s", and to gate a tool only if it is a call.
func checkReadings(t *testing.T, client, start string, readings []reading) {
	t.Helper()
	for _, r := range readings {
		text := "{" + start + "," + r.members + "}"
		var gates bool
		o := Read(strings.NewReader(text), func(gating bool) { gates = gating }).Observation(client)
		got := sourcetest.Outline(o.Steps, "program", "paths", "exit_code", "decided_by") + " " + o.Steps[0].Agent + o.Start + o.End
		Equal(t, strings.TrimSpace(got), r.want, "the step of "+text)
		Equal(t, o.Source+" "+o.Session, client+" s", "the session of "+text)
		Equal(t, gates, strings.HasPrefix(r.want, "tool_call"), "whether a tool waits for "+text)
	}
}

func TestCopilotsPayloadsAreKnownByTheirMembers(t *testing.T) {
	const shell = `"toolName":"bash","toolArgs":{"command":"rm a"}`
	result := func(text string) string {
		return `,"toolResult":{"resultType":"success","textResultForLlm":"` + text + `"}`
	}
	checkReadings(t, source.CopilotHook, `"sessionId":"s","timestamp":1,"cwd":"/w"`, []reading{
		{`"source":"new","initialPrompt":"hello"`, "other SessionStart startup"},
		{`"prompt":"hello"`, "prompt"},
		{`"prompt":"hello","agentId":"g","parentAgentId":"s"`, "other subagent_prompt g"},
		{`"prompt":"hello","transformedPrompt":"hi"`, "other userPromptTransformed"},
		{shell, "tool_call bash program=rm paths=[a]"},
		{`"toolName":"create","toolArgs":"{\"path\":\"/a\"}"`, "tool_call create paths=[/a]"},
		{`"toolName":"web-view","toolArgs":{"path":"a-secret"}`, "tool_call web-view"},
		{shell + result(`<shellId: 1 completed with exit code 0>\n<shellId: 1 completed with exit code 2>`),
			"tool_result bash error program=rm paths=[a] exit_code=2"},
		{shell + result("<command started in background with shellId: 1>"), "tool_result bash running program=rm paths=[a]"},
		{shell + `,"error":"no"`, "tool_result bash error program=rm paths=[a]"},
		{`"hookName":"permissionRequest","toolName":"edit","toolInput":{}`, "other permissionRequest"},
		{`"agentName":"explore","agentId":"g"`, "subagent explore started g"},
		{`"agentName":"explore","stopReason":"end_turn"`, "subagent explore ended"},
		{`"error":{"message":"no"},"errorContext":"model_call"`, "other errorOccurred error"},
		{`"trigger":"auto"`, "other PreCompact"},
		{`"stopReason":"end_turn"`, "other Stop"},
		{`"reason":"error","error":"no"`, "other SessionEnd other"},
	})
}

func TestGeminisPayloads(t *testing.T) {
	const after = `"hook_event_name":"AfterTool","tool_name":"run_shell_command","tool_input":{"command":"ls"},"tool_response":`
	checkReadings(t, source.GeminiHook, `"session_id":"s","cwd":"/w"`, []reading{
		{`"hook_event_name":"BeforeAgent","prompt":"hello"`, "prompt"},
		{`"hook_event_name":"BeforeTool","tool_name":"replace","tool_input":{"file_path":"a"}`, "tool_call replace paths=[a]"},
		{after + `{"llmContent":"Output: a\nExit Code: 2\nProcess Group PGID: 1","returnDisplay":"a"}`,
			"tool_result run_shell_command error program=ls exit_code=2"},
		{after + `{"llmContent":"Output: a\nExit Code: 2\nProcess Group PGID: 1","returnDisplay":"a\nExit Code: 2"}`,
			"tool_result run_shell_command ok program=ls exit_code=0"},
		{after + `{"llmContent":"no","error":{"type":"shell_execute_error"}}`, "tool_result run_shell_command error program=ls"},
		{`"hook_event_name":"AfterAgent"`, "other Stop"},
		{`"hook_event_name":"SessionEnd","reason":"exit"`, "other SessionEnd exit"},
	})
	migrated := `{"session_id":"s","timestamp":"t","transcript_path":"/h/.gemini/tmp/p/chats/s.jsonl","hook_event_name":"BeforeTool"}`
	Equal(t, observe(source.ClaudeHook, migrated).Source, source.GeminiHook, "the source under a hook that was made for Claude Code")
}

func TestThePayloadsOfOpenCodesPlugin(t *testing.T) {
	const reply = `"hook_event_name":"permission.replied","tool_use_id":"c",`
	checkReadings(t, source.OpenCodeHook, `"session_id":"s","cwd":"/w"`, []reading{
		{`"hook_event_name":"session.created","source":"startup"`, "other SessionStart startup"},
		{`"hook_event_name":"session.created","agent_id":"g","agent_type":"general"`, "subagent general started g"},
		{`"hook_event_name":"chat.message","parts":[{"synthetic":true},{"text":"hello"}]`, "prompt"},
		{`"hook_event_name":"chat.message","parts":[{"synthetic":true}]`, "other client_input"},
		{`"hook_event_name":"tool.execute.before","tool_name":"write","tool_input":{"filePath":"/a"}`, "tool_call write paths=[/a]"},
		{`"hook_event_name":"tool.execute.after","tool_name":"bash","state":{"metadata":{"exit":3}}`, "tool_result bash error exit_code=3"},
		{reply + `"reply":"once","waited_ms":4000`, "approval approved decided_by=user_temporary"},
		{reply + `"reply":"reject","waited_ms":4000`, "approval denied decided_by=user_reject"},
		{reply + `"reply":"once","waited_ms":5`, "approval approved decided_by=auto_mode"},
		{reply + `"reply":"reject","waited_ms":4000,"unattended":true`, "approval denied decided_by=auto_mode"},
		{`"hook_event_name":"message.completed","message":{"id":"m","modelID":"big"}`, "llm_call big ok"},
		{`"hook_event_name":"dispose","reason":"exit"`, "other SessionEnd exit"},
	})
}

// These are as Cursor's documentation has them.
func TestCursorsPayloads(t *testing.T) {
	const shell = `"tool_name":"Shell","tool_use_id":"c","tool_input":{"command":"rm a"}`
	const failure = `"hook_event_name":"postToolUseFailure",` + shell
	checkReadings(t, source.CursorHook, `"conversation_id":"s","cursor_version":"3.1.0","workspace_roots":["/w"]`, []reading{
		{`"hook_event_name":"sessionStart"`, "other SessionStart other"},
		{`"hook_event_name":"beforeSubmitPrompt","prompt":"hello"`, "prompt"},
		{`"hook_event_name":"preToolUse",` + shell, "tool_call Shell program=rm paths=[a]"},
		{`"hook_event_name":"preToolUse","tool_name":"Delete","tool_input":{"file_path":"/a"}`, "tool_call Delete paths=[/a]"},
		{`"hook_event_name":"postToolUse",` + shell + `,"tool_output":"{\"exitCode\":1}"`, "tool_result Shell error program=rm paths=[a] exit_code=1"},
		{`"hook_event_name":"postToolUse",` + shell + `,"tool_output":"done"`, "tool_result Shell program=rm paths=[a]"},
		{`"hook_event_name":"postToolUse","tool_name":"MCP:add","tool_output":"{\"isError\":true}"`, "tool_result MCP:add error"},
		{failure + `,"failure_type":"permission_denied"`, "tool_result Shell denied program=rm paths=[a]"},
		{failure + `,"failure_type":"error","is_interrupt":true`, "tool_result Shell interrupted program=rm paths=[a]"},
		{failure + `,"failure_type":"timeout"`, "tool_result Shell error program=rm paths=[a]"},
		{`"hook_event_name":"subagentStart","subagent_id":"g","subagent_type":"explore"`, "subagent explore started g"},
		{`"hook_event_name":"stop"`, "other Stop"},
	})
	onWindows := "\ufeff" + `{"conversation_id":"s","cursor_version":"3","workspace_roots":["/C:/app"],"hook_event_name":"preToolUse"}`
	Equal(t, observe(source.ClaudeHook, onWindows).Steps[0].Attrs["cwd"], "C:/app", "the folder")
}
