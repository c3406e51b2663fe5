//go:build linux

package cli

import (
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

func TestAnAdministratorAndAnotherAccount(t *testing.T) {
	h := newHost(t)
	if os.Getuid() != 0 {
		o := h.Run("doctor", "--account", "root")
		Equal(t, o.Code == 2 && strings.Contains(o.Stderr, "only root"), true, o.Stderr)
		return
	}
	nobody := Must(user.Lookup("nobody"))
	uid, gid := Must(strconv.Atoi(nobody.Uid)), Must(strconv.Atoi(nobody.Gid))
	installed, settings := h.Install("bin/deedlog"), h.Path("etc/managed.json")
	OK(t, os.Chmod(filepath.Dir(installed), 0o700))
	for _, dir := range []string{filepath.Dir(h.Home), h.Home} {
		OK(t, os.Chmod(dir, 0o755))
	}
	install := h.plain().Command("sh", "-c", `umask 077; "$@"`, "sh", installed,
		"hook", "install", "--scope", "managed", "--file", settings, "--dir", h.Ledger)
	install.Env = append(install.Env, "PATH="+filepath.Dir(installed))
	OK(t, install.Run())
	diagnosis := func() testhost.Result { return h.Run("doctor", "claude", "--file", settings, "--account", "nobody") }
	o := diagnosis()
	Equal(t, o.Code == 1 && strings.Contains(o.Stdout, "which cannot be run") && strings.Contains(o.Stdout, "nobody cannot read the keys"), true, o.Stdout)

	// What root does with the account's ledger leaves it the account's.
	OK(t, os.Chmod(filepath.Dir(installed), 0o755))
	OK(t, os.Remove(filepath.Join(h.Ledger, "ledger.db.lock")))
	OK(t, filepath.WalkDir(h.Ledger, func(path string, _ fs.DirEntry, _ error) error { return os.Chown(path, uid, gid) }))
	h.Feed(eventLine).OK("append")
	h.OK("keys", "rotate")
	h.verifies()
	o = diagnosis()
	Equal(t, o.Code == 0 && strings.Contains(o.Stdout, "nobody can read the keys"), true, o.Stdout)
	hook := h.plain().Feed(payload("s", "SessionEnd", "")).Command(installed, "hook", "claude", "--dir", h.Ledger)
	hook.Env = append(hook.Env, "GOCOVERDIR="+h.Ledger) // where the account may write, under -cover
	hook.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	Equal(t, h.Finish(hook), testhost.Result{}, "the account's hook")
}
