package copilot

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/sourcetest"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

const header = `session.start {"sessionId":"s","copilotVersion":"1.0.5","startTime":"2026-06-02T10:00:00Z","context":{"cwd":"/w"}}`

// transcript turns events such as `AGENT@TYPE DATA` into lines, a second apart.
func transcript(events ...string) string {
	var lines string
	for i, e := range events {
		eventType, data, _ := strings.Cut(e, " ")
		var agent string
		if id, rest, hasAgent := strings.Cut(eventType, "@"); hasAgent {
			eventType, agent = rest, fmt.Sprintf(`,"agentId":%q`, id)
		}
		lines += fmt.Sprintf(`{"type":%q,"data":%s%s,"id":"e%d","timestamp":"2026-06-02T10:00:%02dZ"}`+"\n", eventType, data, agent, i, i)
	}
	return lines
}

// stepsOf returns the steps after the header's.
func stepsOf(t *testing.T, events ...string) []source.Step {
	t.Helper()
	steps, report, err := sourcetest.Read(NewReader, transcript(append([]string{header}, events...)...))
	OK(t, err)
	Equal(t, len(report.Unparsed)+len(report.Unknown), 0, "the lines that were not understood")
	Equal(t, len(sourcetest.Recorded(steps)), len(steps), "the number of keys")
	return steps[1:]
}

func only(kind record.Kind, steps []source.Step) []source.Step {
	return slices.DeleteFunc(steps, func(s source.Step) bool { return s.Kind != kind })
}

const (
	turnStart = `assistant.turn_start {}`
	turnEnd   = `assistant.turn_end {}`
	used      = `session.usage_record {"usage":{"model":"m","apiCallId":"r1","inputTokens":140,"outputTokens":10,"cacheReadTokens":40}}`
	asks      = `assistant.message {"model":"m","apiCallId":"r1","content":"","toolRequests":` +
		`[{"toolCallId":"c","name":"bash","arguments":{"command":"rm a.txt"}}]}`
	starts = `tool.execution_start {"toolCallId":"c","toolName":"bash","arguments":{"command":"rm a.txt"}}`
)

func ends(members string) string { return `tool.execution_complete {"toolCallId":"c",` + members + `}` }

func succeeds(told string) string {
	return ends(fmt.Sprintf(`"success":true,"result":{"content":%q}`, told))
}

func fails(code, message string) string {
	return ends(fmt.Sprintf(`"success":false,"error":{"code":%q,"message":%q}`, code, message))
}

func TestATurn(t *testing.T) {
	steps := stepsOf(t, `user.message {"content":"tidy up"}`, turnStart, used, asks, starts,
		`hook.start {}`, `hook.end {"success":true}`, succeeds("\n<shellId: 0 completed with exit code 0>"), turnEnd)
	Equal(t, sourcetest.Outline(steps, "input_tokens", "output_tokens", "cache_read_tokens", "response_id", "paths", "exit_code"),
		"prompt, llm_call m input_tokens=140 output_tokens=10 cache_read_tokens=40 response_id=r1, other reply_part, "+
			"tool_call bash paths=[a.txt], tool_result bash ok exit_code=0", "the steps")
	call, result := steps[3], steps[4]
	Equal(t, fmt.Sprint(call.Session, call.CallID, call.Attrs["cwd"], call.Time.Second(), result.CallID, result.Time.Second()),
		fmt.Sprint("s", "c", "/w", 4, "c", 8), "the call and its result")
	Equal(t, string(call.Content["command"]), "rm a.txt", "the command")
}

func TestOutcomes(t *testing.T) {
	for end, want := range map[string]string{
		succeeds("<exited with exit code 3>"):                                             "error exit_code=3",
		succeeds("<exited with exit code 0>\n<shellId: 1 completed with exit code 2>"):    "error exit_code=2",
		succeeds("a summary of a long output"):                                            "",
		succeeds("<command started in background with shellId: a>"):                       "running",
		succeeds("<command with shellId: 2 moved to background by the user. Wait.>"):      "running",
		ends(`"success":true,"shellExecution":{"exitCode":4},"result":{"content":"cut"}`): "error exit_code=4",
		ends(`"result":{}`): "",
		fails("failure", "The user rejected your pasta"):                                     "error",
		fails("rejected", "no"):                                                              "denied decided_by=user_reject",
		fails("denied", "The user rejected this tool call."):                                 "denied decided_by=user_reject",
		fails("denied", "Denied by preToolUse hook: no"):                                     "denied decided_by=hook",
		fails("denied", "Refused: "+source.Blocked):                                          "denied decided_by=hook",
		fails("denied", "Permission to run this tool was denied due to the following rules"): "denied decided_by=config",
		fails("denied", "in some new words"):                                                 "denied",
	} {
		got := sourcetest.Outline(only(record.ToolResult, stepsOf(t, asks, starts, end)), "exit_code", "decided_by")
		Equal(t, got, strings.TrimSpace("tool_result bash "+want), end)
	}
}

