package faults

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

// A host keeps all that its commands have acknowledged. Its home folder is the disk that fails.
type host struct {
	testhost.Host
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
	NotQuick(t, slow)
	h := &host{Host: testhost.New(t, env...)}
	h.Ledger = "ledger"
	h.Temp = "tmp"
	OK(t, os.Mkdir(h.Path(h.Temp), 0o700))
	return h
}

// clone returns a host for another test, with a copy of this one's files.
func (h *host) clone(t *testing.T) *host {
	original := h.Host
	original.T = t
	return &host{original.Clone(), slices.Clone(h.receipts), slices.Clone(h.notes)}
}

func (h *host) exists(name string) bool {
	_, err := os.Lstat(h.Path(name))
	return err == nil
}

func panicked(stderr string) bool {
	return strings.Contains(stderr, "goroutine ") || strings.Contains(stderr, "panic")
}

// try runs a program, which may fail, but not hang or panic. Any goroutine may call it.
func (h *host) try(program, stdin string, args ...string) testhost.Result {
	r := h.Finish(h.Feed(stdin).Command(program, args...))
	if r.Code < 0 || panicked(r.Stderr) {
		h.T.Errorf("%s %q crashed: %v", program, args, r)
	}
	return r
}

func (h *host) feed(stdin string, args ...string) string {
	h.T.Helper()
	r := h.try("deedlog", stdin, args...)
	if r.Code != 0 {
		h.T.Fatalf("deedlog %q failed with %v", args, r)
	}
	return r.Stdout
}

func (h *host) ok(args ...string) string {
	h.T.Helper()
	return h.feed("", args...)
}

// decode parses the whole lines of an output, which a fault may have cut off.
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
	h.T.Helper()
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
	cmd := h.Deedlog("append")
	in, out := Must(cmd.StdinPipe()), Must(cmd.StdoutPipe())
	OK(h.T, cmd.Start())
	release = func() { in.Close(); _ = cmd.Wait() }
	h.T.Cleanup(release)
	Must(io.WriteString(in, eventLines("idle", 1)))
	h.acknowledge(Must(bufio.NewReader(out).ReadString('\n')))
	return release
}
