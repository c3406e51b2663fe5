package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/source"
	hooks "github.com/deedlog/deedlog/internal/source/hook"
	. "github.com/deedlog/deedlog/internal/testkit"
)

type fixture struct {
	t *testing.T
	Scanner
	root string
	// lastAt has the time of the last recorded scan by session and tree.
	lastAt sync.Map
}

func newFixture(t *testing.T) *fixture {
	t.Setenv("HOME", t.TempDir())
	f := &fixture{t: t, Scanner: Scanner{Folder: filepath.Join(t.TempDir(), "scans")}, root: Must(filepath.EvalSymlinks(t.TempDir()))}
	f.write(".git/HEAD", "app/main.go", "reports/q2.csv")
	return f
}

func (f *fixture) write(names ...string) {
	for _, name := range names {
		file := filepath.Join(f.root, name)
		OK(f.t, os.MkdirAll(filepath.Dir(file), 0o700))
		was, _ := os.ReadFile(file)
		OK(f.t, os.WriteFile(file, append(was, 'x'), 0o600))
	}
}

func (f *fixture) remove(name string) { OK(f.t, os.RemoveAll(filepath.Join(f.root, name))) }

func (f *fixture) stored() (files []string) {
	_ = filepath.WalkDir(f.Folder, func(file string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() && !strings.Contains(file, locksFolder) {
			files = append(files, file)
		}
		return nil
	})
	return files
}

type agent struct {
	*fixture
	session, client, cwd string
	failure              error
	ctx                  context.Context
}

func (f *fixture) agent(session string) agent {
	return agent{fixture: f, session: session, client: source.ClaudeHook, cwd: f.root, ctx: f.t.Context()}
}

func (a agent) in(cwd string) agent {
	a.cwd = cwd
	return a
}

// hook returns the scans of a payload's steps, and checks that each starts where the one before has ended.
func (a agent) hook(event, members string) (scans []source.Scan) {
	text := fmt.Sprintf(`{"session_id":%q,"cwd":%q,"hook_event_name":%q%s}`, a.session, a.cwd, event, members)
	p := hooks.Read(strings.NewReader(text), func(bool) {})
	OK(a.t, p.Fault)
	err := a.Around(a.ctx, p.Observation(a.client), p.Task(), func(o source.Observation) error {
		for _, step := range o.Steps {
			if s, has := step.Attrs["scan"].(source.Scan); has {
				scans = append(scans, s)
				a.checkChain(s)
			}
		}
		return a.failure
	})
	Equal(a.t, err, a.failure, "the error")
	return scans
}

func (a agent) checkChain(s source.Scan) {
	if s.Skipped != "" || a.failure != nil {
		return
	}
	last, _ := a.lastAt.Swap(a.session+s.Tree, s.At)
	if !s.Since.IsZero() && (last == nil || !s.Since.Equal(last.(time.Time)) || !s.At.After(s.Since)) {
		a.t.Errorf("a scan is from %v to %v, and the one before was at %v", s.Since, s.At, last)
	}
}

func tool(name, id string) string { return fmt.Sprintf(`,"tool_name":%q,"tool_use_id":%q`, name, id) }

func (a agent) pre(id string) string   { return words(a.hook("PreToolUse", tool("Bash", id))) }
func (a agent) post(id string) string  { return words(a.hook("PostToolUse", tool("Bash", id))) }
func (a agent) at(event string) string { return words(a.hook(event, "")) }

func (a agent) runs(id string) {
	a.pre(id)
	a.post(id)
}

func (a agent) edits(name string) {
	members := tool("Edit", "e") + fmt.Sprintf(`,"tool_input":{"file_path":%q}`, name)
	Equal(a.t, words(a.hook("PreToolUse", members)), "none", "an edit's scan")
	a.write(name)
	a.hook("PostToolUse", members)
}