func TestApprovals(t *testing.T) {
	for answer, want := range map[string]string{
		`{"kind":"approved"},"decisionSource":"human_response"`:              "approval bash approved decided_by=user_temporary",
		`{"kind":"approved-for-location"},"decisionSource":"human_response"`: "approval bash approved decided_by=user_permanent",
		`{"kind":"approved"},"decisionSource":"assisted_approval"`:           "approval bash approved decided_by=auto_mode",
		`{"kind":"approved"}`:                                                    "approval bash approved",
		`{"kind":"denied-interactively-by-user"}`:                                "approval bash denied decided_by=user_reject",
		`{"kind":"denied-interactively-by-user"},"decisionSource":"host_policy"`: "approval bash denied decided_by=config",
		`{"kind":"denied-by-permission-request-hook"}`:                           "approval bash denied decided_by=hook",
		`{"kind":"cancelled"}`:                                                   "",
	} {
		steps := only(record.Approval, stepsOf(t, asks, `permission.requested {"requestId":"q","permissionRequest":{"toolCallId":"c"}}`,
			`permission.completed {"requestId":"q","result":`+answer+`}`))
		Equal(t, sourcetest.Outline(steps, "decided_by"), want, answer)
		Equal(t, want == "" || steps[0].CallID == "c", true, "the approval names its call")
	}
}

func TestWhoWroteAMessage(t *testing.T) {
	steps := stepsOf(t, `user.message {"content":"a"}`, `user.message {"content":"b","source":"skill-pdf"}`,
		`user.message {"content":"c","isAutopilotContinuation":true}`, `user.message {"content":"d","source":"agent-1"}`,
		`g@user.message {"content":"e"}`, `tool.user_requested {"toolCallId":"c","toolName":"local_shell","arguments":{"command":"ls"}}`,
		succeeds("a.txt"))
	Equal(t, sourcetest.Outline(steps, "author", "program"), "prompt, other client_input author=program, other client_input author=program, "+
		"other client_input author=agent, other subagent_prompt author=agent, other user_shell program=ls, other user_shell_end", "the steps")
}

func TestSubagents(t *testing.T) {
	const task = `assistant.message {"model":"m","toolRequests":[{"toolCallId":"t","name":"task","arguments":{}}]}`
	const done = `tool.execution_complete {"toolCallId":"t","success":true}`
	const started = `subagent.started {"toolCallId":"t","agentName":"explore"}`
	for agent, events := range map[string][]string{
		"g": {task, "g@" + started, "g@" + starts, done},
		"t": {task, started, strings.Replace(starts, "{", `{"parentToolCallId":"t",`, 1), done},
	} {
		steps := stepsOf(t, events...)[2:]
		Equal(t, sourcetest.Outline(steps, "subagent"), "subagent explore started, tool_call bash, tool_result task ok subagent="+agent, "the steps")
		Equal(t, [3]string{steps[0].Agent, steps[1].Agent, steps[2].Agent}, [3]string{agent, agent, ""}, "their agents")
	}
}

func TestEachRequestIsOneModelCall(t *testing.T) {
	const chunk = `assistant.message {"apiCallId":"r1","content":"a","outputTokens":7}`
	for name, c := range map[string]struct {
		events []string
		want   string
	}{
		"in chunks":        {[]string{turnStart, used, chunk, chunk}, "llm_call m output_tokens=10, other reply_part, other reply_part"},
		"with no usage":    {[]string{turnStart, chunk, chunk}, "llm_call output_tokens=7, other reply_part"},
		"with late usage":  {[]string{turnStart, chunk, used}, "llm_call output_tokens=7, other token_usage output_tokens=10"},
		"with the same id": {[]string{turnStart, chunk, turnEnd, turnStart, chunk}, "llm_call output_tokens=7, llm_call output_tokens=7"},
		"for a summary": {
			[]string{`model.model_call_success {}`, `session.compaction_complete {"compactionTokensUsed":{"model":"m","outputTokens":3}}`},
			"llm_call m output_tokens=3, other compaction",
		},
	} {
		Equal(t, sourcetest.Outline(stepsOf(t, c.events...), "output_tokens"), c.want, "a request "+name)
	}
}

