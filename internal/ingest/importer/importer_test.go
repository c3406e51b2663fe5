package importer

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/scratch"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

type fixture struct {
	t      *testing.T
	dir    string
	ledger *deedlog.Ledger
	engine *ledger.Ledger // of the same ledger
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, dir: t.TempDir()}
	OK(t, deedlog.Init(t.Context(), f.dir, ""))
	f.ledger = Must(deedlog.Open(t.Context(), f.dir, deedlog.Options{}))
	f.engine = scratch.Engine(t, f.dir, "")
	t.Cleanup(func() { OK(t, f.ledger.Close()) })
	return f
}

func (f *fixture) paths(paths ...string) Summary {
	return Must(Import(f.t.Context(), f.local(), paths, Options{Backfill: Must(f.engine.Keyring.Vault()).Keep() == record.KeepAll}))
}

func (f *fixture) text(text string) Summary {
	path := filepath.Join(f.t.TempDir(), "session.jsonl")
	OK(f.t, os.WriteFile(path, []byte(text), 0o600))
	return f.paths(path)
}

func (f *fixture) steps() (steps []format.Step) {
	for e, err := range f.ledger.Events(f.t.Context(), "default", record.EventFilter{StepsOnly: true}) {
		OK(f.t, err)
		var step format.Step
		OK(f.t, format.Decode(e.Meta, &step))
		steps = append(steps, step)
	}
	return steps
}

// outline lists the steps as "kind name status".
func (f *fixture) outline() string {
	var list []string
	for _, s := range f.steps() {
		list = append(list, strings.Join(strings.Fields(s.Kind+" "+s.Name+" "+s.Status), " "))
	}
	return strings.Join(list, ", ")
}

// commitsTo reports whether the step at an index of run 1 commits to content.
func (f *fixture) commitsTo(index int, role, content string) bool {
	var salts []byte
	OK(f.t, f.ledger.QueryRowContext(f.t.Context(), `SELECT salts FROM deedlog_events WHERE seq = ?`, index+2).Scan(&salts))
	return slices.ContainsFunc(slices.Collect(slices.Chunk(salts, 32)), func(salt []byte) bool {
		return format.Commit(format.Hash(salt), []byte(content)) == f.steps()[index].Content[role]
	})
}

func (f *fixture) verifies() {
	path := filepath.Join(f.dir, "evidence")
	Must(f.ledger.Export(f.t.Context(), path, record.ExportOptions{}))
	r := Must(verify.Path(f.t.Context(), path, verify.Options{Trust: Must(f.ledger.Trust(f.t.Context()))}))
	Equal(f.t, r.Verdict, verify.Verified, "the verdict")
	Equal(f.t, r.Ranges["default"].PartialRuns, 0, "the unsealed runs")
}

func line(kind, uuid, members string) string {
	return fmt.Sprintf(`{"type":%q,"sessionId":"s","uuid":%q,%s}`+"\n", kind, uuid, members)
}

func user(uuid, content string) string {
	return line("user", uuid, `"message":{"content":`+content+`}`)
}

func reply(uuid, request string, tokens int, block string) string {
	return line("assistant", uuid, fmt.Sprintf(`"requestId":%q,"message":{"id":"m","model":"model","content":[%s],"usage":{"output_tokens":%d}}`, request, block, tokens))
}

const (
	thinking = `{"type":"thinking","thinking":"hm"}`
	call     = `{"type":"tool_use","id":"t1","name":"Bash","input":{ "command":"cat \u0061.txt"}}`
	result   = `[{"type":"tool_result","tool_use_id":"t1","is_error":true,"content":"Exit code 2\nno file"}]`
)

var session = user("1", `"read a.txt"`) + reply("2", "r1", 3, thinking) + reply("3", "r1", 90, call) + user("4", result)

