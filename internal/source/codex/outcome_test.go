package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/sourcetest"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

// amended is an outline in which a correction has the attr "was", and an addition "added".
func amended(steps []source.Step, attrs ...string) string {
	for _, s := range steps {
		s.Set("was", text(s.Was))
		if s.IsAddition {
			s.Attrs["added"] = true
		}
	}
	return sourcetest.Outline(steps, append(attrs, "was", "added")...)
}

func only(kind record.Kind, steps []source.Step) []source.Step {
	return slices.DeleteFunc(steps, func(s source.Step) bool { return s.Kind != kind })
}

func second(line string) string { return strings.ReplaceAll(line, `"c1"`, `"c2"`) }

func recorded(tokens int) string {
	return enveloped("token_usage_record", fmt.Sprintf(`{"response_id":"r","usage":{"output_tokens":%d}}`, tokens))
}

func TestEachRequestCountsOnce(t *testing.T) {
	a, b := message("assistant", "a"), message("assistant", "b")
	cached := event(`{"type":"token_count","info":{"last_token_usage":{"output_tokens":1,"cache_write_input_tokens":5}}}`)
	for _, c := range []struct{ name, lines, want string }{
		{
			"a record and its count",
			a + recorded(1) + used(1, 1),
			"llm_call output_tokens=1 response_id=r, other token_usage_record response_id=r",
		},
		{"a record alone", a + recorded(1), "llm_call, other token_usage output_tokens=1 response_id=r was=other"},
		{"a compaction", recorded(9) + used(1, 0), "llm_call output_tokens=9 response_id=r was=other"},
		{"no reply", recorded(9) + used(9, 9), "other token_usage_record response_id=r, other token_usage output_tokens=9 response_id=r"},
		{"two messages of a reply", a + b + used(1, 1), "other reply_part was=llm_call, llm_call output_tokens=1"},
		{"two replies without counts", a + event(`{"type":"task_complete"}`) + b, "llm_call, llm_call"},
		{"counts before their reply", used(1, 1) + a, "other token_usage output_tokens=1, other reply_part was=llm_call"},
		{"counts before and after a reply", used(1, 1) + a + used(3, 2), "other token_usage output_tokens=1, llm_call output_tokens=2"},
		{"a review's findings", message("user", "<user_action>") + a, "other client_input, other reply_part was=llm_call"},
		{"a write to the cache", a + cached, "llm_call output_tokens=1 cache_creation_tokens=5 was=llm_call"},
	} {
		got := amended(stepsAfterHeader(t, c.lines), "output_tokens", "cache_creation_tokens", "response_id")
		Equal(t, got, c.want, "the steps of "+c.name)
	}
}

func TestAForkDoesNotCountItsParentsLastRequest(t *testing.T) {
	steps, _ := read(t, header(`,"forked_from_id":"p","history_base":{"thread_id":"p"}`)+turn("0005")+used(9, 2))
	Equal(t, amended(steps[1:]), "other token_count was=other", "the steps")
}

func TestWhoRefusedACall(t *testing.T) {
	rejected := func(why string) string {
		return `exec_command failed: CreateProcess { message: "Rejected(\"` + why + `\")" }`
	}
	const anew = " was=tool_result"
	for said, want := range map[string]string{
		rejected("`bash -lc 'rejected by user'` rejected: policy forbids it"): "denied decided_by=config" + anew,
		rejected("rejected by user"):                                          "denied decided_by=user" + anew,
		rejected("This action was rejected due to unacceptable risk."):        "denied decided_by=automated_reviewer" + anew,
		rejected("Failed to create unified exec process"):                     "error" + anew,
		"approval policy is Never; reject command":                            "denied decided_by=config" + anew,
		"patch rejected: read-only; rejected by user approval settings":       "denied decided_by=config" + anew,
		"Command blocked by PreToolUse hook: no":                              "denied decided_by=hook" + anew,
		"failed in sandbox":                                                   "denied decided_by=sandbox" + anew,
		"Wall time: 1.9 seconds\naborted by user":                             "interrupted" + anew,
		"failed to parse function arguments: x":                               "error" + anew,
		"exec command rejected by user":                                       "denied decided_by=user",
		"Exit code: 0\nOutput:\nrejected by user":                             "ok",
	} {
		got := amended(only(record.ToolResult, stepsAfterHeader(t, ls+output(said))), "decided_by")
		Equal(t, got, "tool_result exec_command "+want, "the result of "+said)
	}
}

