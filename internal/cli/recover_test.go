package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

func TestAMistypedPathDoesNotUndoTheRestOfARecovery(t *testing.T) {
	h := newHost(t)
	h.ok(eventLine, "append")
	stale := h
	stale.dir = filepath.Join(h.home, "snapshot")
	OK(t, os.CopyFS(stale.dir, os.DirFS(h.dir)))
	h.ok(eventLine, "append")
	h.write("newest", h.do("checkpoint"))

	o := stale.run("", "recover", "--snapshot", "--checkpoint", "mistyped", "--checkpoint", "newest")
	Equal(t, o.code, 2, "the exit code")
	for _, text := range []string{"open mistyped", "Leave out --snapshot"} {
		Equal(t, strings.Contains(o.stderr, text), true, text+" in "+o.stderr)
	}
	Equal(t, stale.run(eventLine, "append").code, 1, "the exit code of an append")
	o = stale.run("", "recover", "--nothing-later")
	Equal(t, o.code == 1 && strings.Contains(o.stderr, "has lost events"), true, "the checkpoint is remembered: "+o.stderr)
}

func TestCallsThatARestoreLostAreNoticed(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	call := func(i int) string { return payload("s", "PreToolUse", bash(fmt.Sprint("call", i), "ls")) }
	h.hooks("claude", call(0))
	database := filepath.Join(h.dir, "ledger.db")
	older := string(Must(os.ReadFile(database)))
	for i := 1; i <= 50; i++ {
		h.hooks("claude", call(i))
	}
	Equal(t, strings.Count(h.ok("", "events", "--json"), `"action":"audit.checkpoint"`), 1, "the checkpoints during the session")
	h.write("ledger/ledger.db", older)

	o := h.run("", "check")
	Equal(t, o.code == 1 && strings.Contains(o.stdout, "once had 55 events"), true, o.stdout)
	says(t, h.run(call(51), "hook", "claude"), 2, "deedlog recover")
	says(t, h.run("", "recover"), 1, "Tenant default has lost events")
	says(t, h.run("", "recover", "--retire", "default=next"), 0, "The ledger records again")
	h.ok("", "export", filepath.Join(h.home, "evidence"), "--tenant", "default")
}

func TestALostKeyAndAStolenOne(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.hooks("claude", payload("s", "PreToolUse", bash("a", "ls")))
	keys := listed[record.KeyInfo](h, "keys", "list")
	OK(t, os.Remove(Must(filepath.Glob(h.dir + "/keys/event-*.pem"))[0]))
	says(t, h.run("", "recover"), 1, "lacks the private half of: event "+keys[0].ID)
	says(t, h.run("", "backup", filepath.Join(h.home, "backup")), 1, "would lack the event key")
	says(t, h.run("", "recover", "--lost-key"), 0, "Auditors need the new trust file")
	h.hooks("claude", payload("s", "PreToolUse", bash("b", "ls")))

	says(t, h.run("", "keys", "revoke", keys[0].ID, keys[1].ID), 1, "replace it first, with `deedlog keys replace checkpoint ed25519`")
	h.ok("", "keys", "replace", "checkpoint", "ed25519")
	Equal(t, strings.Contains(h.ok("", "trust"), "deedlog.trust.v1"), true, "the trust file is version 1")
	h.ok("", "keys", "revoke", keys[0].ID, keys[1].ID)
	Equal(t, strings.Count(h.ok("", "keys", "list"), "revoked"), 2, "the revoked keys")
	Equal(t, strings.Contains(h.ok("", "trust"), "deedlog.trust.v2"), true, "the trust file is version 2")
	h.verifies()
}
