package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestAPathThroughALinkIsWhereTheSystemSays(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.Feed(`{"actor":"ana","actor_kind":"user","action":"a"}`).OK("append")
	root := t.TempDir()
	OK(t, os.MkdirAll(root+"/far/away", 0o700))
	OK(t, os.Symlink("far/away", root+"/link"))
	for name, command := range map[string]string{
		"export":      "export PATH",
		"export.zip":  "export PATH",
		"backup":      "backup PATH",
		"tiles":       "publish PATH",
		"report.html": "report PATH",
		"tables":      "report - --csv PATH",
		"oscal":       "oscal PATH --framework soc2",
		"package.zip": "package PATH --period 2020 --framework soc2",
		"ledger":      "init --dir PATH",
	} {
		args := strings.Fields(command)
		for i := range args {
			args[i] = strings.ReplaceAll(args[i], "PATH", root+"/link/../"+name)
		}
		h.OK(args...)
		Must(os.Stat(filepath.Join(root, "far", name)))
	}
	Equal(t, len(Must(os.ReadDir(root))), 2, "the entries beside the link")
	h.OK("check", "--dir", root+"/link/../ledger")
	h.Says(1, "cannot be followed", "export", root+"/missing/../out")
}
