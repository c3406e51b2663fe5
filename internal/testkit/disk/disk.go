// Package disk runs a program on a disk that fails. It traces the process that it starts,
// sees each system call that changes something under one folder, and lets a test fail that
// call or kill the process there. It also knows what has been synced, so it can leave the
// folder as a power cut would. The program needs no hook.
package disk

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// ErrUnsupported is returned by [Watch] where [Supported] is false.
var ErrUnsupported = errors.New("tracing a program's file operations needs Linux on amd64")

// An Op is a family of system calls.
type Op string

// The calls that change a file or a folder.
const (
	Create   Op = "create"
	Write    Op = "write"
	Truncate Op = "truncate"
	Sync     Op = "sync"
	Mkdir    Op = "mkdir"
	Rename   Op = "rename"
	Link     Op = "link"
	Remove   Op = "remove"
)

// NeedsSpace reports whether a full disk refuses the call.
func (op Op) NeedsSpace() bool { return op == Create || op == Write || op == Mkdir }

// A Call is about to be made. Path is relative to the folder; for a rename it is the new name.
type Call struct {
	Op   Op
	Path string
}

// A Fault is what happens to a call. The zero value lets it be.
type Fault struct {
	// Skip leaves the call undone. Without Errno it still reports success.
	Skip bool
	// Half makes a write take only the first half of its bytes.
	Half bool
	// Errno is what the call reports, whether it was done or not.
	Errno syscall.Errno
	// Kill sends SIGKILL before the call returns.
	Kill bool
}

// A Process is a program that is being traced.
type Process struct {
	process *os.Process
	done    chan struct{}
	code    int
	err     error
}

// Killed is the exit code of a process that SIGKILL has ended.
const Killed = -int(syscall.SIGKILL)

// Start starts cmd, whose standard streams must be files or nil, and asks decide about each
// call, one at a time. The caller does not wait for cmd. Child processes are not followed.
func (d *Disk) Start(cmd *exec.Cmd, decide func(Call) Fault) (*Process, error) {
	p := &Process{done: make(chan struct{})}
	started := make(chan error)
	go func() {
		defer close(p.done)
		p.code, p.err = d.trace(cmd, decide, started)
	}()
	err := <-started
	p.process = cmd.Process
	return p, err
}

// Kill ends the process, unless it has ended.
func (p *Process) Kill() { _ = p.process.Kill() }

// Wait returns the exit code, or the negated number of the signal that ended the process.
func (p *Process) Wait() (code int, err error) {
	<-p.done
	return p.code, p.err
}
