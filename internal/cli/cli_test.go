package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/cli/verifycmd"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"deedlog":        func() { os.Exit(Main()) },
		"faulty-hook":    faultyHook,
		"deedlog-verify": func() { os.Exit(command.Main(verifycmd.Program())) },
	})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE COMMAND... runs a command that must exit with that code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if err := ts.Exec(args[1], args[2:]...); fmt.Sprint(err) != "exit status "+args[0] {
					ts.Fatalf("got %v, want exit status %s", err, args[0])
				}
			},
			// replace FILE OLD NEW edits a file.
			"replace": func(ts *testscript.TestScript, _ bool, args []string) {
				text := strings.Replace(ts.ReadFile(args[0]), args[1], args[2], 1)
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600))
			},
			// cut-last-byte FILE removes the LF with which every file of a script ends.
			"cut-last-byte": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.Truncate(ts.MkAbs(args[0]), int64(len(ts.ReadFile(args[0]))-1)))
			},
			// fail-appends DIR makes the ledger refuse every event from now on.
			"fail-appends": func(ts *testscript.TestScript, _ bool, args []string) {
				// A process's first lock fixes the kind of all, and that is the store's to choose.
				ts.Check(Must(deedlog.Open(t.Context(), ts.MkAbs(args[0]), deedlog.Options{})).Close())
				FailInserts(t, ts.MkAbs(args[0]), "deedlog_events")
			},
			// run-installed SETTINGS PAYLOAD runs the first hook in a file as Codex would.
			"run-installed": func(ts *testscript.TestScript, _ bool, args []string) {
				quoted := regexp.MustCompile(`"command": (".*"),`).FindStringSubmatch(ts.ReadFile(args[0]))[1]
				ts.Check(ts.Exec("sh", "-c", `exec <"$0"; cd /; `+Must(strconv.Unquote(quoted)), args[1]))
			},
			// open-run DIR leaves a run open, as an agent that uses the library would.
			"open-run": func(ts *testscript.TestScript, _ bool, args []string) {
				ledger := Must(deedlog.Open(t.Context(), ts.MkAbs(args[0]), deedlog.Options{}))
				defer ledger.Close()
				Must(Must(ledger.OpenRun(t.Context(), "default", record.RunOptions{})).Add(t.Context(), record.Step{Kind: record.Prompt}))
			},
		},
	})
}

// program returns a command that runs with a temporary HOME.
func program(t *testing.T, home, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GOCOVERDIR=" + os.Getenv("GOCOVERDIR"), "GORACE=atexit_sleep_ms=0"}
	return cmd
}

const eventLine = `{"actor":"a","actor_kind":"agent","action":"x"}` + "\n"

func TestFiftyProcessesMakeOneChain(t *testing.T) {
	home := t.TempDir()
	OK(t, program(t, home, "deedlog", "init").Run())
	var processes sync.WaitGroup
	var receipts sync.Map
	for range 50 {
		processes.Go(func() {
			cmd := program(t, home, "deedlog", "append")
			cmd.Stdin = strings.NewReader(eventLine + eventLine)
			out, err := cmd.CombinedOutput()
			for receipt := range strings.Lines(string(out)) {
				seq, _, _ := strings.Cut(receipt, ",")
				if _, twice := receipts.LoadOrStore(seq, true); twice || err != nil {
					t.Errorf("%v: %s", err, out)
				}
			}
		})
	}
	processes.Wait()
	report := string(Must(program(t, home, "deedlog", "check", "--json").Output()))
	Equal(t, strings.Contains(report, `"to_seq":100,`), true, report)
}

func TestReceiptsComeAtOnceAndSurviveAKill(t *testing.T) {
	home := t.TempDir()
	OK(t, program(t, home, "deedlog", "init").Run())
	cmd := program(t, home, "deedlog", "append")
	in, out := Must(cmd.StdinPipe()), bufio.NewReader(Must(cmd.StdoutPipe()))
	OK(t, cmd.Start())
	var receipt string
	for range 3 {
		Must(io.WriteString(in, eventLine))
		receipt = Must(out.ReadString('\n'))
	}
	OK(t, cmd.Process.Kill())
	Refused(t, cmd.Wait(), "killed")
	hash := regexp.MustCompile(`^\{"seq":3,("hash":"\w{64}")\}\n$`).FindStringSubmatch(receipt)[1]
	Equal(t, strings.Contains(string(Must(program(t, home, "deedlog", "events", "--json").Output())), hash), true, "the event is there")
}

// Closing any descriptor of a file drops a process's POSIX locks on it. The next
// process to close the database would then delete the live write-ahead log.
func TestCopyingAnOpenLedgerLosesNoEvent(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has locks that survive this")
	}
	dir := t.TempDir()
	OK(t, deedlog.Init(t.Context(), dir, ""))
	ledger := Must(deedlog.Open(t.Context(), dir, deedlog.Options{}))
	defer ledger.Close()
	event := record.Event{Actor: "a", ActorKind: "agent", Action: "x"}
	Must(ledger.Append(t.Context(), "default", event))
	OK(t, os.CopyFS(t.TempDir(), os.DirFS(dir)))
	for _, want := range []string{`{"seq":2,`, `{"seq":4,`} {
		cmd := program(t, dir, "deedlog", "append", "--dir", dir)
		cmd.Stdin = strings.NewReader(eventLine)
		Equal(t, string(Must(cmd.Output())[:len(want)]), want, "the other process's receipt")
		Must(ledger.Append(t.Context(), "default", event))
	}
}

func TestAProgramFromGoRunIsNotInstalled(t *testing.T) {
	h := newHost(t)
	for _, folder := range []string{"go-build123/b001/exe", "cache/5f/" + strings.Repeat("5f", 32) + "-d"} {
		path := filepath.Join(h.home, folder, "deedlog")
		OK(t, os.MkdirAll(filepath.Dir(path), 0o700))
		OK(t, os.Link(Must(filepath.EvalSymlinks(Must(exec.LookPath("deedlog")))), path))
		o := finish(program(t, h.home, path, "hook", "install", "--dir", h.dir), "")
		Equal(t, o.code == 1 && strings.Contains(o.stderr, "go run"), true, o.stderr)
	}
}
