//go:build !unix

package snapshot

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// A dir is a folder that was there when it was opened.
type dir struct{ path string }

// Any program can set a folder's time back here, so each scan lists every folder.
const stampsShowNames = false

func openRoot(path string) (dir, error) {
	info, err := os.Lstat(path)
	if err == nil && !info.IsDir() {
		err = fs.ErrNotExist
	}
	return dir{path}, err
}

func (d dir) open(name string) (dir, error) { return openRoot(filepath.Join(d.path, name)) }

func (d dir) close() {}

func (d dir) list() ([]fs.DirEntry, error) { return os.ReadDir(d.path) }

func (d dir) stat(name string) (status, error) {
	return statusOf(os.Lstat(filepath.Join(d.path, name)))
}

// statTarget follows links.
func statTarget(path string) (status, error) { return statusOf(os.Stat(path)) }

func statusOf(info fs.FileInfo, err error) (status, error) {
	if err != nil {
		return status{}, err
	}
	return status{
		stamp:     noStamp.with(uint64(info.Size()), uint64(info.ModTime().UnixNano()), uint64(info.Mode())),
		changed:   info.ModTime(),
		isRegular: info.Mode().IsRegular(),
	}, nil
}

// isMissing reports whether the error says that no file, or no folder, has the name.
func isMissing(err error) bool { return errors.Is(err, fs.ErrNotExist) }
