package importer

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

func write(t *testing.T, path, text string) {
	OK(t, os.MkdirAll(filepath.Dir(path), 0o700))
	OK(t, os.WriteFile(path, []byte(text), 0o600))
}

func TestASavedOutputIsCommittedTo(t *testing.T) {
	f, folder := newFixture(t), Shared(t, "cases/claude-persisted-output/input")
	f.paths(folder)
	whole := Must(os.ReadFile(filepath.Join(folder, "s/tool-results/t2.txt")))
	Equal(t, f.commitsTo(6, "output", string(whole)), true, "whether the result commits to the file")
	var outputs []string
	for s, err := range Originals([]string{folder}, Options{}) {
		OK(t, err)
		if s.Kind == record.ToolResult && s.CallID == "t2" {
			outputs = append(outputs, string(s.Content["output"][:5]))
		}
	}
	Equal(t, strings.Join(outputs, " "), `row 1 "<per`, "the outputs that a disclosure may use")
}

func TestOnlyTheSessionsOwnOutputsAreRead(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "project")
	write(t, filepath.Join(top, "tool-results/out.txt"), "outside")
	write(t, filepath.Join(dir, "a/tool-results/own.txt"), "own")
	write(t, filepath.Join(dir, "b/other.txt"), "")
	if os.Symlink(filepath.Join(top, "tool-results/out.txt"), filepath.Join(dir, "a/tool-results/link.txt")) != nil {
		t.Skip("links cannot be made here")
	}
	OK(t, os.Symlink(filepath.Join(top, "tool-results"), filepath.Join(dir, "b/tool-results")))
	OK(t, os.Symlink(top, filepath.Join(dir, "c")))
	for _, c := range []struct{ transcript, session, saved, want string }{
		{"a.jsonl", "s", "/another/host/own.txt", "own"},
		{"renamed.jsonl", "a", `C:\\x\\own.txt`, "own"},
		{"a/subagents/agent-1.jsonl", "s", "own.txt", "own"},
		{"a/subagents/workflows/w/agent-1.jsonl", "s", "own.txt", "own"},
		{"a.jsonl", "s", "gone.txt", "cut"},
		{"a.jsonl", "s", "link.txt", "cut"},
		{"a.jsonl", "s", "../../../tool-results/out.txt", "cut"},
		{"a.jsonl", "..", "out.txt", "cut"},
		{"b.jsonl", "s", "out.txt", "cut"},
		{"c.jsonl", "s", "out.txt", "cut"},
	} {
		path := filepath.Join(dir, c.transcript)
		text := user("1", `[{"type":"tool_result","content":"<persisted-output>\nFull output saved to: `+c.saved+`\n"}]`)
		write(t, path, swap(text, `"s"`, `"`+c.session+`"`))
		var got string
		Must(read(t.Context(), file{path: path}, io.Discard, func(s source.Step) error {
			got = string(s.Content["output"])
			if s.Attrs["cut"] == true {
				got = "cut"
			}
			return nil
		}))
		Equal(t, got, c.want, fmt.Sprint("the output of ", c))
	}
}

func TestProgressLinesAndTheSubagentsOwnFile(t *testing.T) {
	own := swap(reply("9", "r9", 5, swap(call, "t1", "t2")), `"type":"assistant"`, `"type":"assistant","isSidechain":true,"agentId":"g"`)
	parent := user("1", `"go"`) + line("progress", "2", `"data":{"agentId":"g","message":`+strings.TrimSpace(own)+`}`) + user("3", `"stop"`)
	both := files{"a.jsonl": parent, "agent-g.jsonl": own}

	f := newFixture(t)
	Equal(t, f.folder(f.local(), both).Kinds["tool_call"], 1, "the calls of both files")

	f = newFixture(t)
	Equal(t, f.folder(f.local(), one(parent)).Kinds["tool_call"], 1, "the calls of the parent alone")
	for _, content := range []files{both, {"agent-g.jsonl": own}, one(parent)} {
		Equal(t, len(f.folder(f.local(), content).Edited), 0, "the edited files")
	}
}
