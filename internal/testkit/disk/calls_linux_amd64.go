package disk

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const none = -1

// A signature says which arguments of a system call name its file: a descriptor, a path,
// or a path relative to a descriptor.
type signature struct {
	op       Op
	fd, path int
}

var signatures = map[uint64]signature{
	unix.SYS_OPEN:            {Create, none, 0},
	unix.SYS_OPENAT:          {Create, 0, 1},
	unix.SYS_WRITE:           {Write, 0, none},
	unix.SYS_PWRITE64:        {Write, 0, none},
	unix.SYS_WRITEV:          {Write, 0, none},
	unix.SYS_PWRITEV:         {Write, 0, none},
	unix.SYS_PWRITEV2:        {Write, 0, none},
	unix.SYS_FALLOCATE:       {Write, 0, none},
	unix.SYS_SENDFILE:        {Write, 0, none},
	unix.SYS_COPY_FILE_RANGE: {Write, 2, none},
	unix.SYS_FTRUNCATE:       {Truncate, 0, none},
	unix.SYS_TRUNCATE:        {Truncate, none, 0},
	unix.SYS_FSYNC:           {Sync, 0, none},
	unix.SYS_FDATASYNC:       {Sync, 0, none},
	unix.SYS_MKDIR:           {Mkdir, none, 0},
	unix.SYS_MKDIRAT:         {Mkdir, 0, 1},
	unix.SYS_RENAME:          {Rename, none, 1},
	unix.SYS_RENAMEAT:        {Rename, 2, 3},
	unix.SYS_RENAMEAT2:       {Rename, 2, 3},
	unix.SYS_LINK:            {Link, none, 1},
	unix.SYS_LINKAT:          {Link, 2, 3},
	unix.SYS_UNLINK:          {Remove, none, 0},
	unix.SYS_UNLINKAT:        {Remove, 0, 1},
	unix.SYS_RMDIR:           {Remove, none, 0},
}

// decode reports whether a thread's call would change something under the folder.
func (d *Disk) decode(tid int, regs *unix.PtraceRegs) (Call, bool) {
	s, listed := signatures[regs.Orig_rax]
	args := []uint64{regs.Rdi, regs.Rsi, regs.Rdx, regs.R10}
	onlyOpens := s.op == Create && args[s.path+1]&(unix.O_CREAT|unix.O_TRUNC) == 0
	if !listed || onlyOpens {
		return Call{}, false
	}
	var path string
	if s.path != none {
		path = readString(tid, args[s.path])
	}
	if !filepath.IsAbs(path) {
		link := fmt.Sprintf("/proc/%d/cwd", tid)
		if s.fd != none && int32(args[s.fd]) != unix.AT_FDCWD {
			link = descriptor(tid, args[s.fd])
		}
		base, _ := os.Readlink(link)
		path = filepath.Join(base, path)
	}
	within, err := filepath.Rel(d.root, path)
	if err != nil || !filepath.IsLocal(within) {
		return Call{}, false
	}
	if s.path == none {
		return Call{s.op, within}, true
	}
	_, err = os.Lstat(path)
	exists := err == nil
	switch {
	case s.op == Create && exists:
		return Call{Truncate, within}, args[s.path+1]&unix.O_TRUNC != 0
	case s.op == Mkdir && exists, s.op == Remove && !exists:
		return Call{}, false
	}
	return Call{s.op, within}, true
}

func readString(tid int, address uint64) string {
	var text []byte
	for word := make([]byte, 8); len(text) < unix.PathMax; text = append(text, word...) {
		n, err := unix.PtracePeekData(tid, uintptr(address)+uintptr(len(text)), word)
		last, _, ended := bytes.Cut(word[:n], []byte{0})
		if ended || err != nil {
			return string(append(text, last...))
		}
	}
	return string(text)
}
