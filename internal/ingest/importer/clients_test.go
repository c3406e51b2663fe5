package importer

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
)

const (
	copilotSeed = `{"type":"session.start","id":"1","timestamp":"2026-06-02T10:00:00Z","data":{"sessionId":"s","copilotVersion":"1.0.5","startTime":"2026-06-02T10:00:00Z","context":{"cwd":"/w"}}}
{"type":"user.message","id":"2","timestamp":"2026-06-02T10:00:01Z","data":{"content":"tidy up"}}
{"type":"assistant.turn_start","id":"3","data":{}}
{"type":"session.usage_record","id":"4","data":{"usage":{"model":"m","apiCallId":"r","inputTokens":3,"cost":0.0}}}
{"type":"assistant.message","id":"5","data":{"apiCallId":"r","toolRequests":[{"toolCallId":"c","name":"bash","arguments":{"command":"rm a && ls"}}]}}
{"type":"permission.completed","id":"6","data":{"toolCallId":"c","result":{"kind":"approved"},"decisionSource":"human_response"}}
{"type":"tool.execution_complete","id":"7","data":{"toolCallId":"c","success":true,"result":{"content":"<command started in background with shellId: 1>"}}}
{"type":"subagent.started","id":"8","agentId":"g","data":{"toolCallId":"t","agentName":"explore"}}
{"type":"tool.execution_start","id":"9","agentId":"g","data":{"toolCallId":"d","toolName":"view","arguments":{"path":"/w/a"}}}
{"type":"system.notification","id":"10","data":{"kind":{"shellId":"1","exitCode":1}}}
`
	geminiSeed = `{"sessionId":"s","projectHash":"h","startTime":"2026-06-02T10:00:00Z","kind":"main"}
{"id":"1","timestamp":"2026-06-02T10:00:01Z","type":"user","content":[{"text":"tidy up"}]}
{"id":"2","timestamp":"2026-06-02T10:00:02Z","type":"gemini","content":"","model":"m","tokens":{"input":3}}
{"id":"2","timestamp":"2026-06-02T10:00:02Z","type":"gemini","content":"","model":"m","tokens":{"input":3},"toolCalls":[{"id":"run_shell_command__c","name":"run_shell_command","args":{"command":"rm a && ls"},"status":"success","timestamp":"2026-06-02T10:00:03Z","result":[{"functionResponse":{"response":{"output":"Output: \nExit Code: 1"}}}]}]}
{"$rewindTo":"1"}
{"$set":{"messages":[{"id":"3","type":"user","content":"<state_snapshot>"}]}}
`
	formerGeminiSeed = `{
  "sessionId": "s",
  "projectHash": "h",
  "messages": [
    {"id": "1", "type": "user", "content": "tidy up"},
    {"id": "2", "type": "gemini", "content": "a", "toolCalls": [{"id": "run_shell_command__c", "name": "run_shell_command", "status": "error"}]}
  ]
}`
	cursorSeed = `{"role":"user","message":{"content":[{"type":"text","text":"<timestamp>Monday, Nov 23, 2026, 8:51 PM (UTC+8)</timestamp><user_query>tidy up</user_query>"}]}}
{"role":"assistant","message":{"content":[{"type":"tool_use","name":"Shell","input":{"command":"rm a && ls"}}]}}
{"type":"turn_ended","status":"error"}
`
)

func linesOf(text string) []string { return slices.Collect(strings.Lines(text)) }

