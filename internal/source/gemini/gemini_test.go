package gemini

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/sourcetest"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func header(kind string) string {
	return fmt.Sprintf(`{"sessionId":"s","projectHash":"%x","startTime":"2026-06-02T10:00:00Z","kind":%q}`, sha256.Sum256([]byte("/w")), kind)
}

func message(id string, second int, members string) string {
	return fmt.Sprintf(`{"id":%q,"timestamp":"2026-06-02T10:00:%02dZ",%s}`, id, second, members)
}

func user(id string, second int, words string) string {
	return message(id, second, fmt.Sprintf(`"type":"user","content":[{"text":%q}]`, words))
}

const replied = `"type":"gemini","content":"","model":"m","tokens":{"input":140,"output":10,"cached":40,"thoughts":5,"tool":2}`

func shellCall(status, response, shown string) string {
	return fmt.Sprintf(`{"id":"run_shell_command__c","name":"run_shell_command","args":{"command":"rm a","dir_path":"d"},"status":%q,`+
		`"timestamp":"2026-06-02T10:00:09Z","result":[{"functionResponse":{"name":"run_shell_command","response":%s}}],"resultDisplay":%q}`,
		status, response, shown)
}

var succeeded = shellCall("success", `{"output":"Output: (empty)\nProcess Group PGID: 7"}`, "")

func withCalls(calls ...string) string {
	return message("r", 2, replied+`,"toolCalls":[`+strings.Join(calls, ",")+`]`)
}

func readAt(t *testing.T, place Place, content string) ([]source.Step, source.Report) {
	t.Helper()
	Equal(t, IsChat([]byte(content)), true, "it is known as a chat")
	steps, report, err := sourcetest.Read(func(emit func(source.Step) error) source.FileReader { return NewReader(emit, place) }, content)
	OK(t, err)
	Equal(t, len(sourcetest.Recorded(steps)), len(steps), "the number of keys")
	return steps, report
}

func stepsOf(t *testing.T, lines ...string) []source.Step {
	t.Helper()
	steps, report := readAt(t, Place{Project: "/w"}, header("main")+"\n"+strings.Join(lines, "\n")+"\n")
	Equal(t, len(report.Unparsed)+len(report.Unknown), 0, "the lines that were not understood")
	return steps
}

func TestAMessageThatIsWrittenAgainCountsOnce(t *testing.T) {
	second := strings.ReplaceAll(succeeded, "__c", "__d")
	steps := stepsOf(t, user("u", 1, "tidy up"), `{"$set":{"lastUpdated":"x"}}`, message("r", 2, replied), withCalls(succeeded),
		withCalls(succeeded, second), message("v", 9, `"type":"user","content":[{"functionResponse":{"name":"run_shell_command"}}]`))
	Equal(t, sourcetest.Outline(steps, "input_tokens", "output_tokens", "cache_read_tokens", "exit_code"),
		"prompt, llm_call m input_tokens=142 output_tokens=15 cache_read_tokens=40, tool_call run_shell_command, "+
			"tool_result run_shell_command ok exit_code=0, tool_call run_shell_command, tool_result run_shell_command ok exit_code=0", "the steps")
	call, result := steps[2], steps[3]
	Equal(t, fmt.Sprint(call.CallID, call.Attrs["cwd"], call.Time.Second(), result.CallID, result.Time.Second(), steps[4].CallID),
		fmt.Sprint("c", "/w/d", 2, "c", 9, "d"), "the calls")
	Equal(t, string(call.Content["source"]), withCalls(succeeded), "the line that the call commits to")
}

