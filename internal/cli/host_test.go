package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// A host is a temporary home folder with a ledger.
type host struct {
	t         *testing.T
	home, dir string
	env       []string
}

func newHost(t *testing.T) host {
	h := host{t: t, home: t.TempDir()}
	h.dir = filepath.Join(h.home, "ledger")
	h.ok("", "init")
	return h
}

func (h host) command(args ...string) *exec.Cmd {
	cmd := program(h.t, h.home, "deedlog", args...)
	cmd.Env = append(append(cmd.Env, "DEEDLOG_DIR="+h.dir), h.env...)
	return cmd
}

type outcome struct {
	code           int
	stdout, stderr string
}

func finish(cmd *exec.Cmd, stdin string) outcome {
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		panic(err)
	}
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (h host) run(stdin string, args ...string) outcome { return finish(h.command(args...), stdin) }

func (h host) ok(stdin string, args ...string) string {
	h.t.Helper()
	o := h.run(stdin, args...)
	Equal(h.t, o.code, 0, fmt.Sprintf("the exit code of %.200s, which says %s", args, o.stderr))
	return o.stdout
}

func listed[T any](h host, args ...string) (items []T) {
	h.t.Helper()
	for line := range strings.Lines(h.ok("", append(args, "--json")...)) {
		var item T
		OK(h.t, format.DecodeMeta([]byte(line), &item))
		items = append(items, item)
	}
	return items
}

func (h host) steps(filter ...string) []format.Step {
	return listed[format.Step](h, append([]string{"steps"}, filter...)...)
}

// timeline lists a session's rows of some kinds as "name detail: outcome".
func (h host) timeline(session string, kinds ...string) string {
	var rows []string
	for _, r := range listed[timeline.Row](h, "sessions", session) {
		if strings.Contains(" "+strings.Join(kinds, " ")+" ", " "+r.Kind+" ") {
			rows = append(rows, strings.TrimSuffix(strings.TrimSpace(r.Name+" "+r.Detail)+": "+r.Outcome, ": "))
		}
	}
	return strings.Join(rows, ", ")
}

func (h host) write(name, text string) string {
	path := filepath.Join(h.home, name)
	OK(h.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
	return path
}

// verifies seals what is open, and requires the export to verify with no run left partial.
func (h host) verifies() {
	h.t.Helper()
	evidence := filepath.Join(h.t.TempDir(), "evidence")
	h.ok("", "export", evidence, "--idle", "0")
	report := h.ok("", "verify", evidence, "--json", "--trust", h.write("trust.json", h.ok("", "trust")))
	Equal(h.t, strings.Contains(report, `"partial_runs":0`), true, report)
	h.ok("", "check")
}

// stores reports whether any file of the ledger has the text.
func (h host) stores(text string) (found bool) {
	OK(h.t, filepath.WalkDir(h.dir, func(path string, entry fs.DirEntry, err error) error {
		found = found || err == nil && !entry.IsDir() && bytes.Contains(Must(os.ReadFile(path)), []byte(text))
		return err
	}))
	return found
}
