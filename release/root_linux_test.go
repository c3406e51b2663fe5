package main

import (
	"bufio"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// A root is a temporary folder that programs take for the whole file system.
type root struct {
	t        *testing.T
	folder   string
	uid, gid int
	env      []string
	workdir  string
}

// canOwn is false where a user namespace stands in for root. All files then have one owner.
var canOwn = os.Getuid() == 0

func newRoot(t *testing.T) root {
	folder := t.TempDir()
	ok(t, os.Chmod(folder, 0o755))
	return root{t: t, folder: folder, env: []string{"PATH=/usr/bin"}, workdir: "/"}
}

func (r root) path(name string) string { return filepath.Join(r.folder, name) }

func (r root) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.t.Context(), args[0], args[1:]...)
	cmd.Env = r.env
	cmd.Dir = r.workdir
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: r.folder}
	if canOwn {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(r.uid), Gid: uint32(r.gid)}
		return cmd
	}
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
	cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: r.uid, HostID: os.Getuid(), Size: 1}}
	cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: r.gid, HostID: os.Getgid(), Size: 1}}
	return cmd
}

func (r root) run(args ...string) string {
	r.t.Helper()
	return succeeds(r.t, r.command(args...))
}

// recordsAndProves runs a server by a command line, records through it, and has each of the other programs do its job.
// ledger has the flags by which a command finds the server's ledger.
func (r root) recordsAndProves(serve []string, ledger ...string) {
	t := r.t
	deedlog := func(args ...string) string {
		t.Helper()
		printed, err := r.command(append(append([]string{"/usr/bin/deedlog"}, args...), ledger...)...).Output()
		if exit, failed := err.(*exec.ExitError); failed { //nolint:errorlint // Output wraps nothing
			t.Fatalf("deedlog %s: %s", args, exit.Stderr)
		}
		ok(t, err)
		return strings.TrimSpace(string(printed))
	}
	has(t, r.run("/usr/bin/deedlog", "--version"), "deedlog version v1.2.0-rc.1\n")
	has(t, deedlog("init", "--json"), `"keep":"commands"`)

	server := r.command(append(serve, "--listen", "127.0.0.1:0")...)
	printed := must(server.StdoutPipe())
	ok(t, server.Start())
	url, err := bufio.NewReader(printed).ReadString('\n')
	ok(t, err)
	const call = `{"session_id":"s","hook_event_name":"PreToolUse","tool_name":"Bash","tool_use_id":"1","tool_input":{"command":"make all"}}`
	request := must(http.NewRequest(http.MethodPost, strings.TrimSpace(url)+"/v1/hooks/claude", strings.NewReader(call)))
	request.Header = http.Header{"Deedlog-Token": {deedlog("token", "create", "--owner", "ana")}, "Content-Type": {"application/json"}}
	reply, err := http.DefaultClient.Do(request)
	ok(t, err)
	ok(t, reply.Body.Close())
	equal(t, reply.StatusCode, http.StatusOK, "the status of a hook")
	ok(t, server.Process.Signal(syscall.SIGTERM))
	ok(t, server.Wait())

	has(t, deedlog("calls", "--text"), "make all")
	write(t, r.path("tmp/rules.toml"), "[[rule]]\nname = 'any-call'\nseverity = 'low'\nwhen = 'true'\n", 0o644)
	has(t, deedlog("findings", "--rules", "/tmp/rules.toml", "--json"), "any-call")
	write(t, r.path("tmp/trust.json"), deedlog("trust"), 0o644)
	deedlog("export", "/tmp/evidence")
	has(t, r.run("/usr/bin/deedlog-verify", "/tmp/evidence", "--trust", "/tmp/trust.json"), "VERIFIED")
	// Any job of this program's would need a cloud.
	usage, _ := r.command("/usr/bin/deedlog-cloud").CombinedOutput()
	has(t, string(usage), "deedlog-cloud ")
}
