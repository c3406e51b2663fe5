package importer

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

type file struct {
	path string
	size int64
	// named is set if the user named the file, and not a folder above it.
	named bool
}

// expected reports whether the user would take the file for a transcript, and so
// must hear if it is none. What a file is goes by its content alone.
func (f file) expected() bool { return f.named || strings.Contains(filepath.Base(f.path), ".jsonl") }

func (im *importer) list(paths []string) (files []file, err error) {
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%w\nNothing was imported. Claude Code keeps its transcripts in ~/.claude/projects", err)
		case info.IsDir():
			files = append(files, im.listFolder(path)...)
		default:
			files = append(files, file{path, info.Size(), true})
		}
	}
	return files, nil
}

// listFolder puts a folder's own files first, so that a session comes before its
// subagents.
func (im *importer) listFolder(dir string) (files []file) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		im.fail("%v", err)
	}
	var below []file
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		switch {
		case err != nil:
			im.warn("%v", err)
		case info.IsDir() && entry.Name() == "tool-results":
			// Tools' output, which may quote a transcript and is not one.
		case info.IsDir() && entry.Type()&fs.ModeSymlink != 0:
			im.warn("%s is a link to a folder and was not followed; name it to import it", path)
		case info.IsDir():
			below = append(below, im.listFolder(path)...)
		case info.Mode().IsRegular():
			files = append(files, file{path: path, size: info.Size()})
		}
	}
	return append(files, below...)
}