// words gives each scan as in "+created ~modified -deleted shared".
func words(scans []source.Scan) string {
	if scans == nil {
		return "none"
	}
	var all []string
	for _, s := range scans {
		switch {
		case s.Skipped != "":
			all = append(all, s.Skipped)
		case s.Since.IsZero():
			all = append(all, "first")
		}
		for i, list := range [][]string{s.Created, s.Modified, s.Deleted} {
			for _, file := range list {
				all = append(all, "+~-"[i:i+1]+file)
			}
		}
		if s.Shared {
			all = append(all, "shared")
		}
	}
	return strings.Join(all, " ")
}

func TestOneSession(t *testing.T) {
	f := newFixture(t)
	a := f.agent("a")
	Equal(t, a.at("SessionStart")+" "+words(a.hook("PreToolUse", tool("Read", "r")))+fmt.Sprint(f.stored()), "none none[]", "other hooks")
	Equal(t, a.pre("1"), "first", "the first scan")
	f.remove("reports")
	f.write("app/main.go", "new", "bad\xff", "a?key=1", "a?key=2")
	got := a.hook("PostToolUseFailure", tool("Bash", "1"))
	Has(t, words(got), "+new +… ~app/main.go -reports/q2.csv")
	Equal(t, fmt.Sprint(len(got[0].Created), got[0].More), "3 1", "the created files, of which two have one name in clear")
	f.write("mine")
	Equal(t, a.at("Stop"), "none", "the scan at Stop with no call open")
	Equal(t, words(a.hook("PreToolUse", tool("mcp__db__drop", "2"))), "+mine", "the changes between calls")
	Equal(t, a.at("SessionEnd"), "", "the last scan")
	Equal(t, fmt.Sprint(f.stored()), "[]", "the state after the end")
}

func TestAResultIsScannedWhereItsCallStarted(t *testing.T) {
	f := newFixture(t)
	a, outside := f.agent("a"), t.TempDir()
	Equal(t, a.in(outside).pre("0")+" "+a.post("0")+" "+a.in("").pre("00"), "no-repository no-repository no-repository", "outside")
	link := filepath.Join(outside, "link")
	OK(t, os.Symlink(f.root, link))
	Equal(t, a.in(link+"/app").hook("PreToolUse", tool("Bash", "1"))[0].Tree, link, "the tree, by way of a link")
	f.remove("")
	got := a.in(outside).hook("PostToolUse", tool("Bash", "1"))
	Equal(t, got[0].Tree+" "+words(got), link+" -app/main.go -reports/q2.csv", "the result")
}

func TestTwoSessions(t *testing.T) {
	f := newFixture(t)
	a, b := f.agent("a"), f.agent("b")
	a.pre("1")
	f.remove("reports")
	Equal(t, b.pre("1")+b.post("1"), "first", "the scans of a session that comes later")
	Equal(t, a.post("1"), "-reports/q2.csv", "the result")

	a.pre("2")
	f.write("brief", "one")
	Equal(t, b.pre("2"), "", "what the idle session hears of the other's call")
	f.remove("brief")
	f.write("one", "both")
	Equal(t, b.post("2"), "+both ~one -brief shared", "the inner call")
	Equal(t, a.post("2"), "+both +one shared", "the outer call")

	a.edits("app/main.go")
	b.edits("own")
	f.write("person")
	Equal(t, b.pre("3"), "+own +person", "the changes between calls")
	a.edits("app/main.go")
	Equal(t, b.post("3"), "~app/main.go shared", "another's edit during a call")
	f.write("app/main.go")
	Equal(t, f.agent("c").pre("1")+" "+b.pre("4"), "first ~app/main.go", "a change that a new session has found")

	a.at("SessionEnd")
	f.agent("c").at("SessionEnd")
	f.write("last")
	Equal(t, b.at("SessionEnd")+fmt.Sprint(f.stored()), "+last[]", "the last scan, and the state after it")
}