func TestOutcomesThatComeFromAnotherLine(t *testing.T) {
	const (
		exited  = "Wall time: 1 seconds\nProcess exited with code 1"
		refused = "Script failed\nScript error:\nexec_command failed: Rejected(\"`bash -lc 'rm x'` rejected: no\")"
		goesOn  = "tool_result exec_command running, "
	)
	started := ls + output("Wall time: 1 seconds\nProcess running with session ID 7")
	polled := second(function("write_stdin", `{"session_id":7}`) + output(exited))
	reported := completed(`{"type":"CommandExecution","id":"c1","exit_code":1}`)
	aborted := event(`{"type":"turn_aborted"}`)
	for _, c := range []struct{ name, lines, want string }{
		{"a poll", started + polled, goesOn + "tool_result write_stdin ok was=tool_result, tool_result exec_command error added=true"},
		{
			"a report and a poll",
			started + reported + polled,
			goesOn + "tool_result exec_command error added=true, tool_result write_stdin ok was=tool_result",
		},
		{"a poll of an unknown command", polled, "tool_result write_stdin error"},
		{"an abort", started + second(ls) + aborted, goesOn + "tool_result exec_command interrupted added=true"},
		{"a script's refusal", custom("exec", "") + output(refused), "tool_result exec denied wrapper=true program=rm was=tool_result"},
		{
			"a refusal that a wait tells",
			custom("exec", "") + output("Script running with cell ID 3") + second(function("wait", `{"cell_id":"3"}`)+output(refused)),
			"tool_result exec running wrapper=true, tool_result wait error wrapper=true, " +
				"tool_result exec denied wrapper=true program=rm added=true",
		},
		{
			"an agent's tool",
			function("wait", `{"ids":[]}`) + completed(`{"type":"CollabAgentToolCall","id":"c1","status":"failed"}`) + output("{}"),
			"tool_result wait error was=tool_result",
		},
		{
			"a refused MCP call",
			completed(`{"type":"McpToolCall","id":"e","server":"s","tool":"t","status":"failed",` +
				`"error":{"message":"user rejected MCP tool call"}}`),
			"tool_result mcp__s__t denied was=tool_result",
		},
	} {
		got := amended(only(record.ToolResult, stepsAfterHeader(t, c.lines)), "wrapper", "program")
		Equal(t, got, c.want, "the results of "+c.name)
	}
}

func TestFurtherKindsOfCall(t *testing.T) {
	for lines, want := range map[string]string{
		completed(`{"type":"ImageView","id":"exec-1","path":"file:///a.png"}`): "tool_call view_image ok paths=[/a.png] added=true",
		completed(`{"type":"Extension","id":"exec-1","kind":"web.search"}`):    "tool_call webrun ok added=true",
		completed(`{"type":"WebSearch","id":"ws_1"}`):                          "",
		response(`{"type":"web_search_call","status":"failed"}`):               "tool_call web_search error was=tool_call",
		function("write_stdin", `{"session_id":1,"chars":"rm -r reports\n"}`):  "tool_call write_stdin paths=[reports] program=rm",
	} {
		Equal(t, amended(only(record.ToolCall, stepsAfterHeader(t, lines)), "paths", "program"), want, "the calls of "+lines)
	}
}

func TestWhoWroteAPrompt(t *testing.T) {
	const submitted = "other submitted_input author=program was=prompt"
	review := event(`{"type":"entered_review_mode"}`)
	for rollout, want := range map[string]string{
		header("") + typed("<heartbeat>"):                                         submitted,
		header("") + typed("<subagent_notification>"):                             "other submitted_input author=agent was=prompt",
		header(`,"source":{"internal":"guardian"}`) + typed("a"):                  submitted,
		header(`,"source":{"subagent":"review"}`) + typed("a"):                    "other subagent_prompt author=agent",
		header("") + review + typed("a"):                                          submitted,
		header("") + review + event(`{"type":"exited_review_mode"}`) + typed("a"): "prompt",
		header("") + typed("<div> is broken"):                                     "prompt",
	} {
		steps, _ := read(t, rollout)
		Equal(t, amended(steps[len(steps)-1:], "author"), want, "the last step of "+rollout)
	}
}

func TestUnknownLinesAreCounted(t *testing.T) {
	_, report := read(t, header("")+enveloped("teleport", `{}`)+completed(`{"type":"Later"}`)+event(`{"type":"turn_aborted"}`)+
		enveloped("realtime_item", `{"type":"any"}`))
	Equal(t, fmt.Sprint(report.Unknown), "map[item:Later:1 teleport:1]", "the unknown lines")
}

func TestReportedCases(t *testing.T) {
	for _, c := range []struct {
		name       string
		kind       record.Kind
		attr, want string
	}{
		{"compaction-usage", record.LLMCall, "input_tokens",
			"llm_call model-c input_tokens=100, llm_call model-c input_tokens=9000, llm_call model-c input_tokens=200"},
		{"guardian-rollout", record.Subagent, "parent_session", "subagent started parent_session=01a05c6b-c1e8-7000-8000-000000000161"},
		{"long-command-fails", record.ToolResult, "exit_code",
			"tool_result exec_command running, tool_result write_stdin ok exit_code=1, tool_result exec_command error exit_code=1"},
		{"thread-in-two-files", record.Prompt, "replaces", "prompt, prompt replaces=prompt"},
	} {
		var all []source.Step
		for _, path := range Must(filepath.Glob(filepath.Join(Shared(t, "cases/codex-"+c.name+"/input"), "*.jsonl"))) {
			steps, _, err := sourcetest.Read(NewReader, string(Must(os.ReadFile(path))))
			OK(t, err)
			all = append(all, steps...)
		}
		Equal(t, sourcetest.Outline(only(c.kind, sourcetest.Recorded(all)), c.attr), c.want, "the steps of "+c.name)
	}
}
