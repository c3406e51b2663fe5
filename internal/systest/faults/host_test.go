package faults

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// patience is how long anything may take before it counts as a hang.
const patience = 3 * time.Minute

// A host is a folder in which commands run, and all that they have acknowledged.
type host struct {
	t        *testing.T
	home     string // the disk that fails; the ledger is in ledger/
	env      []string
	receipts []receipt
	notes    []string // checkpoints
}

type receipt struct {
	Tenant string `json:"tenant"`
	Seq    int    `json:"seq"`
	Hash   string `json:"hash"`
}

type event struct {
	receipt     `json:",inline"`
	Action      string         `json:"action"`
	TargetID    string         `json:"target_id"`
	PayloadHash string         `json:"payload_hash"`
	Meta        map[string]any `json:"meta"`
	Blind       string         `json:"meta_blind"`
}

func newHost(t *testing.T, env ...string) *host {
	OK(t, build())
	h := &host{t: t, home: t.TempDir(), env: env}
	OK(t, os.Mkdir(h.path("tmp"), 0o700))
	return h
}

// clone returns a host with a copy of this one's files.
func (h *host) clone(t *testing.T) *host {
	other := &host{t, t.TempDir(), h.env, slices.Clone(h.receipts), slices.Clone(h.notes)}
	OK(t, os.CopyFS(other.home, os.DirFS(h.home)))
	return other
}

func (h *host) path(name string) string { return filepath.Join(h.home, name) }

func (h *host) exists(name string) bool {
	_, err := os.Lstat(h.path(name))
	return err == nil
}

func (h *host) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(scratch, program), args...)
	cmd.Dir, cmd.Env = h.home, append([]string{"HOME=" + h.home, "TMPDIR=" + h.path("tmp"), "DEEDLOG_DIR=" + h.path("ledger")}, h.env...)
	return cmd
}

type result struct {
	code           int
	stdout, stderr string
}

func (r result) String() string {
	return fmt.Sprintf("exit code %d\n%.2000s%.4000s", r.code, r.stdout, r.stderr)
}

func (r result) panicked() bool {
	return strings.Contains(r.stderr, "goroutine ") || strings.Contains(r.stderr, "panic")
}

// try runs a program, which may fail, but not hang or panic. Any goroutine may call it.
func (h *host) try(program, stdin string, args ...string) result {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := h.command(ctx, program, args...)
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	r := result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	if r.code < 0 || r.panicked() {
		h.t.Errorf("%s %q hung or crashed (%v): %v", program, args, err, r)
	}
	return r
}

func (h *host) feed(stdin string, args ...string) string {
	h.t.Helper()
	r := h.try("deedlog", stdin, args...)
	if r.code != 0 {
		h.t.Fatalf("deedlog %q failed with %v", args, r)
	}
	return r.stdout
}

func (h *host) ok(args ...string) string {
	h.t.Helper()
	return h.feed("", args...)
}

// save writes a file where no fault reaches it.
func (h *host) save(text string) string {
	file := filepath.Join(h.t.TempDir(), "file")
	OK(h.t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

// decode parses the whole lines of an output.
func decode[T any](lines string) (values []T) {
	for line := range strings.Lines(lines) {
		var v T
		if strings.HasSuffix(line, "\n") && json.Unmarshal([]byte(line), &v) == nil {
			values = append(values, v)
		}
	}
	return values
}

func (h *host) events(args ...string) []event {
	h.t.Helper()
	return decode[event](h.ok(append([]string{"events", "--json"}, args...)...))
}

// acknowledge keeps the receipts and checkpoints that a command of the tenant default has printed as JSON.
func (h *host) acknowledge(stdout string) {
	for _, r := range decode[receipt](stdout) {
		if r.Hash != "" {
			h.receipts = append(h.receipts, receipt{"default", r.Seq, r.Hash})
		}
	}
	for _, fields := range decode[map[string]any](stdout) {
		if note, printed := fields["checkpoint"].(string); printed && !slices.Contains(h.notes, note) {
			h.notes = append(h.notes, note)
		}
	}
}

func eventLine(id string) string {
	return fmt.Sprintf(`{"actor":"ci","actor_kind":"system","action":"deploy","target_kind":"job","target_id":%q,"meta":{"job":%[1]q}}`, id)
}

func eventLines(prefix string, n int) (lines string) {
	for i := range n {
		lines += eventLine(fmt.Sprint(prefix, i)) + "\n"
	}
	return lines
}

// holdOpen leaves another process idle with the database open. No command is then the last to close
// it, so none folds the write-ahead log into it or recovers that log, which could hide a missing sync.
func (h *host) holdOpen() (release func()) {
	cmd := h.command(h.t.Context(), "deedlog", "append")
	in, out := Must(cmd.StdinPipe()), Must(cmd.StdoutPipe())
	OK(h.t, cmd.Start())
	release = func() { in.Close(); _ = cmd.Wait() }
	h.t.Cleanup(release)
	Must(io.WriteString(in, eventLines("idle", 1)))
	h.acknowledge(Must(bufio.NewReader(out).ReadString('\n')))
	return release
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