func TestOutcomes(t *testing.T) {
	output := func(told, shown string) string {
		return shellCall("success", fmt.Sprintf(`{"output":%q}`, told), shown)
	}
	failure := func(status, words string) string {
		return shellCall(status, fmt.Sprintf(`{"error":%q}`, words), words)
	}
	const cut = "Output too large. Showing first 1 and last 9 characters.\n"
	for call, want := range map[string]string{
		output("<untrusted_context>\nOutput: no\nExit Code: 2\nProcess Group PGID: 7\n</untrusted_context>", "no"): "error exit_code=2",
		output("Output: a\nExit Code: 2\nProcess Group PGID: 7", "a\nExit Code: 2"):                                "ok exit_code=0",
		output("Output: a\nExit Code: 2\n\n<hook_context>b</hook_context>", "a"):                                   "error exit_code=2",
		output("Output: a\nSignal: 9", "a"):                                                                        "error",
		output(cut+"z\nExit Code: 3\nProcess Group PGID: 7\n</untrusted_context>", "z"):                            "error exit_code=3 cut=true",
		output("Command moved to background (PID: 3).", ""):                                                        "running",
		output("a summary", ""): "",
		failure("error", "File not found: Tool execution denied by policy"):          "error",
		failure("error", "Tool execution denied by policy."):                         "denied decided_by=config",
		failure("error", "Tool execution blocked: "+source.Blocked):                  "denied decided_by=hook",
		failure("error", "Tool result blocked: no"):                                  "error",
		failure("cancelled", "[Operation Cancelled] Reason: User denied execution."): "denied decided_by=user_reject",
		failure("cancelled", "[Operation Cancelled] Reason: Operation cancelled"):    "interrupted",
		failure("postponed", ""): "",
	} {
		got := sourcetest.Outline(stepsOf(t, withCalls(call))[2:], "exit_code", "decided_by", "cut")
		Equal(t, got, strings.TrimSpace("tool_result run_shell_command "+want), call)
	}
}

func TestCallsInAMessageOfTheirOwn(t *testing.T) {
	steps := stepsOf(t, message("r", 2, replied), message("i", 8, `"type":"info","content":"Request cancelled."`),
		message("h", 9, `"type":"gemini","content":"","model":"m","toolCalls":[`+succeeded+`]`))
	Equal(t, sourcetest.Outline(steps), "llm_call m, other client_message, tool_call run_shell_command, tool_result run_shell_command ok", "the steps")
	Equal(t, steps[2].Time.Second(), 2, "the second of the call")
}

func TestWhatComesOnALaterLine(t *testing.T) {
	steps := stepsOf(t, message("r", 2, `"type":"gemini","content":"a","model":"m","tokens":null`),
		withCalls(shellCall("executing", "{}", "")), withCalls(succeeded))
	Equal(t, sourcetest.Outline(steps, "output_tokens"),
		"llm_call m, other token_usage output_tokens=15, tool_call run_shell_command, tool_result run_shell_command ok", "the steps")
}

func TestWhatIsNoNewPrompt(t *testing.T) {
	const context = "<session_context>a</session_context>"
	first, again := user("1-1", 1, "go"), user("9-9", 30, "go")
	set := func(messages ...string) string { return `{"$set":{"messages":[` + strings.Join(messages, ",") + `]}}` }
	for name, c := range map[string]struct {
		lines []string
		want  string
	}{
		"a resume":      {[]string{header("main"), set(user("d0", 9, context), user("1-1", 9, "go"))}, ""},
		"a rewind":      {[]string{`{"$rewindTo":"1-1"}`, `{"$rewindTo":"1-1"}`}, "other thread_rolled_back, other thread_rolled_back, "},
		"a compression": {[]string{set(user("d0", 9, context), user("2-2", 9, "<state_snapshot>"), user("3-3", 9, "go"))}, "other compaction, "},
		"a copy under new ids": {
			[]string{user("2-2", 9, context), message("3-3", 9, `"type":"gemini","content":[{"text":"a"}]`), user("4-4", 9, "go"), set()},
			"other replayed_prompt, other replayed_prompt, ",
		},
		"the client's words": {[]string{user("d0", 9, context), user("2-2", 9, "Please continue.")}, "other client_input, other client_input, "},
		"a person's command": {[]string{user("2-2", 9, usersCommand+"ls\n```\n\nIt gave: a")}, "other user_shell program=ls, "},
		"another session's file": {
			[]string{message("import-1", 20, `"type":"info"`), user("2-2", 9, "go"), message("r", 9, replied)},
			"other client_message, other replayed_prompt, other replayed_llm_call, ",
		},
	} {
		steps := stepsOf(t, first, strings.Join(c.lines, "\n"), again)
		Equal(t, sourcetest.Outline(steps, "program"), "prompt, "+c.want+"prompt", "the steps of "+name)
	}
}

