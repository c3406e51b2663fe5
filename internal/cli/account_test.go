//go:build linux

package cli

import (
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestAnAdministratorAndAnotherAccount(t *testing.T) {
	h := newHost(t)
	if os.Getuid() != 0 {
		o := h.run("", "doctor", "--account", "root")
		Equal(t, o.code == 2 && strings.Contains(o.stderr, "only root"), true, o.stderr)
		return
	}
	nobody := Must(user.Lookup("nobody"))
	uid, gid := Must(strconv.Atoi(nobody.Uid)), Must(strconv.Atoi(nobody.Gid))
	installed, settings := filepath.Join(h.home, "bin", "deedlog"), filepath.Join(h.home, "etc", "managed.json")
	OK(t, os.Mkdir(filepath.Dir(installed), 0o700))
	OK(t, os.Link(Must(filepath.EvalSymlinks(Must(exec.LookPath("deedlog")))), installed))
	for _, dir := range []string{filepath.Dir(h.home), h.home} {
		OK(t, os.Chmod(dir, 0o755))
	}
	install := program(t, h.home, "sh", "-c", `umask 077; "$@"`, "sh", installed, "hook", "install", "--scope", "managed", "--file", settings, "--dir", h.dir)
	install.Env = append(install.Env, "PATH="+filepath.Dir(installed))
	OK(t, install.Run())
	diagnosis := func() outcome { return h.run("", "doctor", "claude", "--file", settings, "--account", "nobody") }
	o := diagnosis()
	Equal(t, o.code == 1 && strings.Contains(o.stdout, "which cannot be run") && strings.Contains(o.stdout, "nobody cannot read the keys"), true, o.stdout)

	// What root does with the account's ledger leaves it the account's.
	OK(t, os.Chmod(filepath.Dir(installed), 0o755))
	OK(t, os.Remove(filepath.Join(h.dir, "ledger.db.lock")))
	OK(t, filepath.WalkDir(h.dir, func(path string, _ fs.DirEntry, _ error) error { return os.Chown(path, uid, gid) }))
	h.ok(eventLine, "append")
	h.ok("", "keys", "rotate")
	h.verifies()
	o = diagnosis()
	Equal(t, o.code == 0 && strings.Contains(o.stdout, "nobody can read the keys"), true, o.stdout)
	hook := program(t, h.home, installed, "hook", "claude", "--dir", h.dir)
	hook.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	Equal(t, finish(hook, payload("s", "SessionEnd", "")), outcome{}, "the account's hook")
}