func TestRealTranscripts(t *testing.T) {
	f, folder := newFixture(t), Shared(t, "agents/claude-transcripts")
	sum := f.paths(folder)
	Equal(t, [3]int{sum.Kinds["tool_call"], sum.Kinds["tool_result"], sum.Kinds["prompt"]}, [3]int{29, 29, 12}, "calls, results and prompts")
	Equal(t, [5]int{sum.Files, sum.Sessions, sum.Sealed, sum.Kinds["llm_call"], sum.Unparsed}, [5]int{10, 7, 7, 40, 0}, "files, sessions, runs, model calls and unparsed lines")
	Equal(t, f.paths(folder).Steps, 0, "the steps of a second import")
	OK(t, f.ledger.RotateKey(t.Context()))
	Equal(t, f.paths(folder).Steps, 0, "the steps after a rotation")
	f.verifies()

	// No text that a person or a tool wrote is in the ledger's folder or the archive.
	var texts [][]byte
	for _, name := range Must(filepath.Glob(filepath.Join(folder, "*.jsonl"))) {
		for raw := range bytes.Lines(Must(os.ReadFile(name))) {
			var l struct {
				Message struct {
					Content string `json:"content"`
				} `json:"message"`
			}
			if format.DecodeMeta(raw, &l) == nil && len(l.Message.Content) >= 16 {
				texts = append(texts, []byte(l.Message.Content[:16]))
			}
		}
	}
	Equal(t, len(texts) >= 12, true, "enough texts to look for")
	OK(t, filepath.WalkDir(f.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(path, "-shm") {
			stored := Must(os.ReadFile(path))
			Equal(t, slices.ContainsFunc(texts, func(text []byte) bool { return bytes.Contains(stored, text) }), false, "content in "+path)
		}
		return err
	}))
}

func TestStepsAndTheBytesTheyCommitTo(t *testing.T) {
	utf16 := Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(session))
	for _, saved := range []string{session, "\ufeff" + session, strings.ReplaceAll(session, "\n", "\r\n\r\n"), strings.TrimSpace(session), utf16} {
		f := newFixture(t)
		f.text(saved)
		Equal(t, f.outline(), "prompt, llm_call model, tool_call Bash, tool_result Bash error", "the steps")
		lines := strings.Split(session, "\n")
		for _, c := range []struct {
			index         int
			role, content string
		}{
			{0, "input", `"read a.txt"`}, {0, "source", lines[0]},
			{1, "output", "[" + thinking + "]\n[" + call + "]"}, {1, "source", lines[1] + "\n" + lines[2]},
			{2, "input", `{ "command":"cat \u0061.txt"}`}, {2, "command", "cat a.txt"}, {2, "source", lines[2]},
			{3, "output", `"Exit code 2\nno file"`},
		} {
			Equal(t, f.commitsTo(c.index, c.role, c.content), true, fmt.Sprint("the commitment ", c))
		}
		steps := f.steps()
		Equal(t, fmt.Sprint(steps[1].Attrs, steps[2].Attrs, steps[3].Attrs),
			`{"output_tokens":90,"request_id":"r1","response_id":"m","source_id":"2"} `+
				`{"paths":["a.txt"],"program":"cat","shape":{"commands":[{"paths":["a.txt"],"program":"cat"}]},"source_id":"3"} {"exit_code":2,"source_id":"4"}`, "the attrs")
		Equal(t, f.text(session).Steps, 0, "the steps that the clean file adds")
	}
}

func TestALiveFileCutAtAnyByte(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for n := 3; n <= len(session); n++ {
		sum := f.text(session[:n])
		Equal(t, sum.Unparsed+len(sum.Failures), 0, "the complaints about "+session[:n])
	}
	Equal(t, f.outline(), "prompt, llm_call model, other llm_call_continued, tool_call Bash, tool_result Bash error", "the steps")
	f.verifies()
}