func TestACommandInTheBackground(t *testing.T) {
	const (
		notice  = `system.notification {"kind":{"type":"shell_completed","shellId":"sh1","exitCode":5}}`
		reads   = `assistant.message {"toolRequests":[{"toolCallId":"x","name":"read_bash","arguments":{"shellId":"sh1"}}]}`
		hasRead = `tool.execution_complete {"toolCallId":"x","success":true,"result":{"content":"<shellId: sh1 completed with exit code 5>"}}`
	)
	launched := []string{starts, succeeds("<command started in background with shellId: sh1>")}
	steps := stepsOf(t, append(launched, notice, reads, hasRead)...)[1:]
	Equal(t, sourcetest.Outline(steps, "exit_code"), "tool_result bash running, other system.notification, "+
		"tool_result bash error exit_code=5, other client_message, other client_result", "the steps if the client looks")
	Equal(t, steps[2].CallID, "c", "the call that ends")
	Equal(t, sourcetest.Outline(stepsOf(t, append(launched, turnStart, reads, hasRead)...)[2:], "exit_code"),
		"llm_call, tool_call read_bash, tool_result read_bash ok, tool_result bash error exit_code=5", "the steps if the model looks")
}

func TestAnAbortEndsTheAgentsOpenCalls(t *testing.T) {
	steps := stepsOf(t, starts, "g@"+strings.Replace(starts, `"c"`, `"d"`, 1), `abort {"reason":"user_initiated"}`)[2:]
	Equal(t, sourcetest.Outline(steps), "other turn_aborted, tool_result bash interrupted", "the steps")
	Equal(t, steps[1].CallID, "c", "the call that ends")
}

func TestAnAbortAtAQuestionIsARefusal(t *testing.T) {
	const asks = `permission.requested {"requestId":"r","permissionRequest":{"toolCallId":"c"}}`
	for answer, want := range map[string]string{"cancelled": "denied decided_by=user_reject", "approved": "interrupted"} {
		answers := `permission.completed {"requestId":"r","result":{"kind":"` + answer + `"}}`
		steps := stepsOf(t, starts, asks, answers, `abort {"reason":"user_initiated"}`)[4:]
		Equal(t, sourcetest.Outline(steps, "decided_by"), "tool_result bash "+want, "the result after the answer "+answer)
	}
}

func TestAForksCopiesAreNotCounted(t *testing.T) {
	lines := slices.Collect(strings.Lines(transcript(header, `user.message {"content":"a"}`, starts, `user.message {"content":"b"}`)))
	lines[0] = strings.ReplaceAll(lines[0], "10:00:00", "10:00:03")
	lines = append(lines, strings.Replace(lines[1], `"e1"`, `"after the clock was set back"`, 1))
	steps, _, err := sourcetest.Read(NewReader, strings.Join(lines, ""))
	OK(t, err)
	Equal(t, sourcetest.Outline(steps, "client_version", "program"),
		"other session.start client_version=1.0.5, other replayed_prompt, other replayed_tool_call program=rm, prompt, prompt", "the steps")
}

func TestALaterPartGivesTheSameSteps(t *testing.T) {
	turn := []string{turnStart, used, asks, starts, fails("denied", "Denied by preToolUse hook"), turnEnd}
	lines := slices.Collect(strings.Lines(transcript(slices.Concat([]string{header}, turn, turn)...)))
	whole, _, err := sourcetest.Read(NewReader, strings.Join(lines, ""))
	OK(t, err)
	part, _, err := sourcetest.Read(NewReader, lines[0]+strings.Join(lines[1+len(turn):], ""))
	OK(t, err)
	Equal(t, len(part), 5, "the steps of the part")
	Equal(t, fmt.Sprint(part[1:]), fmt.Sprint(whole[5:]), "those steps")
}

func TestLinesThatAreNotUnderstood(t *testing.T) {
	lines := slices.Collect(strings.Lines(transcript(header, `session.novelty {}`, `user.message {"content":"a"}`)))
	text := lines[0] + lines[1] + "[1]\n" + lines[2][:30] + lines[2] + strings.Repeat("x", sourcetest.MaxLine+1) + "\n" + lines[2][:30]
	steps, report, err := sourcetest.Read(NewReader, text)
	OK(t, err)
	Equal(t, sourcetest.Outline(steps[1:]), "other session.novelty, other unparsed_line error, prompt, other unparsed_line error, "+
		"other oversized_line", "the steps")
	Equal(t, fmt.Sprint(report.Unknown, report.Unparsed, report.TooLong, report.Unfinished), "map[session.novelty:1] [3 4] [5] 6", "the report")
}
