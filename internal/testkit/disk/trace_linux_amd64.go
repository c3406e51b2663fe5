package disk

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// Supported says whether programs can be traced on this system.
const Supported = true

const syscallStop = unix.SIGTRAP | 0x80

type tracer struct {
	disk    *Disk
	decide  func(Call) Fault
	pid     int
	threads map[int]*thread
}

type thread struct {
	inCall bool
	fault  Fault
	synced func() // notes what the sync under way makes durable
}

func (d *Disk) trace(cmd *exec.Cmd, decide func(Call) Fault, started chan<- error) (code int, err error) {
	// The tracer is a thread, not a process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// With a group of its own, waiting for its threads reaps no other test's child.
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true, Setpgid: true}
	startErr := cmd.Start()
	started <- startErr
	if startErr != nil {
		return 0, startErr
	}
	t := &tracer{disk: d, decide: decide, pid: cmd.Process.Pid, threads: map[int]*thread{}}
	for {
		var status unix.WaitStatus
		tid, waitErr := unix.Wait4(-t.pid, &status, unix.WALL, nil)
		switch {
		case errors.Is(waitErr, unix.EINTR):
		case waitErr != nil:
			return 0, fmt.Errorf("waiting for the traced program: %w", waitErr)
		case status.Stopped():
			// A thread that is killed while it is stopped is no longer there to ask.
			failed := t.resume(tid, status)
			if failed != nil && !errors.Is(failed, unix.ESRCH) {
				err = cmp.Or(err, failed)
				_ = cmd.Process.Kill()
			}
		case tid != t.pid:
			delete(t.threads, tid)
		case status.Signaled():
			return -int(status.Signal()), err
		default:
			return status.ExitStatus(), err
		}
	}
}

func (t *tracer) resume(tid int, status unix.WaitStatus) (err error) {
	th, known := t.threads[tid]
	var deliver syscall.Signal
	switch {
	case !known: // a thread's first stop is the tracing's own
		t.threads[tid] = &thread{}
		err = unix.PtraceSetOptions(tid, unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_EXITKILL)
	case status.StopSignal() == syscallStop && th.inCall:
		err = t.leave(tid, *th)
		*th = thread{}
	case status.StopSignal() == syscallStop:
		th.inCall = true
		err = t.enter(tid, th)
	case status.StopSignal() != unix.SIGTRAP:
		deliver = status.StopSignal()
	}
	// The thread goes on even after an error.
	resumeErr := unix.PtraceSyscall(tid, int(deliver))
	if err != nil {
		return err
	}
	return resumeErr
}

func (t *tracer) enter(tid int, th *thread) error {
	var regs unix.PtraceRegs
	if err := unix.PtraceGetRegs(tid, &regs); err != nil {
		return err
	}
	call, ours := t.disk.decode(tid, &regs)
	if !ours {
		return nil
	}
	th.fault = t.decide(call)
	switch {
	case th.fault.Skip:
		regs.Orig_rax = ^uint64(0)
		return unix.PtraceSetRegs(tid, &regs)
	case th.fault.Half && (regs.Orig_rax == unix.SYS_WRITE || regs.Orig_rax == unix.SYS_PWRITE64):
		regs.Rdx = (regs.Rdx + 1) / 2
		return unix.PtraceSetRegs(tid, &regs)
	case call.Op == Sync:
		// What is written while a sync is under way may miss it, so look now.
		synced, err := t.disk.syncing(descriptor(tid, regs.Rdi))
		if err != nil {
			// The descriptor is gone if its thread is.
			if gone := unix.PtraceGetRegs(tid, &regs); gone != nil {
				return gone
			}
			return err
		}
		th.synced = synced
	}
	return nil
}

func (t *tracer) leave(tid int, th thread) error {
	if th.fault == (Fault{}) && th.synced == nil {
		return nil
	}
	var regs unix.PtraceRegs
	if err := unix.PtraceGetRegs(tid, &regs); err != nil {
		return err
	}
	if th.synced != nil && regs.Rax == 0 {
		th.synced()
	}
	switch {
	case th.fault.Kill:
		return unix.Kill(t.pid, unix.SIGKILL)
	case th.fault.Skip, th.fault.Errno != 0:
		regs.Rax = -uint64(th.fault.Errno)
		return unix.PtraceSetRegs(tid, &regs)
	}
	return nil
}
