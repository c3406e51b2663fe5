package testkit

import (
	"os"
	"os/exec"
	"syscall"
)

// EndWithTests keeps a server from outliving tests that panic.
func EndWithTests(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

// unprivileged makes a command end with the tests. Under root, which PostgreSQL
// refuses, it gives the command and its folder to the account nobody.
func unprivileged(cmd *exec.Cmd) {
	const nobody = 65534
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() == 0 && os.Chown(cmd.Dir, nobody, nobody) == nil {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
}
