package codex

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/sourcetest"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

// commandsAndPaths lists what the steps ran, and the files that they name.
func commandsAndPaths(steps []source.Step) string {
	var commands, paths []string
	for _, s := range steps {
		if command := s.Content["command"]; command != nil {
			commands = append(commands, string(command))
		}
		named, _ := s.Attrs["paths"].([]string)
		paths = append(paths, named...)
	}
	return fmt.Sprintf("%q %q", commands, paths)
}

func TestWhatACallRunsAndTouches(t *testing.T) {
	const patch = "*** Begin Patch\n*** Update File: a b.go\n*** Move to: c.go\n*** End Patch"
	for _, c := range []struct{ call, want, cwd string }{
		{function("shell", `{"command":["/bin/bash","-lc","ls -l"]}`), `["ls -l"] []`, "/srv"},
		{function("shell", `{"command":["cat","a b"],"workdir":"sub"}`), `["cat 'a b'"] ["a b"]`, "/srv/sub"},
		{function("exec_command", `{"cmd":"dir","workdir":"C:\\a"}`), `["dir"] []`, `C:\a`},
		{function("exec_command", `{"cmd":"del a\\b","workdir":"C:\\a"}`), `["del a\\b"] ["a/b"]`, `C:\a`},
		{function("exec_command", `{"cmd":"del a\\b","shell":"pwsh"}`), `["del a\\b"] ["a/b"]`, "/srv"},
		{function("shell", `{"command":["cmd.exe","/c","rd /s a"]}`), `["cmd.exe /c 'rd /s a'"] ["a"]`, "/srv"},
		{function("write_stdin", `{"chars":"rm a"}`), `["rm a"] ["a"]`, "/srv"},
		{function("write_stdin", `{"chars":"\u0003"}`), `[] []`, "/srv"},
		{function("write_stdin", `{"chars":"reports"}`), `["reports"] []`, "/srv"},
		{custom("apply_patch", patch), `[] ["a b.go" "c.go"]`, "/srv"},
		{function("apply_patch", fmt.Sprintf(`{"input":%q}`, patch)), `[] ["a b.go" "c.go"]`, "/srv"},
		{function("view_image", `{"path":"a.png"}`), `[] ["a.png"]`, "/srv"},
		{function("fetch", `{"path":"a"}`), `[] []`, "/srv"},
	} {
		steps := stepsAfterHeader(t, c.call)
		Equal(t, commandsAndPaths(steps), c.want, "the commands and paths of "+c.call)
		Equal(t, steps[1].Attrs["cwd"], any(c.cwd), "the folder of "+c.call)
	}
}

func TestHowACallEnded(t *testing.T) {
	exited := func(code string) string {
		return event(`{"type":"exec_command_end","call_id":"c1","exit_code":` + code + `}`)
	}
	for lines, want := range map[string]string{
		ls + output("Exit code: 2\nOutput:\n"):                          "exec_command error exit_code=2",
		ls + output("Wall time: 1 seconds\nProcess exited with code 0"): "exec_command ok exit_code=0",
		ls + output("Output:\nProcess exited with code 0"):              "exec_command",
		ls + output("exec command rejected by user"):                    "exec_command denied",
		ls + output("Script failed"):                                    "exec_command error",
		ls + exited("0") + output("Exit code: 2"):                       "exec_command ok exit_code=0",
		function("mcp__s__t", "") + output("Exit code: 2"):              "mcp__s__t",
		completed(`{"type":"FileChange","id":"c","status":"declined"}`): "apply_patch denied",

		// The spellings of a code, in a report and in an output.
		exited(`2.0`):   "exec_command error exit_code=2",
		exited(`"-1"`):  "exec_command error exit_code=-1",
		exited(`"two"`): "exec_command unreadable=[exit_code]",
		ls + output(`{"metadata":{"exit_code":2.0}}`):   "exec_command error exit_code=2",
		ls + output(`{"metadata":{"exit_code":"-1"}}`):  "exec_command error exit_code=-1",
		ls + output(`{"metadata":{"exit_code":"two"}}`): "exec_command unreadable=[exit_code]",
	} {
		steps := stepsAfterHeader(t, lines)
		Equal(t, sourcetest.Outline(steps[len(steps)-1:], "exit_code", "unreadable"), "tool_result "+want, "the result of "+lines)
	}
}

