package cli

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

// A follower is a command with --follow.
type follower struct {
	t   testing.TB
	cmd *exec.Cmd
	out *bufio.Scanner
}

func (h host) follow(args ...string) follower {
	cmd := h.Deedlog(append(args, "--follow")...)
	EndWithTests(cmd)
	out := bufio.NewScanner(Must(cmd.StdoutPipe()))
	OK(h.T, cmd.Start())
	h.T.Cleanup(func() { _ = cmd.Wait() }) // the test's context has ended it
	return follower{h.T, cmd, out}
}

// prints requires the next line to have a text.
func (f follower) prints(want string) string {
	f.t.Helper()
	Equal(f.t, f.out.Scan(), true, "whether there is a line with "+want)
	Has(f.t, f.out.Text(), want)
	return f.out.Text()
}

// ends requires the command to print no more, and to succeed.
func (f follower) ends() {
	f.t.Helper()
	f.out.Scan()
	Equal(f.t, f.out.Text(), "", "what follows")
	OK(f.t, f.cmd.Wait())
}

func TestFollowingCalls(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.runsShell("s", "c1", "make one")
	remote := h.throughServer(h.Serve().URL, "lead", "admin")
	for i, way := range [][]string{nil, remote} {
		session := fmt.Sprint("session-", i)
		h.runsShell(session, "c1", "git status")
		calls := slices.Concat([]string{"calls", "--session", session}, way)
		table := h.follow(append(calls, "--program", "git")...)
		objects := h.follow(append(calls, "--json", "--outcome", "ok", "--limit", "2")...)
		found := h.follow(append(calls, "--grep", "status", "--json")...)
		header := table.prints("TIME SESSION PERSON")
		table.prints("ok - git status")
		objects.prints(`"call_id":"c1"`)
		found.prints(`"command":"git status"`)

		h.runsShell("other", fmt.Sprint("c", i), "git status")
		h.hooks("claude", shellHook("PreToolUse", session, "c2", "ls"), shellHook("PreToolUse", session, "c3", "git status -s"))
		table.prints("unknown - git status -s")
		found.prints(`"command":"git status -s"`)
		h.hooks("claude", shellHook("PostToolUse", session, "c3", "git status -s"))
		row := table.prints("ok - git status -s")
		Equal(t, strings.Index(row, " ok "), strings.Index(header, " OUTCOME"), "the outcome's column")

		var ended record.Call
		OK(t, json.Unmarshal([]byte(objects.prints(`"call_id":"c3"`)), &ended))
		Equal(t, len(ended.Seqs), 2, "the number of its steps")
		objects.ends()
		OK(t, table.cmd.Process.Signal(os.Interrupt))
		table.ends()
	}
	Equal(t, len(listed[record.Call](h, "calls", "--follow", "--text", "--limit", "2")), 2, "the number of calls up to a limit")
	h.Says(2, "[evidence follow] were all set", "calls", "--follow", "--evidence", "q2.zip")
}

func TestFollowingEventsOutlastsAServersRestart(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	add := func(action string) uint64 {
		event := fmt.Sprintf(`{"actor":"ana","actor_kind":"user","action":%q}`, action)
		return listed[struct {
			Seq uint64 `json:"seq"`
		}](host{h.Feed(event)}, "append")[0].Seq
	}
	first := add("login")
	address := "127.0.0.1:" + FreePorts(1)[0]
	server := h.Serve("--listen", address)
	events := []string{"events", "--action", "login", "--json"}
	followers := []follower{h.follow(events...), h.follow(append(events, h.throughServer(server.URL, "siem", "read")...)...)}
	for _, f := range followers {
		f.prints(fmt.Sprintf(`"seq":%d,`, first))
	}
	server.Stop()
	add("logout")
	second := add("login")
	h.Serve("--listen", address)
	for _, f := range followers {
		f.prints(fmt.Sprintf(`"seq":%d,`, second))
	}

	bounded := h.follow("events", "--from-seq", fmt.Sprint(second), "--to-seq", fmt.Sprint(second))
	bounded.prints("SEQ RECORDED")
	bounded.prints("ana login")
	bounded.ends()
}

func TestARowIsPrintedAgainOnlyIfItLooksDifferent(t *testing.T) {
	var looks recentLooks
	ok, failed := liveRow{cells: []string{"ok"}}, liveRow{cells: []string{"error"}}
	got := []bool{looks.repeats(1, ok), looks.repeats(1, ok), looks.repeats(1, failed), looks.repeats(2, failed)}
	Equal(t, fmt.Sprint(got), "[false true false false]", "which are repeats")
	for id := range uint64(50_000) {
		looks.repeats(10+id, ok)
	}
	Equal(t, len(looks.newer)+len(looks.older) <= 20_000, true, "whether the memory is bounded")
	Equal(t, looks.repeats(45_000, ok), true, "whether a recent row is remembered")
}