func TestCallsWithNoFinalResult(t *testing.T) {
	f := newFixture(t)
	a := f.agent("a")
	a.pre("refused")
	Equal(t, a.at("Stop")+a.at("Stop"), "none", "two ends of turns after a refused call")

	for name, response := range map[string]string{"Bash": "backgroundTaskId", "Monitor": "taskId"} {
		a.hook("PreToolUse", tool(name, "bg"))
		a.hook("PostToolUse", tool(name, "bg")+`,"tool_response":{"`+response+`":"t1"}`)
		Equal(t, a.at("Stop"), "", "the scan at Stop")
		f.write(name)
		note := `,"prompt":"<task-notification><task-id>t1</task-id><tool-use-id>bg</tool-use-id><status>completed</status></task-notification>"`
		Equal(t, words(a.hook("UserPromptSubmit", note))+" "+a.at("Stop"), "+"+name+" none", "the scans at the task's end and after")
	}

	a.pre("bg")
	a.hook("PostToolUse", tool("Bash", "bg")+`,"tool_response":{"backgroundTaskId":"t2"}`)
	a.hook("PreToolUse", tool("Bash", "sub")+`,"agent_id":"x"`)
	a.hook("PostToolUse", tool("TaskStop", "s")+`,"tool_response":{"task_id":"t2"}`)
	Equal(t, a.at("Stop")+a.at("Stop"), "", "the scans while a subagent is at work")
	a.hook("SubagentStop", `,"agent_id":"x"`)
	Equal(t, a.at("Stop")+a.at("Stop"), "none", "the scans after that")

	codex := f.agent("codex")
	codex.client = source.CodexHook
	f.write("inner/.git/HEAD")
	codex.pre("shell")
	codex.in(f.root + "/inner").pre("second shell")
	codex.at("Stop")
	f.write("inner/typed")
	Equal(t, codex.at("Stop"), "+inner/typed +typed", "the scans of two trees with open shells")
}

func TestASessionInANestedTree(t *testing.T) {
	f := newFixture(t)
	f.write("inner/.git")
	outer, inner := f.agent("outer"), f.agent("inner").in(f.root+"/inner")
	outer.runs("1")
	inner.pre("1")
	f.write("inner/made", "person")
	Equal(t, inner.post("1")+" "+outer.pre("2"), "+made +person", "the result, and what is left for the tree around it")
}

func TestACallEndsByAge(t *testing.T) {
	f := newFixture(t)
	killed, b, st := f.agent("killed"), f.agent("b"), f.store()
	killed.pre("1")
	b.runs("1")
	session := st.key(source.ClaudeHook, "killed")
	c := st.calls(session)[0]
	c.Started = c.Started.Add(-maxCallAge)
	OK(t, st.saveCall(session, c))
	f.write("person")
	Equal(t, b.pre("2"), "+person", "the changes between calls")
}

func TestNothingIsLostWithAStep(t *testing.T) {
	f := newFixture(t)
	a, failing := f.agent("a"), f.agent("a")
	failing.failure = errors.New("the disk is full")
	a.pre("1")
	f.remove("reports")
	failing.post("1")
	f.agent("b").runs("1")
	failing.at("Stop")
	Equal(t, a.at("Stop"), "-reports/q2.csv", "the next scan that is recorded")
}

func TestHooksAtOnceAndTwice(t *testing.T) {
	f := newFixture(t)
	a := f.agent("a")
	a.runs("0")
	found := make([]string, 16)
	var all sync.WaitGroup
	for i := range found {
		all.Go(func() {
			id := fmt.Sprint(i / 2)
			found[i] = a.pre(id) + " "
			f.write(fmt.Sprint("file", i))
			found[i] += a.post(id)
		})
	}
	all.Wait()
	Equal(t, strings.Count(strings.Join(found, " "), "+file"), 16, "the created files")
	Equal(t, a.at("Stop"), "none", "the scan at Stop")
}

func TestDamagedStateMeansAFreshStart(t *testing.T) {
	for _, name := range []string{snapshotFile, stateFile} {
		f := newFixture(t)
		a, st := f.agent("a"), f.store()
		a.pre("1")
		OK(t, os.Truncate(st.path(treesFolder, st.key(f.root), name), 30))
		f.write("unseen")
		Equal(t, a.post("1")+a.pre("2"), "first", "the scans after damage to "+name)
		f.write("seen")
		Equal(t, a.post("2"), "+seen", "the next result")
	}
	f := newFixture(t)
	f.Folder = filepath.Join(f.root, "app/main.go/scans")
	Equal(t, f.agent("a").pre("1"), source.ScanFailed, "the scan with no place for its state")
}

