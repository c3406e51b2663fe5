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
	h.Feed(eventLine).OK("append")
	stale := h
	stale.Ledger = h.Path("snapshot")
	OK(t, os.CopyFS(stale.Ledger, os.DirFS(h.Ledger)))
	h.Feed(eventLine).OK("append")
	h.Write("newest", h.do("checkpoint"))

	o := stale.Run("recover", "--snapshot", "--checkpoint", "mistyped", "--checkpoint", "newest")
	Equal(t, o.Code, 2, "the exit code")
	for _, text := range []string{"open mistyped", "Leave out --snapshot"} {
		Equal(t, strings.Contains(o.Stderr, text), true, text+" in "+o.Stderr)
	}
	Equal(t, stale.Feed(eventLine).Run("append").Code, 1, "the exit code of an append")
	o = stale.Run("recover", "--nothing-later")
	Equal(t, o.Code == 1 && strings.Contains(o.Stderr, "has lost events"), true, "the checkpoint is remembered: "+o.Stderr)
}

func TestCallsThatARestoreLostAreNoticed(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	call := func(i int) string { return payload("s", "PreToolUse", bash(fmt.Sprint("call", i), "ls")) }
	h.hooks("claude", call(0))
	database := filepath.Join(h.Ledger, "ledger.db")
	older := string(Must(os.ReadFile(database)))
	for i := 1; i <= 50; i++ {
		h.hooks("claude", call(i))
	}
	Equal(t, strings.Count(h.OK("events", "--json"), `"action":"audit.checkpoint"`), 1, "the checkpoints during the session")
	h.Write("ledger/ledger.db", older)

	o := h.Run("check")
	Equal(t, o.Code == 1 && strings.Contains(o.Stdout, "once had 55 events"), true, o.Stdout)
	h.Feed(call(51)).Says(2, "deedlog recover", "hook", "claude")
	h.Says(1, "Tenant default has lost events", "recover")
	h.Says(0, "The ledger records again", "recover", "--retire", "default=next")
	h.OK("export", h.Path("evidence"), "--tenant", "default")
}

func TestALostKeyAndAStolenOne(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.hooks("claude", payload("s", "PreToolUse", bash("a", "ls")))
	keys := listed[record.KeyInfo](h, "keys", "list")
	OK(t, os.Remove(Must(filepath.Glob(h.Ledger + "/keys/event-*.pem"))[0]))
	h.Says(1, "lacks the private half of: event "+keys[0].ID, "recover")
	h.Says(1, "would lack the event key", "backup", h.Path("backup"))
	h.Says(0, "Auditors need the new trust file", "recover", "--lost-key")
	h.hooks("claude", payload("s", "PreToolUse", bash("b", "ls")))

	h.Says(1, "replace it first, with `deedlog keys replace checkpoint ed25519`", "keys", "revoke", keys[0].ID, keys[1].ID)
	h.OK("keys", "replace", "checkpoint", "ed25519")
	Equal(t, strings.Contains(h.OK("trust"), "deedlog.trust.v1"), true, "the trust file is version 1")
	h.OK("keys", "revoke", keys[0].ID, keys[1].ID)
	Equal(t, strings.Count(h.OK("keys", "list"), "revoked"), 2, "the revoked keys")
	Equal(t, strings.Contains(h.OK("trust"), "deedlog.trust.v2"), true, "the trust file is version 2")
	h.verifies()
}
