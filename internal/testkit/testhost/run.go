package testhost

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// A Result is how a command ended. Code is -1 if a signal ended it.
type Result struct {
	Code           int
	Stdout, Stderr string
}

func (r Result) String() string {
	return fmt.Sprintf("exit code %d\n%.8000s%.8000s", r.Code, r.Stdout, r.Stderr)
}

// Finish runs a command to its end. The command may fail, but not hang. Any goroutine may call it.
func (h Host) Finish(cmd *exec.Cmd) Result {
	h.T.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		h.T.Errorf("%.300s did not start: %v", cmd, err)
		return Result{Code: -1}
	}
	hang := time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() })
	_ = cmd.Wait() // the exit code says how it ended
	if !hang.Stop() {
		h.T.Errorf("%.300s hung", cmd)
	}
	return Result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// Exits runs a command that must exit with this code.
func (h Host) Exits(code int, cmd *exec.Cmd) Result {
	h.T.Helper()
	r := h.Finish(cmd)
	if r.Code != code {
		h.T.Fatalf("%.300s should exit with %d, and gave %v", cmd, code, r)
	}
	return r
}

// Run runs deedlog.
func (h Host) Run(args ...string) Result {
	h.T.Helper()
	return h.Finish(h.Deedlog(args...))
}

// OK runs deedlog, which must succeed, and returns its stdout.
func (h Host) OK(args ...string) string {
	h.T.Helper()
	return h.Exits(0, h.Deedlog(args...)).Stdout
}

// Says runs deedlog, which must exit with this code and print want.
func (h Host) Says(code int, want string, args ...string) {
	h.T.Helper()
	h.Run(args...).Says(h.T, code, want)
}

// Says ends the test unless the command exited with this code and printed want.
func (r Result) Says(t testing.TB, code int, want string) {
	t.Helper()
	if r.Code != code || !Mentions(r.Stdout+r.Stderr, want) {
		t.Fatalf("got %v\nwant exit code %d and %q", r, code, want)
	}
}

// Listed runs deedlog with --json, and parses each line that it prints.
func Listed[T any](h Host, args ...string) (items []T) {
	h.T.Helper()
	for line := range strings.Lines(h.OK(append(args, "--json")...)) {
		var item T
		OK(h.T, format.DecodeMeta([]byte(line), &item))
		items = append(items, item)
	}
	return items
}

// Steps returns what `deedlog steps` lists.
func (h Host) Steps(flags ...string) []format.Step {
	h.T.Helper()
	return Listed[format.Step](h, append([]string{"steps"}, flags...)...)
}

// Token returns a new token of the host's ledger.
func (h Host) Token(flags ...string) string {
	h.T.Helper()
	return strings.TrimSuffix(h.OK(append([]string{"token", "create"}, flags...)...), "\n")
}