func TestOldStateIsSwept(t *testing.T) {
	f := newFixture(t)
	f.agent("killed").pre("1")
	st, old := f.store(), time.Now().Add(-maxIdle-time.Hour)
	s := st.loadState(st.key(f.root))
	s.Sessions[st.key(source.ClaudeHook, "killed")].Seen = old
	OK(t, st.saveState(st.key(f.root), s))
	for _, file := range f.stored() {
		OK(t, os.Chtimes(filepath.Dir(file), old, old))
	}
	f.agent("b").in(t.TempDir()).at("SessionEnd")
	Equal(t, fmt.Sprint(f.stored()), "[]", "the state")
}

func TestAScanThatHasToWaitIsSkipped(t *testing.T) {
	f := newFixture(t)
	a, st := f.agent("a"), f.store()
	a.runs("0")
	unlock := Must(st.lock(t.Context(), st.key(f.root)))
	hurried := a
	ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
	defer cancel()
	hurried.ctx = ctx
	Equal(t, hurried.pre("1"), source.TooSlow, "the scan behind another hook")
	unlock()
	f.remove("reports")
	Equal(t, a.in(t.TempDir()).post("1"), "-reports/q2.csv", "the result")
}

func TestATreePastTheBoundsIsLeftAloneForAWhile(t *testing.T) {
	f := newFixture(t)
	a, st := f.agent("a"), f.store()
	a.runs("0")
	f.maxNames = 3
	f.remove("reports")
	f.write("1", "2")
	Equal(t, a.pre("1")+" "+a.post("1"), "too-many-files too-many-files", "the scans")
	f.maxNames = 0
	Equal(t, a.pre("2"), source.TooManyFiles, "the scan during the pause")
	s := st.loadState(st.key(f.root))
	s.Pause.Since = s.Pause.Since.Add(-time.Minute)
	OK(t, st.saveState(st.key(f.root), s))
	Equal(t, a.post("2"), "+1 +2 -reports/q2.csv", "the scan after it")
}

func TestWorkThatHangsOrPanicsIsAReason(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	Equal(t, reasonFor(attempt(ctx, func() { <-t.Context().Done() })), source.TooSlow, "the reason")
	Equal(t, reasonFor(attempt(t.Context(), func() { panic("bug") })), source.ScanFailed, "the reason")
}

func TestALongListIsCut(t *testing.T) {
	f := newFixture(t)
	many := func(pattern string) {
		for i := range 400 {
			f.write(fmt.Sprintf(pattern, i%8, strings.Repeat("n", 100), i))
		}
	}
	many("reports/%d/%s%d")
	many("logs/%d/%s%d")
	f.write("logs/stays", "zebra/gone", "zebra/stays")
	a := f.agent("a")
	a.pre("1")
	many("dist/%d/%s%d")
	f.write("app/main.go")
	for _, name := range []string{"reports", "zebra/gone", "logs/1", "logs/2"} {
		f.remove(name)
	}
	s := a.hook("PostToolUse", tool("Bash", "1"))[0]
	Equal(t, fmt.Sprint(s.Created, s.Modified), "[dist/] [app/main.go]", "what has a place beside the deletions")
	for _, want := range []string{"reports/", "logs/1/", "logs/2/", "zebra/gone", "reports/q2.csv"} {
		Equal(t, slices.Contains(s.Deleted, want), true, "whether "+want+" is listed")
	}
	Has(t, strings.Join(s.Deleted, " "), "reports/7/n")
	const folders, changed = 3, 401 + 100 + 1 + 400 + 1
	Equal(t, len(s.Deleted)-folders+len(s.Modified)+s.More, changed, "the files, listed or not")
	size := len(Must(json.Marshal([][]string{s.Created, s.Modified, s.Deleted})))
	Equal(t, (size+512)>>10, source.ScanRoom>>10, "the KiB of the lists")
}
