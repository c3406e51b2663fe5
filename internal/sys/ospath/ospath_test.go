package ospath

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestAPathNamesTheSameFileAsForTheSystem(t *testing.T) {
	root := Must(filepath.EvalSymlinks(t.TempDir()))
	OK(t, os.MkdirAll(root+"/far/away", 0o700))
	OK(t, os.Symlink("far/away", root+"/link"))
	t.Chdir(root)
	for path, want := range map[string]string{
		"link/../out":            root + "/far/out",
		"link/../../out/":        root + "/out",
		root + "/link/../a/./b":  root + "/far/a/b",
		"far/../link/..":         root + "/far",
		"./link//out":            "link/out",
		"dots../..in/..a..name/": "dots../..in/..a..name",
	} {
		Equal(t, Must(Clean(path)), want, path)
	}
	_, err := Clean("missing/../out")
	Refused(t, err, `cannot be followed up to its ".."`)

	t.Chdir(root + "/link") // which $PWD then names
	Equal(t, Must(Abs("../out")), root+"/far/out", "a path from a linked working folder")
}
