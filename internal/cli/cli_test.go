package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/audit/rules/celrules"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/cli/verifycmd"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
	"github.com/deedlog/deedlog/record"
)

func TestMain(m *testing.M) {
	testhost.Main(m, map[string]func(){
		"deedlog":        func() { os.Exit(Main()) },
		"faulty-hook":    faultyHook,
		"deedlog-rules":  func() { os.Exit(celrules.Main()) },
		"deedlog-verify": func() { os.Exit(command.Main(verifycmd.Program())) },
	})
}

func TestScripts(t *testing.T) {
	t.Parallel()
	environ := testhost.New(t).Environ()
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			temp := env.Getenv("TMPDIR")
			env.Vars = append(env.Vars, environ...)
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("TMPDIR", temp)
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

const eventLine = `{"actor":"a","actor_kind":"agent","action":"x"}` + "\n"

func TestFiftyProcessesMakeOneChain(t *testing.T) {
	h := testhost.New(t)
	h.OK("init")
	var processes sync.WaitGroup
	var receipts sync.Map
	for range 50 {
		processes.Go(func() {
			out, err := h.Feed(eventLine + eventLine).Deedlog("append").CombinedOutput()
			for receipt := range strings.Lines(string(out)) {
				seq, _, _ := strings.Cut(receipt, ",")
				if _, twice := receipts.LoadOrStore(seq, true); twice || err != nil {
					t.Errorf("%v: %s", err, out)
				}
			}
		})
	}
	processes.Wait()
	report := h.OK("check", "--json")
	Has(t, report, `"to_seq":100,`)
}

func TestReceiptsComeAtOnceAndSurviveAKill(t *testing.T) {
	h := testhost.New(t)
	h.OK("init")
	cmd := h.Deedlog("append")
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
	Has(t, h.OK("events", "--json"), hash)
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
		receipt := testhost.New(t).Feed(eventLine).OK("append", "--dir", dir)
		Equal(t, receipt[:len(want)], want, "the other process's receipt")
		Must(ledger.Append(t.Context(), "default", event))
	}
}

func TestAProgramFromGoRunIsNotInstalled(t *testing.T) {
	h := newHost(t)
	for _, folder := range []string{"go-build123/b001/exe", "cache/5f/" + strings.Repeat("5f", 32) + "-d"} {
		path := h.Install(folder + "/deedlog")
		Has(t, h.Exits(1, h.plain().Command(path, "hook", "install", "--dir", h.Ledger)).Stderr, "go run")
	}
}
