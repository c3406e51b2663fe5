//go:build unix

package durable

import (
	"io/fs"
	"syscall"
)

// ownerOf returns a file's owner and group, or -1, with which chown changes nothing.
func ownerOf(info fs.FileInfo) (uid, gid int) {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return int(stat.Uid), int(stat.Gid)
	}
	return -1, -1
}
