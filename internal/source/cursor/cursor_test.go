package cursor

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/sourcetest"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func user(words string) string {
	return fmt.Sprintf(`{"role":"user","message":{"content":[{"type":"text","text":%q}]}}`, words)
}

func asks(tool, input string) string {
	return fmt.Sprintf(`{"role":"assistant","message":{"content":[{"type":"text","text":"a"},{"type":"tool_use","name":%q,"input":%s}]}}`, tool, input)
}

func stepsAt(t *testing.T, place Place, lines ...string) []source.Step {
	t.Helper()
	Equal(t, IsFirstLine([]byte(lines[0])), true, "it is known as a transcript")
	newReader := func(emit func(source.Step) error) source.FileReader { return NewReader(emit, place) }
	steps, report, err := sourcetest.Read(newReader, strings.Join(lines, "\n"))
	OK(t, err)
	Equal(t, len(report.Unparsed)+len(report.Unknown), 0, "the lines that were not understood")
	Equal(t, len(sourcetest.Recorded(steps)), len(steps), "the number of keys")
	return steps
}

const ended = `{"type":"turn_ended","status":"success"}`

func TestATurn(t *testing.T) {
	steps := stepsAt(t, Place{Session: "s", Project: "/w"},
		user("<timestamp>Saturday, Oct 24, 2026, 4:24 PM (UTC+8)</timestamp>\n<user_query>tidy up</user_query>"),
		asks("Shell", `{"command":"rm a","working_directory":"/w/d"}`), asks("StrReplace", `{"path":"/w/b"}`),
		asks("ApplyPatch", `"*** Begin Patch\n*** Add File: c\n+x\n*** End Patch"`), `{"type":"turn_ended","status":"aborted"}`)
	Equal(t, sourcetest.Outline(steps, "paths"), "prompt, llm_call, tool_call Shell paths=[a], llm_call, tool_call StrReplace paths=[/w/b], "+
		"llm_call, tool_call ApplyPatch paths=[c], other turn_aborted", "the steps")
	call := steps[2]
	Equal(t, fmt.Sprintln(call.Session, call.Attrs["cwd"], call.Time.Format(time.RFC3339), call.Attrs["time_of_prompt"]),
		"s /w/d 2026-10-24T08:24:00Z true\n", "the call")
}

func TestKeysOutliveARewrite(t *testing.T) {
	list := asks("Shell", `{"command":"ls","description":"d"}`)
	before := stepsAt(t, Place{}, user("a"), list, ended, user("b"), list, list, ended)
	after := stepsAt(t, Place{}, user("b"), asks("Shell", `{"description": "d", "command": "ls"}`), list, user("c"), list)
	Equal(t, sourcetest.Outline(sourcetest.Recorded(append(before, after...))[len(before):]), "prompt, llm_call, tool_call Shell", "what is new")
}

func TestWhoWroteAMessage(t *testing.T) {
	steps := stepsAt(t, Place{}, user("<system_reminder>a</system_reminder><user_query>b</user_query>"), user("<user_info>a</user_info>"),
		user("<user_query>Briefly inform the user about the task result.</user_query>"))
	Equal(t, sourcetest.Outline(steps), "prompt, other client_input, other client_input", "the steps")
	Equal(t, sourcetest.Outline(stepsAt(t, Place{Agent: "g"}, user("look"))), "other subagent_prompt", "a subagent's")
}

func TestTimes(t *testing.T) {
	for tag, want := range map[string]string{
		"Monday, Nov 23, 2026, 8:51 PM (UTC-3:30)": "2026-11-24T00:21:00Z",
		"Monday, November 23, 2026, 8:51 AM (UTC)": "2026-11-23T08:51:00Z",
		"Monday, Nov 23, 2026, 8:51 PM":            "0001-01-01T00:00:00Z",
		"Monday, Nov 23, 2026, 8:51 PM (UTC+x)":    "0001-01-01T00:00:00Z",
	} {
		Equal(t, timeIn("<timestamp>"+tag+"</timestamp>").Format(time.RFC3339), want, tag)
	}
	typed := "<user_query><timestamp>Monday, Nov 23, 2026, 8:51 PM (UTC)</timestamp></user_query>"
	Equal(t, timeIn(typed).IsZero(), true, "a time that a person typed is none")
}

func TestPlaces(t *testing.T) {
	project := t.TempDir()
	OK(t, os.WriteFile(filepath.Join(project, ".workspace-trusted"), []byte(`{"workspacePath":"/w"}`), 0o600))
	for path, want := range map[string]Place{
		"agent-transcripts/s/s.jsonl":           {Session: "s", Project: "/w"},
		"agent-transcripts/s.jsonl.zst":         {Session: "s", Project: "/w"},
		"agent-transcripts/s/subagents/g.jsonl": {Session: "s", Agent: "g", Project: "/w"},
		"agent-transcripts/s/subagents/s.jsonl": {Session: "s", Project: "/w"},
		"elsewhere/s.jsonl":                     {Session: "s"},
	} {
		Equal(t, PlaceOf(filepath.Join(project, path)), want, path)
	}
}