func TestWhatAScriptNames(t *testing.T) {
	for code, want := range map[string]string{
		`await tools.exec_command({cmd:"a"}); await tools.exec_command({"cmd": "b", x: 1})`: `["a" "b"] []`,
		`tools.exec_command({env:{command:"a",x:1}, cmd:'it\'s "a"'});`:                     `["it's \"a\""] []`,
		`// tools.exec_command({cmd:"comment"});`:                                           `[] []`,
		"tools.exec_command({cmd:`two\nlines`});":                                           `["two\nlines"] []`,
		"tools.exec_command({cmd:`rm ${x}`});":                                              `[] []`,
		`tools.exec_command({cmd:"a" + b}); tools.exec_command(c);`:                         `[] []`,

		"tools.apply_patch(`*** Begin Patch\n*** Add File: named.go\n+\\d\n*** Add File: ${x}\n*** End Patch`)": `[] ["named.go"]`,
	} {
		Equal(t, commandsAndPaths(stepsAfterHeader(t, custom("exec", code))), want, "what is named in "+code)
	}
}

func TestWhatAScriptRan(t *testing.T) {
	lines := custom("exec", `tools.exec_command({cmd:"a"}); tools.exec_command({cmd:"b"});`) +
		event(`{"type":"patch_apply_end","call_id":"exec-1","success":true,"changes":{"/srv/a.go":{"move_path":"/srv/b.go"}}}`) +
		event(`{"type":"mcp_tool_call_end","call_id":"exec-2","invocation":{"server":"s","tool":"t"},"result":{"Ok":{"isError":true}}}`) +
		completed(`{"type":"CommandExecution","id":"exec-3","command":["/bin/zsh","-lc","rm y"],"cwd":"file:///tmp","exit_code":1}`) +
		completed(`{"type":"FileChange","id":"exec-1","status":"completed"}`) +
		output("Script completed") +
		response(`{"type":"function_call","call_id":"c2","namespace":"mcp__s","name":"t"}`) +
		completed(`{"type":"McpToolCall","id":"c2","status":"failed"}`) +
		response(`{"type":"function_call_output","call_id":"c2"}`)
	steps := stepsAfterHeader(t, lines)
	Equal(t, sourcetest.Outline(steps), "llm_call, tool_call exec, other script_command, other script_command, "+
		"tool_call apply_patch, tool_result apply_patch ok, tool_call mcp__s__t, tool_result mcp__s__t error, "+
		"tool_call exec_command, tool_result exec_command error, tool_result exec, "+
		"llm_call, tool_call mcp__s__t, other mcp_end error, tool_result mcp__s__t error", "the steps")
	Equal(t, commandsAndPaths(steps), `["a" "b" "rm y"] ["/srv/a.go" "/srv/b.go" "y"]`, "the commands and paths")
	Equal(t, steps[8].Attrs["cwd"], any("/tmp"), "the folder of the command")
	again := stepsAfterHeader(t, lines)
	Equal(t, len(sourcetest.Recorded(slices.Concat(steps, again))), len(steps), "the steps after a second reading")
}

func TestACommandInAScriptStartsInItsWorkdir(t *testing.T) {
	steps := stepsAfterHeader(t, custom("exec", `tools.exec_command({cmd:"rm a", workdir:"sub"})`))
	Equal(t, sourcetest.Outline(steps[2:], "cwd", "paths"), "other script_command cwd=/srv/sub paths=[a]", "the command")
}

func TestARealCall(t *testing.T) {
	steps, report := read(t, string(Must(os.ReadFile(Shared(t, "agents/codex-rollouts/tool-call.jsonl")))))
	deeds := slices.DeleteFunc(steps, func(s source.Step) bool { return s.Kind != record.ToolCall && s.Kind != record.ToolResult })
	Equal(t, sourcetest.Outline(deeds, "exit_code"), "tool_call exec_command, tool_result exec_command ok exit_code=0", "the call")
	Equal(t, len(report.Unparsed), 0, "the unparsed lines")
}
