//go:build unix

package snapshot

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A dir is an open folder. Names are looked up from its descriptor, which spares
// the kernel the rest of the path, and lets no link lead elsewhere.
type dir struct {
	fd   int
	path string
}

// No program can set a ctime back, so a folder with the same stamp has the same names.
const stampsShowNames = true

func openRoot(path string) (dir, error) { return openAt(unix.AT_FDCWD, path, path) }

func (d dir) open(name string) (dir, error) { return openAt(d.fd, name, d.path+"/"+name) }

func openAt(from int, name, path string) (dir, error) {
	for {
		fd, err := unix.Openat(from, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if !errors.Is(err, unix.EINTR) {
			return dir{fd, path}, err
		}
	}
}

func (d dir) close() { _ = unix.Close(d.fd) }

func (d dir) list() ([]fs.DirEntry, error) {
	fd, err := unix.Dup(d.fd)
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fd), d.path)
	defer f.Close()
	return f.ReadDir(-1)
}

func (d dir) stat(name string) (status, error) { return statAt(d.fd, name, unix.AT_SYMLINK_NOFOLLOW) }

// statTarget follows links.
func statTarget(path string) (status, error) { return statAt(unix.AT_FDCWD, path, 0) }

func statAt(from int, name string, flags int) (status, error) {
	var st unix.Stat_t
	err := unix.Fstatat(from, name, &st, flags)
	for errors.Is(err, unix.EINTR) {
		err = unix.Fstatat(from, name, &st, flags)
	}
	if err != nil {
		return status{}, err
	}
	return status{
		stamp:     noStamp.with(uint64(st.Size), uint64(st.Mtim.Nano()), uint64(st.Ctim.Nano()), st.Ino, uint64(st.Mode)),
		changed:   time.Unix(st.Ctim.Unix()),
		isRegular: st.Mode&unix.S_IFMT == unix.S_IFREG,
	}, nil
}

// isMissing reports whether the error says that no file, or no folder, has the name.
func isMissing(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}