func TestEditsOfFurtherClients(t *testing.T) {
	copilot, gemini := linesOf(copilotSeed), linesOf(geminiSeed)
	const rewound = `{"type":"session.info","id":"11","data":{"infoType":"rewind"}}` + "\n"
	rewritten := swap(strings.Join(copilot[:7], ""), "0.0}", "0}")
	cases := map[string]folderStates{
		"Copilot, rewound":          {[]files{one(copilotSeed), one(rewritten, rewound)}, ""},
		"Copilot, rewound further":  {[]files{one(copilotSeed), one(rewritten, rewound), one(copilot[0], swap(rewound, "11", "12"))}, ""},
		"Copilot, cut":              {[]files{one(copilotSeed), one(copilot[:9]...)}, "removed other, removed tool_result"},
		"Copilot, with no subagent": {[]files{one(copilotSeed), one(rewritten, copilot[9])}, "removed subagent, removed tool_call"},
		"Copilot, cut and rewound":  {[]files{one(copilotSeed), one(swap(rewritten, copilot[1], ""), rewound)}, "removed prompt"},
		"Copilot, changed":          {[]files{one(copilotSeed), one(swap(copilotSeed, "rm a", "ls a"))}, "changed other, changed tool_call"},
		"Gemini, changed":           {[]files{one(geminiSeed), one(swap(geminiSeed, "rm a", "ls a"))}, "changed tool_call, changed tool_result"},
		"Gemini, with no call":      {[]files{one(geminiSeed), one(swap(geminiSeed, gemini[3], ""))}, "removed tool_call, removed tool_result"},
		"Gemini, resumed":           {[]files{one(geminiSeed), one(gemini[0]), one(geminiSeed, gemini[0])}, ""},
		"Gemini, migrated":          {[]files{{"a.json": formerGeminiSeed}, {"a.json": formerGeminiSeed, "a.jsonl": geminiSeed}}, ""},
		"Cursor, written anew":      {[]files{one(cursorSeed), one(linesOf(cursorSeed)[:2]...)}, ""},
	}
	for name, seed := range map[string]string{"Copilot": copilotSeed, "Gemini": geminiSeed, "Cursor": cursorSeed} {
		var growing folderStates
		for end := strings.Index(seed, "\n"); end < len(seed); end += 70 {
			growing.states = append(growing.states, files{name + ".jsonl": seed[:end]})
		}
		cases[name+", growing"] = growing
	}
	f := newFixture(t)
	for name, states := range cases {
		f.play(f.local(), name, states)
	}
	f.verifies()
}

func TestWhatResemblesAFurtherClientsHistory(t *testing.T) {
	f := newFixture(t)
	for content, want := range map[string]string{
		swap(copilotSeed, "\n", "\r"):                     "lines that end in CR alone",
		swap(cursorSeed, "\n", "\r"):                      "lines that end in CR alone",
		`{"type":"abort","id":"2","parentId":"1"}` + "\n": "events of Copilot CLI without the first",
		linesOf(geminiSeed)[5]:                            "a chat of Gemini CLI whose first line",
		`{"type":"text","sessionID":"ses_a"}` + "\n":      "the output of `opencode run`",
	} {
		sum := f.text(content)
		Has(t, strings.Join(sum.Failures, ""), want)
		Equal(t, sum.Steps, 0, "the steps")
	}
}

