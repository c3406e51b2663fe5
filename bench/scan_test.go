package bench

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/ingest/worktree"
	agent "github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/hook"
	. "github.com/deedlog/deedlog/internal/testkit"
)

const ignoreRules = `node_modules/ dist/ /build /coverage .cache/ .next/ .venv/ __pycache__/ .pytest_cache/ .mypy_cache/ target/ .idea/ .vscode/*
!.vscode/settings.json *.log *.tmp *.swp *~ *.o *.so *.a *.class *.py[cod] *.egg-info/ *.tsbuildinfo *.test *.out *.pid .DS_Store Thumbs.db
.env .env.* !.env.example npm-debug.log* yarn-error.log* **/generated/**/*.map docs/_site/ /tmp/ *.orig *.rej`

// workTree commits n files, about 8 a folder and up to 7 levels deep, beside a tenth as many that are ignored.
func (h home) workTree(n int) (files []string) {
	random := rand.New(rand.NewPCG(1, 1))
	h.Write("tree/.gitignore", strings.Join(strings.Fields(ignoreRules), "\n"))
	folders := []string{"tree"}
	for len(folders) <= n/8 {
		if parent := folders[random.IntN(len(folders))]; strings.Count(parent, "/") < 7 {
			folders = append(folders, fmt.Sprintf("%s/module%d", parent, len(folders)))
		}
	}
	for i := range n - 1 {
		folder := folders[random.IntN(len(folders))]
		name := fmt.Sprintf("%s/source_file_%d.%s", folder, i, []string{"go", "ts", "py", "md"}[i%4])
		switch {
		case i%400 == 0:
			name = folder + "/.gitignore"
		case i%20 == 1:
			h.Write(fmt.Sprintf("%s/object_%d.o", folder, i), "")
		case i%20 == 2:
			h.Write(fmt.Sprintf("tree/node_modules/package%d/%d.js", i/400, i), "")
		}
		h.Write(name, "/local\n*.bak\n")
		files = append(files, name)
	}
	// Neither Git nor a scan trusts the times of files that were written a moment ago.
	time.Sleep(pick(3*time.Second, 0))
	for _, line := range []string{"init -q", "add .", "-c user.name=a -c user.email=a@example.com -c gc.auto=0 commit -qm first"} {
		h.b.run(h.git(line))
	}
	return files
}

func (h home) git(line string) *exec.Cmd { return h.command(Tool(h.b, "git") + " -C tree " + line) }

func scan(b *bench) {
	b.Method = "A scan is timed within one process, from taking its lock to storing its state, without the recording of its step. " +
		"Git and a whole hook are timed as processes. Each sample is the median of 30, which take turns. A warm-up and 5 repeats."
	t, n := b.table("scan"), pick(20_000, 200)
	h := b.home(b.TempDir()).init()
	b.Setenv("HOME", h.Home)
	files := h.workTree(n)
	payload := func(event string) string {
		return fmt.Sprintf(`{"session_id":"s","cwd":%q,"hook_event_name":%q,"tool_name":"Bash","tool_use_id":"1",`+
			`"tool_input":{"command":"go test ./..."}}`, h.Path("tree"), event)
	}
	scanner := worktree.Scanner{Folder: filepath.Join(h.Home, "state")}
	scanOnce := func(event string) (found agent.Scan) {
		o := hook.Read(strings.NewReader(payload(event)), func(bool) {}).Observation(agent.ClaudeHook)
		OK(b, scanner.Around(b.Context(), o, "", func(o agent.Observation) error {
			found = o.Steps[0].Attrs["scan"].(agent.Scan)
			return nil
		}))
		Equal(b, found.Skipped, "", "why the scan was skipped")
		return found
	}
	t.add("a tree's first scan, once", "nothing changed", ms, millis(func() { scanOnce("PreToolUse") }))

	edits := 0
	for _, c := range []struct {
		column, event string
		changes       int
	}{{"nothing changed", "PreToolUse", 0}, {"10 files changed", "PostToolUse", 10}} {
		b.repeat(func() {
			var scans, gits, hooks []float64
			for range pick(30, 1) {
				edits++
				for _, file := range files[1:][:c.changes] {
					h.Write(file+".new", strings.Repeat("x", edits))
				}
				var found agent.Scan
				scans = append(scans, millis(func() { found = scanOnce(c.event) }))
				Equal(b, len(found.Created)+len(found.Modified), c.changes, "the changes")
				gits = append(gits, millis(func() { b.run(h.git("status --porcelain")) }))
				whole := h.command("deedlog hook claude")
				whole.Stdin = strings.NewReader(payload(c.event))
				hooks = append(hooks, millis(func() { b.run(whole) }))
			}
			t.add("a scan of "+counted(n, "files"), c.column, ms, median(scans))
			t.add("`git status --porcelain`", c.column, ms, median(gits))
			t.add("ratio", c.column, times, median(scans)/median(gits)).atMost(1.5, "a scan of a work tree, to `git status`")
			t.add("the whole hook of a shell call", c.column, ms, median(hooks))
		})
	}
}
