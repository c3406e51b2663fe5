package hookconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/aymanbagabas/go-udiff"

	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

const maxSettings = 16 << 20

// Readers says who must be able to read a file once it is saved.
type Readers int

const (
	// AsBefore keeps a file's mode, and leaves that of a new one to the umask.
	AsBefore Readers = iota
	// Everyone is for managed settings: a client that cannot read them runs no hook.
	Everyone
	// OnlyOwner is for a file with a token in it.
	OnlyOwner
)

// stored is a file as it was read.
type stored struct {
	Path   string
	info   fs.FileInfo // nil if there is no file yet
	before []byte      // in UTF-8
	// recoded is set if the file has a byte order mark, or is in UTF-16.
	recoded bool
}

func readStored(path string) (stored, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return stored{Path: path}, nil
	}
	if err != nil {
		return stored{}, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxSettings {
		return stored{}, fmt.Errorf("%s is not a file of at most 16 MiB, so it holds no settings", path)
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return stored{}, err
	}
	text := usertext.Decode(raw)
	return stored{Path: path, info: info, before: text, recoded: !bytes.Equal(raw, text)}, nil
}

// An Edit is the new text of a settings file, which is not saved yet.
type Edit struct {
	stored
	after   []byte
	Readers Readers
	// removes is set if the file is to go.
	removes bool
}

// Changes reports whether saving would change anything.
func (e Edit) Changes() bool {
	if e.removes {
		return e.info != nil
	}
	exposed := e.Readers == OnlyOwner && e.info != nil && e.info.Mode().Perm()&0o077 != 0
	return !bytes.Equal(e.before, e.after) || e.recoded || exposed
}

// Diff shows the change of the text. It may show secrets that the file holds.
func (e Edit) Diff() string {
	before, after := string(e.before), string(e.after)
	if e.info == nil && before != after {
		before = ""
	}
	if e.removes {
		after = ""
	}
	return udiff.Unified(e.Path, e.Path, before, after)
}

// Save replaces the file whole or not at all. One that is a link stays one, and it keeps its owner.
func (e Edit) Save() error {
	if e.info == nil {
		return e.create()
	}
	path, err := filepath.EvalSymlinks(e.Path)
	if err != nil {
		return err
	}
	if e.removes && !isLink(e.Path) {
		return os.Remove(path)
	}
	if e.Readers == OnlyOwner {
		return durable.WriteFile(path, e.after)
	}
	return durable.Replace(path, e.after, e.info)
}

func (e Edit) create() error {
	dir := filepath.Dir(e.Path)
	made := missingFolders(dir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if e.Readers == OnlyOwner {
		return durable.WriteFile(e.Path, e.after)
	}
	if err := os.WriteFile(e.Path, e.after, 0o644); err != nil {
		return err
	}
	if e.Readers != Everyone {
		return nil
	}
	// Whatever the umask is.
	for _, folder := range made {
		if err := os.Chmod(folder, 0o755); err != nil {
			return err
		}
	}
	return os.Chmod(e.Path, 0o644)
}

// missingFolders lists a folder and those above it, as far as they do not exist.
func missingFolders(folder string) (missing []string) {
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(folder); err == nil {
			break
		}
		missing = append(missing, folder)
	}
	return missing
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}
