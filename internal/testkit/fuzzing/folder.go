package fuzzing

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// Scripts are seeds for [Arrange], for the forger's archive and its package. $0 is the first of the files.
var Scripts = []string{
	"",
	"write notes.txt|x\nwrite .DS_Store|x\nfolder empty",
	"copy $0|acme/more.JSONL",
	"move $0|.hidden/a\nlink $0|../.hidden/a",
	"delete $0\ndelete $1",
	"move acme|a/b/c/d/acme",
	"move acme|.real\nlink acme|.real",
	"move archive|wrap/archive",
	"move oscal|.o\nlink oscal|.o",
	"copy $0|x\xff/a",
	"write x\xff|a",
	"delete $6\nfolder $6",
	"delete $8\nlink $8|$9",
	"write ._report.html|x\nlink ~$a|b",
	"write " + strings.Repeat("a/", 20) + "b|x",
	"copy $0|beta/$0",
}

// Arrange writes files into a folder, and follows a script of lines such as "move a|b". Steps that fail are left out.
func Arrange(t *testing.T, files map[string][]byte, script string) string {
	dir := t.TempDir()
	root := Must(os.OpenRoot(dir))
	defer root.Close()
	write := func(name string, data []byte) {
		_ = root.MkdirAll(path.Dir(name), 0o700)
		_ = root.WriteFile(name, data, 0o600)
	}
	for name, data := range files {
		write(name, data)
	}
	names := slices.Sorted(maps.Keys(files))
	for line := range strings.Lines(script) {
		for i, name := range names {
			line = strings.ReplaceAll(line, fmt.Sprint("$", i), name)
		}
		verb, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		a, b, _ := strings.Cut(rest, "|")
		switch verb {
		case "write":
			write(a, []byte(b))
		case "copy":
			data, _ := root.ReadFile(a)
			write(b, data)
		case "move":
			_ = root.MkdirAll(path.Dir(b), 0o700)
			_ = root.Rename(a, b)
		case "link":
			_ = root.Symlink(b, a)
		case "folder":
			_ = root.MkdirAll(a, 0o700)
		case "delete":
			_ = root.RemoveAll(a)
		}
	}
	return dir
}

// ZipFolder zips a folder as it is, and returns what a person would find in it. A link is found as nil.
func ZipFolder(t *testing.T, dir string) (file string, found map[string][]byte) {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	found = map[string][]byte{}
	OK(t, filepath.Walk(dir, func(at string, info fs.FileInfo, err error) error {
		if err != nil || at == dir {
			return err
		}
		header := Must(zip.FileInfoHeader(info))
		header.Name = filepath.ToSlash(at[len(dir)+1:])
		header.Method = zip.Deflate
		switch {
		case info.IsDir():
			header.Name += "/"
		case info.Mode().IsRegular():
			found[header.Name] = Must(os.ReadFile(at))
		default:
			found[header.Name] = nil
		}
		_, err = Must(w.CreateHeader(header)).Write(found[header.Name])
		return err
	}))
	OK(t, w.Close())
	return Save(t, b.Bytes()), found
}

// Save returns the path of a new file.
func Save(t *testing.T, data []byte) string {
	file := filepath.Join(t.TempDir(), "evidence")
	OK(t, os.WriteFile(file, data, 0o600))
	return file
}
