package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/ospath"
)

// outputs are new files. They lie under hidden names until all are whole, and overwrite nothing.
type outputs struct {
	// evidence, if set, is a folder that must get none of them.
	evidence string

	files   []*os.File
	names   []outputNames
	folders []string // that were made for them
}

// outputNames are where a file lies while it is written, and where it is published.
type outputNames struct{ hidden, final string }

// reserve returns the hidden name under which the file at path may be written.
func (o *outputs) reserve(path string) (string, error) {
	path, err := ospath.Clean(path)
	if err != nil {
		return "", err
	}
	reserved := slices.ContainsFunc(o.names, func(n outputNames) bool { return n.final == path })
	if reserved || exists(path) {
		return "", errExists(path)
	}
	dir := filepath.Dir(path)
	existing := o.noteMissingFolders(dir)
	if isWithin(existing, o.evidence) {
		return "", usage(fmt.Errorf("%s would lie within the evidence, which must stay as it came; write it elsewhere", path))
	}
	hidden := filepath.Join(dir, ".partial-"+rand.Text()[:8]+filepath.Ext(path))
	o.names = append(o.names, outputNames{hidden: hidden, final: path})
	return hidden, durable.MkdirAllMode(dir, 0o777)
}

// noteMissingFolders notes the folders that must be made for dir. It returns the nearest one that exists.
func (o *outputs) noteMissingFolders(dir string) string {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return ""
	}
	for {
		_, err := os.Stat(dir)
		isRoot := dir == filepath.Dir(dir)
		if isRoot || !errors.Is(err, fs.ErrNotExist) {
			return dir
		}
		o.folders = append(o.folders, dir)
		dir = filepath.Dir(dir)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func errExists(path string) error {
	return fmt.Errorf("%s already exists, and was left as it is; choose another name", path)
}

// isWithin reports whether an absolute path that exists is the folder, or lies below it.
func isWithin(path, folder string) bool {
	top, _ := os.Stat(folder) // nil is the same as no file
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false
	}
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, top) {
			return true
		}
	}
	return false
}

func (o *outputs) createAll(paths ...string) (writers []io.Writer, err error) {
	for _, path := range paths {
		hidden, err := o.reserve(path)
		if err != nil {
			return nil, err
		}
		file, err := os.OpenFile(hidden, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return nil, err
		}
		o.files = append(o.files, file)
		writers = append(writers, file)
	}
	return writers, nil
}

// publish passes over a name that was reserved and never written.
func (o *outputs) publish() (err error) {
	for _, file := range o.files {
		err = errors.Join(err, durable.Close(file))
	}
	if err != nil {
		return err
	}
	for _, n := range o.names {
		if exists(n.final) { // it appeared meanwhile
			return errExists(n.final)
		}
	}
	for _, n := range o.names {
		if !exists(n.hidden) {
			continue
		}
		if err := durable.Rename(n.hidden, n.final); err != nil {
			return err
		}
	}
	return nil
}

// discard removes whatever has not been published.
func (o *outputs) discard() {
	for _, file := range o.files {
		_ = file.Close()
	}
	for _, n := range o.names {
		_ = os.Remove(n.hidden)
	}
	slices.Sort(o.folders)
	for _, dir := range slices.Backward(o.folders) {
		_ = os.Remove(dir) // only if it is empty
	}
}

// outputName returns the file that the argument or --out names, or "".
func outputName(c *call, flag string) (string, error) {
	switch {
	case len(c.args) == 0:
		return flag, nil
	case flag != "" || c.args[0] == "":
		return "", usage(errors.New("name one file to write"))
	}
	return c.args[0], nil
}
