//go:build unix

package cloudcmd

import (
	"os"

	"golang.org/x/sys/unix"
)

// takeStdout keeps stdout for replies, and sends to stderr what a PKCS #11 module prints.
func takeStdout() (*os.File, error) {
	fd, err := unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "stdout"), unix.Dup2(unix.Stderr, unix.Stdout)
}
