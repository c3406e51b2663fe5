// Package durable writes files so that they survive a crash.
package durable

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// WriteFile replaces a private file. After a crash the file is whole: either
// the old one or the new one.
func WriteFile(name string, data []byte) error {
	f, err := os.CreateTemp(filepath.Dir(name), ".partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err := errors.Join(err, Close(f)); err != nil {
		return err
	}
	return Rename(f.Name(), name)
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
