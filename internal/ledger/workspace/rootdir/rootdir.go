// Package rootdir changes files below one folder, durably, and nowhere else. It
// is [os.Root] with the rules that keep a workspace's record true.
package rootdir

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/ospath"
)

var (
	errOutside   = errors.New("the path leads out of the workspace")
	errRoot      = errors.New("the path is the workspace itself")
	errProtected = errors.New("the path holds or is in the ledger's own folder")
	errNotFile   = errors.New("it is a folder, a link or a device, and only a plain file can be replaced")
)

// A Dir is an open folder. Paths are relative to it, and ".." is taken by its text.
type Dir struct {
	root            *os.Root
	path, protected string // absolute, with no links
}

// Open opens a folder. Nothing in the folder protected can be changed through it.
func Open(path, protected string) (d *Dir, err error) {
	d = new(Dir)
	if d.path, err = realPath(path); err != nil {
		return nil, err
	}
	if d.protected, err = realPath(protected); err != nil {
		return nil, err
	}
	d.root, err = os.OpenRoot(d.path)
	return d, err
}

func realPath(path string) (string, error) {
	if path == "" {
		return "", errors.New("the folder is not named")
	}
	path, err := ospath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// Path returns the folder's absolute path.
func (d *Dir) Path() string { return d.path }

// Close releases the folder.
func (d *Dir) Close() error { return d.root.Close() }

// Resolve returns a path with the links among its folders followed.
func (d *Dir) Resolve(name string) string {
	name = filepath.Clean(name)
	if !filepath.IsLocal(name) {
		return name
	}
	for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
		if target, err := filepath.EvalSymlinks(filepath.Join(d.path, dir)); err == nil {
			if resolved, err := filepath.Rel(d.path, filepath.Join(target, name[len(dir):])); err == nil {
				return resolved
			}
		}
	}
	return name
}

func within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// check names the cause early. What keeps a path inside, even while links are
// being swapped, is os.Root.
func (d *Dir) check(name string) error {
	resolved := d.Resolve(name)
	switch path := filepath.Join(d.path, resolved); {
	case !filepath.IsLocal(resolved):
		return errOutside
	case resolved == ".":
		return errRoot
	case within(d.protected, path), within(path, d.protected):
		return errProtected
	}
	return nil
}

// change runs f on checked and cleaned names, and flushes their folders.
func (d *Dir) change(op string, f func(names []string) error, names ...string) error {
	for i, name := range names {
		if err := d.check(name); err != nil {
			return &fs.PathError{Op: op, Path: name, Err: err}
		}
		names[i] = filepath.Clean(name)
	}
	err := f(names)
	for i := 0; i < len(names) && err == nil; i++ {
		err = d.sync(filepath.Dir(names[i]))
	}
	// The system's own name for the call, or that of a temporary file, helps nobody.
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: names[0], Err: err}
	}
	return nil
}

func (d *Dir) sync(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // Windows cannot flush a folder.
	}
	f, err := d.root.Open(dir)
	if err != nil {
		return err
	}
	return durable.Close(f)
}

// Write replaces a file by renaming a new one over it. So it is never half written,
// and another name for the old file, perhaps outside the folder, keeps its content.
func (d *Dir) Write(name string, data []byte) error {
	return d.change("write", func(names []string) error {
		old, err := d.root.Lstat(names[0])
		if err == nil && !old.Mode().IsRegular() || os.IsPathSeparator(name[len(name)-1]) {
			return errNotFile
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		partial := filepath.Join(filepath.Dir(names[0]), ".partial-"+rand.Text())
		f, err := d.root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		defer func() { _ = d.root.Remove(partial) }()
		if err := durable.Fill(f, data, old); err != nil {
			return err
		}
		return d.root.Rename(partial, names[0])
	}, name)
}

// Mkdir makes a folder, and any above it that are missing.
func (d *Dir) Mkdir(name string) error {
	return d.change("mkdir", func(names []string) error { return d.root.MkdirAll(names[0], 0o777) }, name)
}

// Move renames a file, a link or a folder.
func (d *Dir) Move(from, to string) error {
	return d.change("move", func(names []string) error { return d.root.Rename(names[0], names[1]) }, from, to)
}

// Delete removes something that exists. It follows no link at the path's end.
func (d *Dir) Delete(name string, recursive bool) error {
	return d.change("delete", func(names []string) error {
		err := d.root.Remove(names[0])
		if err != nil && recursive && !errors.Is(err, fs.ErrNotExist) {
			return d.root.RemoveAll(names[0])
		}
		return err
	}, name)
}

// Code names the cause of a failure by a fixed word.
func Code(err error) string {
	for _, known := range []struct {
		err  error
		code string
	}{
		{errOutside, "outside-root"}, {errRoot, "protected"}, {errProtected, "protected"}, {errNotFile, "not-a-file"},
		{syscall.ENOTEMPTY, "not-empty"}, {syscall.ENOSPC, "no-space"},
		{fs.ErrNotExist, "not-found"}, {fs.ErrExist, "exists"}, {fs.ErrPermission, "permission"},
	} {
		if errors.Is(err, known.err) {
			return known.code
		}
	}
	return "other"
}
