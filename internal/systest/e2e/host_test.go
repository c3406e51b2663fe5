// Package e2e tests the three programs together, against real servers on loopback. It is
// apart from package cli so that the hooks there start without the clouds' SDKs.
package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/deedlog/deedlog/internal/cli"
	"github.com/deedlog/deedlog/internal/cli/cloudcmd"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/cli/verifycmd"
	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
	"github.com/deedlog/deedlog/verify"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"deedlog":        func() { os.Exit(cli.Main()) },
		"deedlog-verify": func() { os.Exit(command.Main(verifycmd.Program())) },
		"deedlog-cloud":  func() { os.Exit(cloudcmd.Main()) },
	})
}

// A host is a temporary home folder, in which commands run.
type host struct {
	t    *testing.T
	home string
	env  []string
}

func newHost(t *testing.T, env ...string) host {
	return host{t, t.TempDir(), append(services.Fence(t), env...)}
}

// newLedger returns a host with the ledger "example", which has one event.
func newLedger(t *testing.T, env ...string) host {
	h := newHost(t, env...)
	h.ok("init", "--name", "example")
	h.record("start")
	return h
}

// clone returns a host with a copy of all that this one has, keys included.
func (h host) clone() host {
	other := host{h.t, h.t.TempDir(), h.env}
	OK(h.t, os.CopyFS(other.home, os.DirFS(h.home)))
	return other
}

func (h host) with(env ...string) host { return host{h.t, h.home, slices.Concat(h.env, env)} }

func (h host) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(h.t.Context(), name, args...)
	cmd.Dir, cmd.Env = h.home, append([]string{"HOME=" + h.home, "TMPDIR=" + h.home, "PATH=" + os.Getenv("PATH"), "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}, h.env...)
	return cmd
}

func (h host) finish(cmd *exec.Cmd, code int) (stdout, stderr string) {
	h.t.Helper()
	var out, errs strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &errs
	err := cmd.Run()
	Equal(h.t, cmd.ProcessState.ExitCode(), code, fmt.Sprintf("the exit code of %q (%v), which says %s%s", cmd.Args, err, &out, &errs))
	return out.String(), errs.String()
}

func (h host) ok(args ...string) string {
	h.t.Helper()
	stdout, _ := h.finish(h.command("deedlog", args...), 0)
	return stdout
}

// says runs a command that must exit with this code, and print want.
func (h host) says(code int, want string, args ...string) {
	h.t.Helper()
	stdout, stderr := h.finish(h.command("deedlog", args...), code)
	has(h.t, stdout+stderr, want)
}

func has(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
		t.Fatalf("want %q in:\n%s", want, text)
	}
}

func (h host) record(actions ...string) {
	h.t.Helper()
	cmd, lines := h.command("deedlog", "append"), ""
	for _, action := range actions {
		lines += `{"actor":"a","actor_kind":"agent","meta":{"n":1},"action":"` + action + "\"}\n"
	}
	cmd.Stdin = strings.NewReader(lines)
	h.finish(cmd, 0)
}

// session records and seals a run of five steps, and returns its number.
func (h host) session() string {
	for _, event := range []string{"SessionStart", "UserPromptSubmit", "UserPromptSubmit", "UserPromptSubmit", "SessionEnd"} {
		cmd := h.command("deedlog", "hook", "claude")
		cmd.Stdin = strings.NewReader(`{"session_id":"s","prompt":"hello","hook_event_name":"` + event + `"}`)
		h.finish(cmd, 0)
	}
	var run struct {
		Run uint64 `json:"run"`
	}
	OK(h.t, format.DecodeMeta([]byte(h.ok("runs", "--json")), &run))
	return fmt.Sprint(run.Run)
}

func (h host) count(action string) int {
	return strings.Count(h.ok("events", "--json", "--action", action), "\n")
}

func (h host) save(text string) string {
	file := Must(os.CreateTemp(h.t.TempDir(), ""))
	defer file.Close()
	Must(file.WriteString(text))
	return file.Name()
}

func (h host) trust() string { return h.save(h.ok("trust")) }

func (h host) export(args ...string) string {
	h.t.Helper()
	path := filepath.Join(h.t.TempDir(), "evidence")
	h.ok(append([]string{"export", path}, args...)...)
	return path
}

// verify returns the report, and its verdict with the reason of its first finding.
func (h host) verify(evidence, trust string, args ...string) (r verify.Report, verdict string) {
	h.t.Helper()
	out, _ := h.command("deedlog-verify", append([]string{evidence, "--json", "--trust", trust}, args...)...).Output()
	OK(h.t, format.DecodeMeta(out, &r))
	if verdict = string(r.Verdict); len(r.Findings) > 0 {
		verdict += " " + r.Findings[0].Reason
	}
	return r, verdict
}

func (h host) verdict(want, evidence, trust string, args ...string) verify.Report {
	h.t.Helper()
	r, verdict := h.verify(evidence, trust, args...)
	Equal(h.t, verdict, want, fmt.Sprintf("the verdict, with %+v,", r.Findings))
	return r
}

// start starts a server, and returns the words of the first line that it prints.
func (h host) start(args ...string) ([]string, *exec.Cmd) {
	cmd := h.command("deedlog", args...)
	out := bufio.NewReader(Must(cmd.StdoutPipe()))
	EndWithTests(cmd)
	OK(h.t, cmd.Start())
	h.t.Cleanup(func() { _ = cmd.Wait() })
	return strings.Fields(Must(out.ReadString('\n'))), cmd
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		Equal(t, time.Now().Before(deadline), true, what)
	}
}

func TestOnlyTheHelperLinksAnSDK(t *testing.T) {
	deps := string(Must(exec.CommandContext(t.Context(), "go", "list", "-deps", "../../../cmd/deedlog").Output()))
	has(t, deps, "deedlog/internal/cloud")
	for _, banned := range []string{"github.com/aws/", "cloud.google.com/", "github.com/Azure/", "pkcs11", "go-ethereum"} {
		Equal(t, strings.Contains(deps, banned), false, "deedlog links "+banned)
	}
}
