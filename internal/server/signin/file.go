package signin

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// A File is the operator's file of sign-in settings. It is read whenever it is needed, so a change takes no restart.
type File struct {
	path  string
	table string // which has the settings, or "" if the whole file has

	mu       sync.Mutex
	text     []byte // as last read, even if it could not be used
	settings *settings
}

// Open reads a file and checks it. It asks no provider.
func Open(path string) (*File, error) { return OpenTable(path, "") }

// OpenTable is [Open] for a file that has these settings in one table, beside others.
func OpenTable(path, table string) (*File, error) {
	f := &File{path: path, table: table}
	var err error
	f.text, err = readSmall(path)
	if err == nil {
		f.settings, err = parseSettings(f.text, table, filepath.Dir(path))
	}
	if err != nil {
		return nil, fmt.Errorf("the sign-in settings in %s cannot be used: %w", path, err)
	}
	return f, nil
}

// current keeps the last good settings while the file cannot be used, and says so once for each state of it.
func (f *File) current(log *slog.Logger) *settings {
	f.mu.Lock()
	defer f.mu.Unlock()
	text, err := readSmall(f.path)
	if bytes.Equal(text, f.text) {
		return f.settings
	}
	f.text = text
	var changed *settings
	if err == nil {
		changed, err = parseSettings(text, f.table, filepath.Dir(f.path))
	}
	if err != nil {
		log.Error("the sign-in file has changed and cannot be used, so its last settings hold", "file", f.path, "error", err)
		return f.settings
	}
	log.Info("the sign-in file has changed", "file", f.path)
	f.settings = changed
	return changed
}

// readSmall returns a file's text in UTF-8.
func readSmall(path string) ([]byte, error) {
	const maxBytes = 1 << 20
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it must be a regular file, since it is read more than once")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxBytes {
		return nil, errors.New("it is over the limit of 1 MiB")
	}
	return usertext.Decode(text), nil
}