func writeTree(t *testing.T, content files) (dir string) {
	dir = t.TempDir()
	for name, text := range content {
		path := filepath.Join(dir, name)
		OK(t, os.MkdirAll(filepath.Dir(path), 0o700))
		OK(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func execIn(t *testing.T, path, statements string) {
	db := Must(sql.Open("sqlite", path))
	Must(db.ExecContext(t.Context(), statements))
	OK(t, db.Close())
}

// openCodeSeed has two calls, of which the first is still running.
const openCodeSeed = `PRAGMA journal_mode = WAL;
	CREATE TABLE session (id, parent_id, directory, version, time_created);
	CREATE TABLE message (id, session_id, data);
	CREATE TABLE part (id, message_id, time_created, data);
	INSERT INTO session VALUES ('ses_a', NULL, '/w', '1.2.3', 1780394400000);
	INSERT INTO message VALUES ('1', 'ses_a', '{"role":"user"}'), ('2', 'ses_a', '{"role":"assistant"}');
	INSERT INTO part VALUES ('a', '1', 0, '{"type":"text","text":"tidy up"}'),
		('b', '2', 0, '{"type":"tool","tool":"bash","callID":"b","state":{"status":"running","input":{"command":"make"}}}'),
		('c', '2', 0, '{"type":"tool","tool":"bash","callID":"c","state":{"status":"completed","input":{"command":"rm a"},"time":{}}}')`

func TestADatabaseThatChanges(t *testing.T) {
	f, path := newFixture(t), filepath.Join(t.TempDir(), "history")
	for _, change := range []struct{ statements, want string }{
		{openCodeSeed, "5 "},
		{`UPDATE part SET data = replace(data, 'running', 'error')`, "1 "},
		{`UPDATE part SET data = json_set(data, '$.state.time.compacted', 1); UPDATE message SET data = json_set(data, '$.summary', 1)`, "0 "},
		{`DELETE FROM part WHERE id = 'b'`, "0 "},
		{`UPDATE part SET data = replace(data, 'rm a', 'ls a')`, "1 changed tool_result"},
	} {
		execIn(t, path, change.statements)
		Equal(t, fmt.Sprint(f.paths(path).Steps, " ", f.edits(0)), change.want, "the new steps and the edits after "+change.statements)
	}
	f.verifies()

	execIn(t, path, `DROP TABLE part`)
	Has(t, strings.Join(f.paths(path).Failures, ""), "it is an SQLite database without OpenCode's tables")
}

func TestOnlyTheHistoryInAClientsFolderIsRead(t *testing.T) {
	lookalike := user("1", `"written by an agent"`)
	home := writeTree(t, files{
		".copilot/session-state/s/events.jsonl":          copilotSeed,
		".copilot/session-state/s/files/a.jsonl":         lookalike,
		".copilot/pkg/a.jsonl":                           "{}",
		"moved/config.json":                              "{}",
		"moved/session-state/t.jsonl":                    swap(copilotSeed, `"s"`, `"t"`),
		"moved/logs/a.jsonl":                             lookalike,
		".gemini/tmp/p/chats/session-a.jsonl":            geminiSeed,
		".gemini/tmp/p/chats/s/g.jsonl":                  swap(swap(geminiSeed, `"s"`, `"g"`), "main", "subagent"),
		".gemini/tmp/p/logs/a.jsonl":                     lookalike,
		".gemini/oauth_creds.json":                       geminiSeed,
		".cursor/projects/p/agent-transcripts/s/s.jsonl": cursorSeed,
		".cursor/projects/p/terminals/a.jsonl":           lookalike,
		".cursor/worktrees/p/agent-transcripts/a.jsonl":  lookalike,
		"opencode/log/a.jsonl":                           lookalike,
		"opencode/auth.json":                             lookalike,
		"opencode/storage/session_diff/a.json":           "[]",
		"opencode/storage/session/p/ses_b.json":          "{}",
		"opencode/storage/message/ses_b/1.json":          `{"role":"user"}`,
		"opencode/storage/part/1/a.json":                 `{"type":"text","text":"tidy up"}`,
	})
	execIn(t, filepath.Join(home, "opencode", "opencode.db"), openCodeSeed)
	f := newFixture(t)
	sum := f.paths(home)
	Equal(t, fmt.Sprint(sum.Files, sum.Sessions, sum.Kinds["prompt"], sum.Skipped, sum.Failures), "7 6 6 0 []", "files, sessions, prompts and the rest")
	Equal(t, about(home, sum), "", "the warnings about files")
}

func TestATagMakesNoSecondImportDiffer(t *testing.T) {
	f, dir := newFixture(t), writeTree(t, files{"a.jsonl": copilotSeed, "b.jsonl": geminiSeed})
	Must(Import(t.Context(), f.local(), []string{dir}, Options{Tagger: source.Tagger("a key")}))
	var tagged []string
	for _, s := range f.steps() {
		if format.Attr[string](s.AllAttrs(), source.InputTag) != "" {
			tagged = append(tagged, s.Kind+" "+s.Name)
		}
	}
	Equal(t, strings.Join(tagged, ", "), "tool_call bash, tool_call view, tool_call run_shell_command", "the steps with a tag")
	for _, key := range []source.Tagger{nil, source.Tagger("another")} {
		Equal(t, Must(Import(t.Context(), f.local(), []string{dir}, Options{Tagger: key})).Steps, 0, "the new steps")
	}
}
