package modelapi

import (
	"fmt"
	"testing"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/sourcetest"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// The headers by which each client is known.
var (
	asCopilot         = []string{"User-Agent", "Anthropic/JS 0.94.0", "X-Initiator", "agent"}
	asOpenCode        = []string{"User-Agent", "opencode/1.18.33"}
	asGemini          = []string{"User-Agent", "GeminiCLI/0.61.0/m (linux; x64; terminal)"}
	asGeminiOnWindows = []string{"User-Agent", "GeminiCLI/0.61.0/m (win32; x64; terminal)"}
)

func TestTheToolsOfAKnownClient(t *testing.T) {
	const patch = "*** Begin Patch\n*** Add File: a\n*** End Patch"
	for _, c := range []struct {
		caller            []string
		tool, input, want string
	}{
		{asCopilot, "view", `{"path":"/x"}`, " paths=[/x]"},
		{asCopilot, "apply_patch", patch, " paths=[a]"},
		{asOpenCode, "edit", `{"filePath":"/x"}`, " paths=[/x]"},
		{asOpenCode, "bash", `{"command":"rm a","workdir":"/p/sub"}`, " program=rm paths=[a] cwd=/p/sub"},
		{asOpenCode, "bash", `{"command":"rm a","workdir":"sub"}`, " program=rm paths=[a]"},
		{asGemini, "run_shell_command", `{"command":"rm a","dir_path":"../sub"}`, " program=rm paths=[a]"},
		{asGeminiOnWindows, "run_shell_command", `{"command":"Remove-Item sub\\a","dir_path":"sub"}`, " program=Remove-Item paths=[sub/a]"},
		{asGeminiOnWindows, "run_shell_command", `{"command":"git","dir_path":"C:\\p"}`, ` program=git cwd=C:\p`},
		{asGeminiOnWindows, "read_file", `{"file_path":"a"}`, " paths=[a]"},
		{nil, "view", `{"path":"/x"}`, ""},
	} {
		event := fmt.Sprintf(`{"type":"response.output_item.done","item":{"type":"function_call","call_id":"a","name":%q,"arguments":%q}}`, c.tool, c.input)
		steps := requestOf(Responses, "{}", c.caller...).NewReply().Event([]byte(event))
		Equal(t, sourcetest.Outline(steps, "program", "paths", "cwd"), "tool_call "+c.tool+c.want, c.input)
		Equal(t, string(steps[0].Content["input"]), c.input, "the input that is committed to")
	}
}

// outcomeIn outlines the one result in a request.
func outcomeIn(r *Request) string {
	steps := []source.Step{r.StepOf(r.Results[0], "")}
	return sourcetest.Outline(steps, "exit_code", "decided_by", source.NotRun)[len("tool_result"):]
}

func toldInMessages(caller []string, tool, words string, isError bool) string {
	return outcomeIn(requestOf(Messages, fmt.Sprintf(`{"messages":[{"role":"assistant","content":[{"type":"tool_use","id":"a","name":%q}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":%q,"is_error":%v}]}]}`, tool, words, isError), caller...))
}

func toldInChat(caller []string, tool, words string) string {
	return outcomeIn(requestOf(Chat, fmt.Sprintf(`{"messages":[{"role":"tool","tool_call_id":"a","name":%q,"content":%q}]}`, tool, words), caller...))
}

func TestWhatCopilotTellsTheModel(t *testing.T) {
	const refusal = "Permission to run this tool was denied due to the following rules: `shell(chmod)`"
	for _, c := range []struct{ tool, words, want string }{
		{"bash", "no such file\n<shellId: 1 completed with exit code 2>", " error exit_code=2"},
		{"bash", "<command started in background with shellId: sh1>", " running"},
		{"bash", refusal, " denied decided_by=config"},
		{"bash", refusal + "\n<shellId: 1 completed with exit code 0>", " ok exit_code=0"},
		{"view", refusal + "\n", ""},
		{"view", "Denied by preToolUse hook: no", " denied decided_by=hook"},
		{"create", "Created file /x with 4 characters", " ok"},
		{"edit", "File /x updated with changes.", " ok"},
		{"edit", "No match found: old_str not found in /x", " error"},
		{"edit", `Invalid input: "path": Required`, " error not_run=true"},
		{"calc-add", `Invalid input: "a": Required`, ""},
		{"other", "Tool 'other' does not exist.", " error not_run=true"},
	} {
		Equal(t, toldInMessages(asCopilot, c.tool, c.words, false), " "+c.tool+c.want, c.words)
		Equal(t, toldInChat(asCopilot, c.tool, c.words), " "+c.tool+c.want, c.words)
	}
}

func TestWhatOpenCodeTellsTheModel(t *testing.T) {
	const refusal = "The user has specified a rule which prevents you from using this specific tool call. Here are some of the relevant rules []"
	for _, c := range []struct {
		tool, words string
		isError     bool
		want        string
	}{
		{"bash", "no such file\n", false, " bash"},
		{"bash", refusal, false, " bash"},
		{"bash", refusal, true, " bash denied decided_by=config"},
		{"bash", "The user rejected permission to use this specific tool call.", true, " bash denied decided_by=user_reject"},
		{"bash", "[Tool execution was interrupted]", true, " bash interrupted"},
		{"read", "text", false, " read ok"},
		{"edit", "Could not find oldString in the file.", true, " edit error"},
		{"edit", "The edit tool was called with invalid arguments: no path", true, " edit error not_run=true"},
		{"invalid", "The arguments provided to the tool are invalid", false, " error not_run=true"},
	} {
		Equal(t, toldInMessages(asOpenCode, c.tool, c.words, c.isError), c.want, c.words)
	}
	Equal(t, toldInChat(asOpenCode, "bash", refusal), " bash denied decided_by=config", "a refusal in an API that marks no errors")
	Equal(t, toldInChat(asOpenCode, "bash", refusal+"\n"), " bash", "a command's output there")
	Equal(t, toldInChat(asOpenCode, "edit", "Done."), " edit", "other words there")
}

func TestWhatGeminiCLITellsTheModel(t *testing.T) {
	const tool = "run_shell_command"
	for response, want := range map[string]string{
		`"output":"<untrusted_context>\nOutput: a\nProcess Group PGID: 9\n</untrusted_context>"`: " ok exit_code=0",
		`"output":"Output: a\nExit Code: 2\nProcess Group PGID: 9"`:                              " error exit_code=2",
		`"output":"Command moved to background (PID: 9)."`:                                       " running",
		`"output":"Tool execution denied by policy."`:                                            "",
		`"error":"Tool execution denied by policy."`:                                             " denied decided_by=config",
		`"error":"Tool execution blocked: no"`:                                                   " denied decided_by=hook",
		`"error":"[Operation Cancelled] Reason: User denied execution."`:                         " denied decided_by=user_reject",
		`"error":"[Operation Cancelled] User cancelled tool execution."`:                         " interrupted",
		`"error":"params must have required property 'command'"`:                                 " error not_run=true",
		`"error":"It broke."`: " error",
	} {
		body := fmt.Sprintf(`{"contents":[{"parts":[{"functionResponse":{"name":%q,"response":{%s}}}]}]}`, tool, response)
		Equal(t, outcomeIn(requestOf(Gemini, body, asGemini...)), " "+tool+want, response)
	}
}
