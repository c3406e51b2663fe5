package importer

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/source/opencode"
	"github.com/deedlog/deedlog/internal/sys/ospath"
)

// A form is a way in which a history is stored.
type form byte

const (
	stream   form = iota // a file that is read from its start to its end
	database             // OpenCode's
	storage              // the folder of JSON files that OpenCode had before that
)

type file struct {
	path string
	size int64
	form form
	// named is set if the user named the file, and not a folder above it.
	named bool
	// subagents has the ids of those whose transcripts are among the files of the import.
	subagents map[string]bool
}

// expected reports whether the user would take the file for a transcript, and so
// must hear if it is none. What a file is goes by its content alone.
func (f file) expected() bool { return f.named || strings.Contains(filepath.Base(f.path), ".jsonl") }

func (im *importer) list(paths []string) (files []file, err error) {
	for _, name := range []string{"ledger.db", "ledger.db-wal", "ledger.db-shm", "ledger.db.lock", "keys"} {
		if info, err := os.Stat(filepath.Join(im.LedgerDir, name)); err == nil {
			im.own = append(im.own, info)
		}
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return nil, err
		case im.isOwn(info):
			im.fail("%s is part of the ledger itself", path)
		case info.IsDir():
			files = append(files, im.listFolder(path, nil)...)
		default:
			files = append(files, newFile(path, info, true))
		}
	}
	noteSubagents(files)
	return files, nil
}

func newFile(path string, info fs.FileInfo, named bool) file {
	f := file{path: path, size: info.Size(), named: named}
	// Other programs' databases are not even opened as such, unless the user names them.
	mayBeOpenCodes := named || strings.Contains(filepath.Base(path), "opencode")
	if mayBeOpenCodes && info.Mode().IsRegular() && isSQLite(path) {
		f.form = database
	}
	return f
}

const sqliteMagic = "SQLite format 3\x00"

func isSQLite(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, len(sqliteMagic))
	_, err = io.ReadFull(file, start)
	return err == nil && string(start) == sqliteMagic
}

// isOwn matters beyond tidiness: opening and closing one of SQLite's files would
// drop this process's locks on it.
func (im *importer) isOwn(info fs.FileInfo) bool {
	return slices.ContainsFunc(im.own, func(own fs.FileInfo) bool { return os.SameFile(own, info) })
}

// listFolder puts a folder's own files first, so that a session comes before its
// subagents. wanted is nil outside of a client's own folder.
func (im *importer) listFolder(dir string, wanted selection) (files []file) {
	dir, err := ospath.Clean(dir)
	if err != nil {
		im.fail("%v", err)
		return nil
	}
	if opencode.IsStorage(dir) {
		return []file{{path: dir, form: storage}}
	}
	if wanted == nil {
		wanted = historyIn(dir)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		im.fail("%v", err)
	}
	var below []file
	for _, entry := range entries {
		wantedBelow, isWanted := wanted.below(entry.Name())
		if !isWanted {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		switch {
		case err != nil:
			im.warn("%v", err)
		case im.isOwn(info):
		case info.IsDir() && entry.Name() == "tool-results":
			// Tools' output, which may quote a transcript and is not one.
		case info.IsDir() && entry.Type()&fs.ModeSymlink != 0:
			im.warn("%s is a link to a folder and was not followed; name it to import it", path)
		case info.IsDir():
			below = append(below, im.listFolder(path, wantedBelow)...)
		case info.Mode().IsRegular() && wantedBelow == nil:
			files = append(files, newFile(path, info, false))
		}
	}
	return append(files, below...)
}
