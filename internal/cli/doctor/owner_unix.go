//go:build unix

package doctor

import (
	"io/fs"
	"syscall"
)

// othersCanWrite reports whether an account other than root can change a file.
func othersCanWrite(info fs.FileInfo) bool {
	stat, known := info.Sys().(*syscall.Stat_t)
	return info.Mode().Perm()&0o022 != 0 || known && stat.Uid != 0
}
