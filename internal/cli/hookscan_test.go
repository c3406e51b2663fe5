package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
	"github.com/deedlog/deedlog/record"
)

// inHome returns a payload whose working folder is the home folder, which so has the ledger and the state in it.
func (h host) inHome(event, members string) string {
	return strings.Replace(payload("s", event, members), "/srv/app", h.Home, 1)
}

func (h host) scans() (scans []source.Scan) {
	for _, s := range h.Steps() {
		if attrs := s.AllAttrs(); attrs["scan"] != nil {
			scans = append(scans, format.Attr[source.Scan](attrs, "scan"))
		}
	}
	return scans
}

func TestAHookRecordsWhatChanged(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.Write(".git/HEAD", "")
	h.Write("reports/q2.csv", "planted content")
	h.hooks("claude", h.inHome("PreToolUse", bash("1", "./clean")))
	OK(t, os.RemoveAll(h.Path("reports")))
	mend := FailInserts(t, h.Ledger, "deedlog_events")
	h.Feed(h.inHome("PostToolUse", bash("1", "./clean"))).Says(1, "blocks nothing", "hook", "claude")
	mend()
	h.hooks("claude", h.inHome("Stop", ""), payload("s", "PreToolUse", bash("2", "ls")))
	h.Feed(h.inHome("PreToolUse", bash("3", "ls"))).OK("hook", "claude", "--scan", "off")
	h.With("XDG_CACHE_HOME="+h.Path(".git/HEAD")).Feed(h.inHome("PreToolUse", bash("4", "ls"))).OK("hook", "claude")

	scans := h.scans()
	Equal(t, len(scans), 4, "the scans")
	Equal(t, fmt.Sprint(scans[1].Tree, scans[1].Created, scans[1].Modified, scans[1].Deleted), h.Home+"[] [] [reports/q2.csv]", "the changes")
	Equal(t, scans[1].Since, scans[0].At, "their start")
	Equal(t, scans[2].Skipped+" "+scans[3].Skipped, "no-repository failed", "the skipped scans")
	Equal(t, Must(os.Stat(h.Path(".cache/deedlog"))).Mode().Perm(), 0o700, "the mode of the state's folder")
	h.hooks("claude", h.inHome("SessionEnd", ""))
	Equal(t, len(Must(os.ReadDir(h.Path(".cache/deedlog/scans/trees")))), 0, "the trees with state")
	h.verifies()
}

func TestAFullScanFitsBesideAFullListOfPaths(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.Write(".git/HEAD", "")
	h.hooks("codex", h.inHome("PreToolUse", bash("1", "ls")))
	command := "apply_patch <<E\n*** Begin Patch\n"
	for i := range 200 {
		name := fmt.Sprint(strings.Repeat("<é\"", 50), i)
		h.Write(name, "")
		command += "*** Add File: " + name + "\n"
	}
	h.hooks("codex", h.inHome("PostToolUse", bash("1", command+"*** End Patch\nE")))
	scans := h.scans()
	Equal(t, fmt.Sprint(len(scans), len(scans[1].Created)+scans[1].More, scans[1].More > 0), "2 200 true", "the scans, the files, and the cut")
}

func TestInstallingWithNoScan(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.Says(2, "use on or off", "hook", "install", "--scan", "no")
	h.OK("hook", "install", "--scan", "off")
	Has(t, h.Read(".claude/settings.json"), "--scan off")
	h.OK("doctor")
	state := h.Write(".cache/deedlog/scans/trees/x/state", "")
	h.OK("hook", "uninstall", "--dry-run")
	Must(os.Stat(state))
	h.OK("hook", "uninstall")
	_, err := os.Stat(state)
	Refused(t, err, "no such file")
}

