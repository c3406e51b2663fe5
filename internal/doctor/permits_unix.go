//go:build unix

package doctor

import (
	"io/fs"
	"os"
	"os/user"
	"slices"
	"strconv"
	"syscall"
)

// permits goes by a file's mode, and so knows nothing of access control lists or sudo.
func permits(u *user.User, path string, bit fs.FileMode) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	stat := info.Sys().(*syscall.Stat_t)
	groups, _ := u.GroupIds() // the primary one is known without them
	switch {
	case u.Uid == "0", u.Uid == strconv.Itoa(int(stat.Uid)):
		return true // an owner can change the mode
	case slices.Contains(append(groups, u.Gid), strconv.Itoa(int(stat.Gid))):
		bit <<= 3
	}
	return info.Mode()&bit != 0
}
