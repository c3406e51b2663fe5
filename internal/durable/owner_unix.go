//go:build unix

package durable

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner matters where root replaces a user's file. Others may not give a file
// away, and keep it.
func keepOwner(f *os.File, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = f.Chown(int(stat.Uid), int(stat.Gid))
	}
}