// What each line becomes is tested with its reader. Here the ledger must take the awkward ones, once.
func TestAwkwardLinesAreRecordedOnce(t *testing.T) {
	t.Parallel()
	huge := strings.Repeat("x", 17<<20)
	for _, c := range []struct{ file, want string }{
		{session + session, "prompt, llm_call model, tool_call Bash, tool_result Bash error"},
		{user("1", `"a"`) + strings.Replace(user("1", `"a"`), `"s"`, `"fork"`, 1), "prompt, prompt"},
		{
			"{broken\n" + user("1", `"cut \ud83d"`) + user("2", "\"\xff\"") + user("3", `"`+huge+`"`) + user("", `"yes"`) + user("", `"yes"`),
			"other unparsed_line error, prompt, prompt, prompt, prompt, prompt",
		},
		{
			header("") + "{broken\n" + typed("yes") + typed(huge) + typed("yes"),
			"other session_meta, other unparsed_line error, prompt, prompt, prompt",
		},
	} {
		f := newFixture(t)
		sum := f.text(c.file)
		Equal(t, f.outline(), c.want, fmt.Sprintf("the steps of %.300s", c.file))
		Equal(t, sum.Unparsed, strings.Count(c.want, "unparsed"), "the unparsed lines")
		Equal(t, f.text(c.file).Steps, 0, "the steps of a second import")
		f.verifies()
	}
}

func TestOtherFormsAreRefusedWithTheCause(t *testing.T) {
	f := newFixture(t)
	for text, want := range map[string]string{
		strings.ReplaceAll(session, "\n", "\r"): "end in CR alone",
		"[\n" + user("1", `"a"`)[:20] + "\n]\n": "one JSON document",
		"\x1f\x8b\x08\x00":                      "compressed",
		"building\n{\"type\":\"progress\"}\n":   "not a history of Claude Code",
		`{"hook_event_name":"Stop"}`:            "hook payloads",
	} {
		failures := strings.Join(f.text(text).Failures, "")
		Equal(t, strings.Contains(failures, want), true, failures)
	}
	Equal(t, f.outline(), "", "the steps")
}

func TestBadNamesAreCleanedAndMarked(t *testing.T) {
	f := newFixture(t)
	long := strings.Repeat(`é\u0001`, 100_000)
	named := func(session string) string {
		return fmt.Sprintf(`{"type":"assistant","uuid":"1","sessionId":"%s","cwd":"%s","message":{"content":[`+
			`{"type":"tool_use","id":"a\u0000b","name":"cut \ud83d","input":{}},{"type":"tool_use","name":"Read","input":{"file_path":"%[2]s"}},`+
			`{"type":"tool_use","name":"mcp__api__get","input":{"path":"/users?key=secret"}}]}}`+"\n", session, long)
	}
	Equal(t, f.text(named(long+"a")+named(long+"b")).Sessions, 2, "the sessions")
	steps := f.steps()
	Equal(t, bytes.Contains(steps[1].Attrs, []byte(`"cleaned":["call_id","cwd","name","session"]`)), true, "the mark")
	Equal(t, bytes.Contains(steps[2].Attrs, []byte(`"cleaned":["cwd","paths","session"]`)), true, "the mark on a path")
	Equal(t, bytes.Contains(steps[3].Attrs, []byte("secret")), false, "another tool's path is stored")
	f.verifies()
}

func TestALongSessionSpansCommits(t *testing.T) {
	f := newFixture(t)
	var transcript strings.Builder
	for i := range 700 {
		id := func(s string) string { return fmt.Sprint(s, i) }
		transcript.WriteString(reply(id("a"), id("r"), 1, thinking) + reply(id("b"), id("r"), 2, call) + user(id("c"), result))
	}
	sum := f.text(transcript.String())
	Equal(t, [3]int{sum.Steps, sum.Kinds["llm_call"], sum.Sealed}, [3]int{2100, 700, 1}, "steps, model calls and runs")
	f.verifies()
}

func TestAnInterruptedImportIsSealedByTheNext(t *testing.T) {
	f := newFixture(t)
	_, _, err := f.ledger.Record(t.Context(), "default", record.RunOptions{Session: "s", Source: "claude-transcript"}, record.Step{Kind: record.Prompt, Key: "1/"})
	OK(t, err)
	sum := f.text(user("1", `"a"`))
	Equal(t, [2]int{sum.Steps, sum.Sealed}, [2]int{0, 1}, "steps and sealed runs")
}
