// Package durable writes files so that they survive a crash.
package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/deedlog/deedlog/internal/sys/ospath"
)

// WriteFile replaces a private file. After a crash the file is whole: either
// the old one or the new one.
func WriteFile(name string, data []byte) error { return Replace(name, data, nil) }

// Replace is [WriteFile] for a file that is to keep the mode and owner of old.
func Replace(name string, data []byte, old fs.FileInfo) error {
	name, err := ospath.Clean(name)
	if err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(name), ".partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if old == nil {
		Adopt(f)
	}
	if err := Fill(f, data, old); err != nil {
		return err
	}
	return Rename(f.Name(), name)
}

// Adopt gives a file that root has just made to the owner of its folder. Otherwise
// one command under sudo would lock that account out of its own ledger.
func Adopt(f *os.File) {
	if dir, err := os.Stat(filepath.Dir(f.Name())); err == nil && os.Geteuid() == 0 {
		_ = f.Chown(ownerOf(dir)) // not every file system has owners
	}
}

// Fill writes a new file, flushes it and closes it. Unless old is nil, it first
// gives the file that mode, and that owner if it may.
func Fill(f *os.File, data []byte, old fs.FileInfo) (err error) {
	if old != nil {
		_ = f.Chown(ownerOf(old)) // only root may give a file away
		err = f.Chmod(old.Mode().Perm())
	}
	if err == nil {
		_, err = f.Write(data)
	}
	return errors.Join(err, Close(f))
}

// Close flushes a file to the disk and closes it.
func Close(f *os.File) error { return errors.Join(f.Sync(), f.Close()) }

// Rename renames a file or folder, and flushes the new name to the disk.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(to))
}

// MkdirAll makes a private folder and those above it, each durably.
func MkdirAll(name string) error { return MkdirAllMode(name, 0o700) }

// MkdirAllMode is [MkdirAll] with another mode, before the umask.
func MkdirAllMode(name string, mode fs.FileMode) error {
	if _, err := os.Stat(name); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(name) == name {
		return err
	}
	if err := MkdirAllMode(filepath.Dir(name), mode); err != nil {
		return err
	}
	if err := os.Mkdir(name, mode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return SyncDir(filepath.Dir(name))
}

// SyncDir flushes a folder's entries to the disk.
func SyncDir(name string) error {
	if runtime.GOOS == "windows" {
		return nil // Windows cannot flush a folder.
	}
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	return Close(dir)
}
