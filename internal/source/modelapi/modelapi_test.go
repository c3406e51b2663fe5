package modelapi

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
	"github.com/deedlog/deedlog/internal/testkit/models"
	"github.com/deedlog/deedlog/record"
)

func headerOf(pairs ...string) http.Header {
	header := http.Header{}
	for i := 0; i < len(pairs); i += 2 {
		header.Set(pairs[i], pairs[i+1])
	}
	return header
}

func requestOf(api API, body string, headers ...string) *Request {
	return Must(ReadRequest(Route{API: api, Purpose: Conversation}, headerOf(headers...), []byte(body)))
}

// outline has a text for each step, with those of some attrs that it has.
func outline(steps []source.Step) string {
	var texts []string
	for _, s := range steps {
		words := []string{string(s.Kind), s.Name, s.CallID, s.Status, string(s.Content["command"])}
		for _, attr := range []string{"paths", "input_tokens", "output_tokens", source.AtProvider, source.NotRun, source.Straight, source.Computed} {
			if value, isSet := s.Attrs[attr]; isSet {
				words = append(words, fmt.Sprint(attr, "=", value))
			}
		}
		texts = append(texts, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	return strings.Join(texts, "; ")
}

// streamed gives a reply one event for each line. A | stands between the steps of one event and those of the next that has any.
func streamed(r *Request, events string) string {
	reply := r.NewReply()
	var groups []string
	for event := range strings.Lines(strings.TrimSpace(events)) {
		if steps := reply.Event([]byte(event)); steps != nil {
			groups = append(groups, outline(steps))
		}
	}
	if steps := reply.End("error"); steps != nil {
		groups = append(groups, outline(steps))
	}
	return strings.Join(groups, " | ")
}

func TestWhatRepliesHave(t *testing.T) {
	for _, c := range []struct {
		name         string
		api          API
		events, want string
	}{
		{"a tool at Anthropic, and an advisor's pass", Messages, `
			{"type":"message_start","message":{"id":"m","model":"big","usage":{"input_tokens":5,"output_tokens":1}}}
			{"type":"content_block_start","index":0,"content_block":{"type":"server_tool_use","id":"s","name":"web_search","input":{}}}
			{"type":"content_block_stop","index":0}
			{"type":"content_block_start","index":1,"content_block":{"type":"web_search_tool_result","tool_use_id":"s","content":{"type":"x_error"}}}
			{"type":"content_block_stop","index":1}
			{"type":"message_delta","usage":{"output_tokens":9,"iterations":[{"type":"advisor_message","model":"wise","output_tokens":3}]}}
			{"type":"message_stop"}`,
			"tool_call web_search s at_provider=true | tool_result s error at_provider=true | " +
				"llm_call big ok input_tokens=5 output_tokens=9; llm_call wise output_tokens=3"},
		{"a call whose block is never stopped", Messages, `
			{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"a","name":"Read","input":{"file_path":"/x"}}}
			{"type":"message_delta"}`,
			"tool_call Read a paths=[/x] | llm_call ok"},
		{"OpenAI's own tools, of which some are only in the last event", Responses, `
			{"type":"response.output_item.done","item":{"type":"web_search_call","id":"w","status":"completed"}}
			{"type":"response.completed","response":{"output":[{"type":"web_search_call","id":"w"},` +
			`{"type":"shell_call","call_id":"a","action":{"commands":["ls"]}},` +
			`{"type":"shell_call","call_id":"b","environment":{"type":"container_reference"}},` +
			`{"type":"apply_patch_call","call_id":"c","operation":{"path":"x"}},` +
			`{"type":"local_shell_call","call_id":"d","action":{"command":["bash","-lc","pwd"]}}]}}`,
			"tool_call web_search w ok at_provider=true | llm_call ok; tool_call shell a ls; tool_call shell b at_provider=true; " +
				"tool_call apply_patch c paths=[x]; tool_call local_shell d pwd"},
		{"calls that share an index, and a brace in a string", Chat, `
			{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"bash","arguments":"{\"command\":\"echo }"}}]}}]}
			{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\"}"}}]}}]}
			{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"b","function":{"name":"now"}}]}}]}
			{"choices":[{"finish_reason":"tool_calls"}]}
			[DONE]`,
			"tool_call bash a echo } | tool_call now b | llm_call ok"},
		{"calls with no JSON, in a stream that has no end", Chat, `
			{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"now","arguments":""}}]}}]}
			{"choices":[{"delta":{"tool_calls":[{"index":1,"id":"b","custom":{"name":"sql","input":"drop"}}]}}]}`,
			"llm_call error; tool_call now a; tool_call sql b"},
		{"a name in pieces, one that is repeated, and one that comes last", Chat, `
			{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"delete_"}}]}}]}
			{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"name":"user","arguments":"{}"}}]}}]}
			{"choices":[{"delta":{"tool_calls":[{"index":1,"id":"b","function":{"name":"now","arguments":"{"}}]}}]}
			{"choices":[{"delta":{"tool_calls":[{"index":1,"id":"b","function":{"name":"now","arguments":"}"}}]}}]}
			{"choices":[{"delta":{"tool_calls":[{"index":2,"function":{"arguments":"{}"}}]}}]}
			{"choices":[{"delta":{"tool_calls":[{"index":2,"id":"c","function":{"name":"late"}}]}}]}`,
			"tool_call delete_user a | tool_call now b | tool_call late c | llm_call error"},
		{"a block that starts with all of its input, cut off", Messages, `
			{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"a","name":"Read","input":{"file_path":"/x"}}}
			{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"b","name":"Read","input":{}}}`,
			"llm_call error; tool_call Read a paths=[/x]"},
		{"arguments that come only at their end, cut off", Responses, `
			{"type":"response.output_item.added","item":{"type":"function_call","id":"i","call_id":"a","name":"bash"}}
			{"type":"response.function_call_arguments.done","item_id":"i","arguments":"{\"command\":\"ls\"}"}`,
			"llm_call error; tool_call bash a ls"},
		{"the older form, cut off", Chat, `
			{"choices":[{"delta":{"function_call":{"name":"bash","arguments":"{}"}}}]}
			{"choices":[{"index":1,"delta":{"function_call":{"name":"bash","arguments":"{\"comm"}}}]}`,
			"tool_call bash bash#1 | llm_call error"},
		{"arguments in pieces, and code that Google runs", Gemini, `
			{"candidates":[{"content":{"parts":[{"functionCall":{"name":"bash","willContinue":true}}]}}]}
			{"candidates":[{"content":{"parts":[{"functionCall":{"partialArgs":[{"jsonPath":"$.command","stringValue":"p"}],"willContinue":true}}]}}]}
			{"candidates":[{"content":{"parts":[{"functionCall":{"partialArgs":[{"jsonPath":"$.command","stringValue":"wd"}]}}]}}]}
			{"candidates":[{"finishReason":"STOP","content":{"parts":[{"executableCode":{}},{"codeExecutionResult":{"outcome":"OUTCOME_OK"}}]}}]}`,
			"tool_call bash bash#1 pwd | tool_call code_execution code_execution#1 at_provider=true; " +
				"tool_result code_execution#1 ok at_provider=true | llm_call ok"},
	} {
		Equal(t, streamed(requestOf(c.api, "{}"), c.events), c.want, c.name)
	}
}

func TestACallWithNoInputHoldsBackTheNext(t *testing.T) {
	reply := requestOf(Chat, "{}").NewReply()
	var isHeld []bool
	for _, call := range []string{`"index":0,"function":{"name":"a"}`, `"index":1,"function":{"name":"b"}`, `"index":0,"function":{"arguments":"{"}`} {
		reply.Event([]byte(`{"choices":[{"delta":{"tool_calls":[{` + call + `}]}}]}`))
		isHeld = append(isHeld, reply.IsMidCall())
	}
	Equal(t, fmt.Sprint(isHeld), "[false true false]", "whether each event waits")
}

func TestTheCallsInAScript(t *testing.T) {
	const patch = `"*** Begin Patch\n*** Add File: a\n*** End Patch"`
	for code, want := range map[string]string{
		`await Promise.all([tools.exec_command({cmd: "ls"}), tools.mcp__a__b({})])`: "straight=true; tool_call Bash ls; tool_call mcp__a__b",
		`const p = ` + patch + `; await tools.apply_patch(p)`:                       "straight=true; tool_call apply_patch paths=[a]",
		`for (const f of files) await tools.exec_command({cmd: "rm " + f})`:         "; tool_call Bash computed=true",
		`await tools["exec_" + "command"]({cmd: "ls"})`:                             "straight=true; tool_call computed=true",
		`text("tools.exec_command({cmd: 'ls'})") // tools.view_image()`:             "",
	} {
		item := format.Encode(map[string]string{"type": "custom_tool_call", "call_id": "a", "name": "exec", "input": code})
		steps := requestOf(Responses, "{}", "Originator", "codex_exec").NewReply().Event(
			fmt.Appendf(nil, `{"type":"response.output_item.done","item":%s}`, item))
		Equal(t, strings.TrimSpace(strings.TrimPrefix(outline(steps), "tool_call exec a")), want, "the steps of "+code)
	}
}

func TestWhatResultsSay(t *testing.T) {
	results := func(r *Request) string {
		var steps []source.Step
		for _, result := range r.Results {
			steps = append(steps, r.StepOf(result, ""))
		}
		return outline(steps)
	}
	const ofClaude = `{"messages":[{"role":"user","content":[
		{"type":"tool_result","tool_use_id":"a","is_error":true,"content":"Permission to use Bash has been denied."},
		{"type":"tool_result","tool_use_id":"b","is_error":true,"content":"<tool_use_error>No such tool</tool_use_error>"},
		{"type":"tool_result","tool_use_id":"c","content":"Permission to use Bash has been denied."}]}]}`
	Equal(t, results(requestOf(Messages, ofClaude, "User-Agent", "claude-cli/2.1")),
		"tool_result a denied; tool_result b error not_run=true; tool_result c ok", "Claude Code's results")
	Equal(t, results(requestOf(Messages, ofClaude)), "tool_result a error; tool_result b error; tool_result c ok", "another client's")

	gemini := requestOf(Gemini, `{"contents":[{"parts":[{"function_response":{"id":"f__a","name":"f","response":{"error":"no"}}}]}]}`)
	Equal(t, results(gemini), "tool_result f f__a error", "Gemini's result")
	Equal(t, fmt.Sprint(gemini.Results[0].CallIDs()), "[f__a a f#1]", "the ids of its call")
}

func TestWhoIsCalling(t *testing.T) {
	for want, r := range map[string]*Request{
		"claude-code 2.1.9 s a": requestOf(Messages, "{}",
			"User-Agent", "claude-cli/2.1.9 (external, cli)", "X-Claude-Code-Session-Id", "s", "X-Claude-Code-Agent-Id", "a"),
		"claude-code 2.0.1 s":   requestOf(Messages, `{"metadata":{"user_id":"user_1_account__session_s"}}`, "User-Agent", "claude-cli/2.0.1"),
		"codex 0.169.0 s t":     requestOf(Responses, "{}", "User-Agent", "codex_exec/0.169.0 (Debian)", "Session-Id", "s", "Thread-Id", "t"),
		"codex 0.9.0 s t":       requestOf(Responses, "{}", "User-Agent", "codex_cli_rs/0.9.0", "Session_id", "t", "X-Codex-Parent-Thread-Id", "s"),
		"gemini 0.61.0":         requestOf(Gemini, "{}", "User-Agent", "GeminiCLI-tui/0.61.0/gemini-2.5-pro (linux)"),
		"opencode 1.18.33 s":    requestOf(Messages, "{}", "User-Agent", "opencode/1.18.33 ai-sdk/provider-utils/4.0.46", "X-Session-Id", "s"),
		"opencode 1.0 s t":      requestOf(Chat, "{}", "User-Agent", "opencode/1.0", "X-Opencode-Session", "t", "X-Parent-Session-Id", "s"),
		"copilot":               requestOf(Messages, "{}", asCopilot...),
		"GitHubCopilotChat 0.1": requestOf(Chat, "{}", "User-Agent", "GitHubCopilotChat/0.1", "X-Initiator", "user"),
		"Anthropic JS 0.94.0":   requestOf(Messages, "{}", "User-Agent", "Anthropic/JS 0.94.0", "X-Session-Id", "s"),
		"OpenAI Python 2.1 c":   requestOf(Responses, `{"conversation":{"id":"c"}}`, "User-Agent", "OpenAI/Python 2.1"),
	} {
		Equal(t, strings.TrimSpace(strings.Join([]string{r.Client, r.version, r.Session, r.agent}, " ")), want, "the caller")
	}
}

// FuzzBodies requires that any text, as a request, a reply or an event, gives one model call and steps that the ledger takes.
func FuzzBodies(f *testing.F) {
	reply := models.Reply{ID: "r", Words: "a", Calls: []models.Call{{ID: "c", Command: "ls"}}}
	var seeds []string
	for _, form := range models.Forms {
		seeds = append(seeds, form.Request("hello", reply), strings.Join(form.Frames(reply), ""))
	}
	fuzzing.Text(f, seeds, func(t *testing.T, text string) {
		for api := Messages; api <= Gemini; api++ {
			for _, client := range []string{"claude-cli/1.0", "codex/1.0", "GeminiCLI/1.0", "copilot/1.0", "opencode/1.0", "other"} {
				request, err := ReadRequest(Route{API: api, Purpose: Conversation}, headerOf("User-Agent", client), []byte(text))
				if err != nil {
					request = requestOf(api, "{}", "User-Agent", client)
				}
				steps := request.NewReply().Whole([]byte(text))
				stream := request.NewReply()
				for line := range strings.Lines(text) {
					steps = append(steps, stream.Event([]byte(strings.TrimPrefix(line, "data:")))...)
				}
				steps = append(steps, stream.End("error")...)
				for _, result := range request.Results {
					steps = append(steps, request.StepOf(result, ""))
				}
				checkSteps(t, steps)
			}
		}
	})
}

func checkSteps(t *testing.T, steps []source.Step) {
	replies := 0
	for _, s := range steps {
		if s.Kind == record.LLMCall && s.Attrs["duration_ms"] != nil {
			replies++
		}
		for _, fit := range s.Fit() {
			OK(t, format.CheckField("name", fit.Name))
			OK(t, format.CheckField("call_id", fit.CallID))
			OK(t, format.CheckMetaSize(Must(format.MarshalMeta(fit.Attrs))))
		}
	}
	Equal(t, replies, 2, "the model calls of two replies")
}
