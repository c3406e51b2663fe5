package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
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