func TestStopImportsWhatCodexHasTyped(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	rollout := `{"timestamp":"2026-05-01T10:00:00Z","type":"session_meta","payload":{"id":"s","cwd":"/srv/app"}}` + "\n"
	calls := 0
	turn := func(h host, members string) testhost.Result {
		calls++
		rollout += fmt.Sprintf(`{"timestamp":"2026-05-01T10:00:01Z","type":"response_item","payload":{"call_id":"c%d",%s}}`+"\n", calls, members)
		stop := payload("s", "Stop", fmt.Sprintf(`,"transcript_path":%q`, h.Write("rollout.jsonl", rollout)))
		return h.Feed(stop).Run("hook", "codex", "--timeout", "2m")
	}
	direct := func(chars string) string {
		return fmt.Sprintf(`"type":"function_call","name":"write_stdin","arguments":%q`, fmt.Sprintf(`{"chars":%q}`, chars))
	}
	script := func(chars string) string {
		return fmt.Sprintf(`"type":"custom_tool_call","name":"exec","input":%q`, fmt.Sprintf("tools.write_stdin({chars: %q})", chars))
	}
	imports := func(members string, want int, what string) {
		t.Helper()
		Equal(t, turn(h, members), testhost.Result{}, "the outcome")
		Equal(t, len(h.Steps("--source", source.CodexTranscript, "--kind", "tool_call")), want, "the imported calls "+what)
	}
	imports(direct(""), 0, "after a wait")
	imports(script(""), 0, "after a wait in a script")
	imports(direct("rm a\n"), 3, "after a line")
	imports(direct(""), 3, "after a further wait")
	imports(script("rm b\n"), 5, "after a line in a script")
	h.hooks("codex", payload("s", "PreToolUse", bash("open", "bash")))
	imports(direct(""), 6, "with a new shell open")
	imports(direct(""), 6, "with an old shell open")

	mend := FailInserts(t, h.Ledger, "deedlog_events")
	Equal(t, turn(h, direct("rm c\n")).Code, 1, "the exit code with a full disk")
	mend()
	imports(direct(""), 9, "after a failure")
	h.Says(0, "Nothing was new", "import", "rollout.jsonl")
	h.verifies()
}

func TestTypedLinesGoThroughAServerOnceItIsBack(t *testing.T) {
	t.Parallel()
	o := newOutage(t)
	rollout := o.ana.Write("rollout.jsonl", `{"type":"session_meta","payload":{"id":"s"}}
{"type":"response_item","payload":{"type":"function_call","call_id":"c","name":"write_stdin","arguments":"{\"chars\":\"rm a\\n\"}"}}
`)
	ana := laptop(t, "DEEDLOG_TOKEN="+o.token, "DEEDLOG_SERVER="+o.url)
	stop := payload("s", "Stop", fmt.Sprintf(`,"transcript_path":%q`, rollout))
	ana.Feed(stop).Says(0, "until its rollout is imported", "hook", "codex", "--spool")
	o.restart()
	Equal(t, ana.Feed(stop).Run("hook", "codex", "--spool"), testhost.Result{}, "the outcome")
	Equal(t, len(o.server.Steps("--command", "rm a")), 1, "the typed lines")
	ana.Says(0, "Nothing was new", "import", rollout)
}

func TestALocalHookReadsWhoDecidedFromTheTranscript(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	result := func(session, id, decision, by string) string {
		const line = `{"type":"user","sessionId":%q,"uuid":"u-%s","timestamp":"2026-06-02T10:00:00Z","message":{"content":` +
			`[{"type":"tool_result","tool_use_id":%q,"content":"secret-output"}]},"permissionDecision":{"decision":%q,"source":%q}}` + "\n"
		return fmt.Sprintf(line, session, id, id, decision, by)
	}
	text := result("other", "c1", "reject", "config") + result("s", "unseen", "reject", "config") + result("s", "c1", "accept", "user_temporary")
	transcript := fmt.Sprintf(`,"transcript_path":%q`, h.Write("s.jsonl", text))
	for _, id := range []string{"c1", "c2"} {
		h.Feed(payload("s", "PreToolUse", bash(id, "ls"))).OK("hook", "claude")
	}
	h.Feed(payload("s", "Stop", transcript)).OK("hook", "claude")
	h.Write("s.jsonl", text+result("s", "c2", "reject", "user_reject"))
	OK(t, os.RemoveAll(h.Path(".cache")))
	h.Feed(payload("s", "SessionEnd", transcript)).OK("hook", "claude")

	var decided []string
	for _, c := range listed[record.Call](h, "calls") {
		decided = append(decided, c.CallID+" "+c.Approval.Decision+" "+c.Approval.How)
	}
	Equal(t, strings.Join(decided, ", "), "c1 allow user_temporary, c2 deny user_reject", "the decisions")
	Equal(t, len(h.Steps("--kind", "approval")), 3, "the number of approvals")
	Equal(t, len(listed[record.RunInfo](h, "runs")), 1, "the number of runs")
}
