package verifycmd

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/cli/command"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestAWrongFileIsRefusedWithAHint(t *testing.T) {
	dir := t.TempDir()
	OK(t, os.CopyFS(dir, os.DirFS("../../../conformance/cases/recorded/capsule")))
	OK(t, os.WriteFile(filepath.Join(dir, "notes.txt"), []byte("some notes, and no evidence\n"), 0o600))
	OK(t, os.WriteFile(filepath.Join(dir, "empty.json"), []byte("{}"), 0o600))
	t.Chdir(dir)

	for args, ending := range map[string]string{
		"notes.txt":        "or a JSON object; give what `deedlog export`, `package`, `capsule` or `prove` wrote",
		"empty.json":       "is no archive, capsule or proof; give what `deedlog export`, `capsule` or `prove` wrote",
		"trust.json":       "is a trust file; give it with --trust",
		"disclosure.json":  "is a disclosure; give it as the disclosure, right after `match`",
		"consistency.json": "; give both with --checkpoint",

		"capsule.json --trust notes.txt":      "\n  Ask the ledger's operator for the output of `deedlog trust`",
		"capsule.json --checkpoint notes.txt": "\n  It should be the output of `deedlog checkpoint`, saved as UTF-8",
		"match notes.txt capsule.json":        "\n  It should be the output of `deedlog disclose`",
	} {
		var stderr strings.Builder
		program := Program()
		program.SetArgs(strings.Fields(args))
		program.SetErr(&stderr)
		Equal(t, command.Main(program), command.Usage, "the exit code for "+args)
		if !strings.HasSuffix(stderr.String(), ending+"\n") {
			t.Errorf("%s prints %q, which does not end with %q", args, stderr.String(), ending)
		}
	}
}