func TestASubagentsChatIsFiledUnderItsSession(t *testing.T) {
	project := t.TempDir()
	OK(t, os.WriteFile(filepath.Join(project, ".project_root"), []byte("/w\n"), 0o600))
	place := PlaceOf(filepath.Join(project, "chats", "root", "s.jsonl"))
	steps, _ := readAt(t, place, header("subagent")+"\n"+user("u", 1, "look"))
	Equal(t, sourcetest.Outline(steps, "cwd"), "subagent started cwd=/w, other subagent_prompt cwd=/w", "the steps")
	Equal(t, steps[1].Session+" "+steps[1].Agent, "root s", "the session and the agent")
	Equal(t, PlaceOf(filepath.Join(project, "chats", "a.jsonl")), Place{Project: "/w"}, "the place of a session's chat")

	steps, _ = readAt(t, Place{Project: "a secret"}, header("main")+"\n"+user("u", 1, "look"))
	Equal(t, sourcetest.Outline(steps, "cwd"), "prompt", "the steps beside a folder with another hash")
}

func TestAChatOfTheFormerKind(t *testing.T) {
	messages := []string{user("u", 1, "tidy up"), withCalls(succeeded)}
	document := jsontext.Value(strings.TrimSuffix(header("main"), "}") + `,"messages":[` + strings.Join(messages, ",") + `]}`)
	oneLine := string(document)
	OK(t, document.Indent())
	migrated := stepsOf(t, messages...)
	for _, content := range []string{oneLine, string(document)} {
		steps, _ := readAt(t, Place{}, content)
		Equal(t, sourcetest.Outline(steps), sourcetest.Outline(migrated), "the steps")
		for i, s := range steps {
			Equal(t, s.Key, migrated[i].Key, "the key")
			Equal(t, s.Content["source"] == nil, true, "it commits to no line")
		}
	}
	steps, report := readAt(t, Place{}, string(document[:len(document)-20]))
	Equal(t, len(steps) == 0 && report.Unfinished > 1, true, "a chat that is cut off is left")
	_, report = readAt(t, Place{}, string(document)+"}")
	Has(t, strings.Join(report.Refused, ""), "not valid JSON")
}

func TestALaterPartGivesTheSameSteps(t *testing.T) {
	later := []string{user("v", 1, "again"), message("r", 2, replied), withCalls(succeeded)}
	whole := stepsOf(t, user("u", 1, "go"), message("q", 1, replied), strings.Join(later, "\n"))
	Equal(t, len(whole), 6, "the steps")
	Equal(t, fmt.Sprint(stepsOf(t, later...)), fmt.Sprint(whole[2:]), "the steps of the part")
}

func TestLinesThatAreNotUnderstood(t *testing.T) {
	steps, report := readAt(t, Place{}, strings.Join([]string{header("main"), `{"$pin":1}`, message("n", 1, `"type":"note"`), `{"a":1}`}, "\n"))
	Equal(t, sourcetest.Outline(steps), "other pin, other note, other unparsed_line error", "the steps")
	Equal(t, fmt.Sprint(report.Unknown, report.Unparsed), "map[note:1 pin:1] [4]", "the report")
	for _, other := range []string{`[{"sessionId":"s","projectHash":"h"}]`, `{"sessionId":"s"}`, `{"sessionId":1,"projectHash":"h"}`} {
		Equal(t, IsChat([]byte(other)), false, "whether "+other+" is a chat")
	}
}
