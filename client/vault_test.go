package client

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/record"
)

func (l *link) keepCommands() vault.Identities {
	key, recipient, err := vault.NewIdentity(false)
	OK(l.t, err)
	OK(l.t, l.ledger.KeepInVault(ctx, record.KeepCommands, recipient))
	return Must(vault.ParseIdentities(key))
}

// kept lists the content of each entry.
func (l *link) kept(key vault.Identities) string {
	var seqs []uint64
	for seq := range Must(l.ledger.Size(ctx, "acme")) {
		seqs = append(seqs, seq+1)
	}
	var all []string
	for step, err := range l.client(Options{}).ReadVault("search").Fetch(ctx, seqs, false) {
		OK(l.t, err)
		all = append(all, fmt.Sprintf("%s", Must(key.Decrypt(step.Entry))))
	}
	return strings.Join(all, " ")
}

// observeCall records a call, which is a shell command unless that is empty.
func observeCall(t *testing.T, c *Client, command string) {
	t.Helper()
	step := record.Step{Kind: record.ToolCall, Content: map[string][]byte{"input": []byte("hush")}}
	if command != "" {
		step.Content["command"] = []byte(command)
	}
	OK(t, c.Observe(ctx, record.RunOptions{Session: "s"}, record.Observation{Steps: []record.Step{step}}))
}

func TestAProcessWithACacheNeedsOneRequest(t *testing.T) {
	l := newLink(t)
	key := l.keepCommands()
	var requests atomic.Int32
	l.fail(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		requests.Add(1)
		forward.ServeHTTP(w, r)
	})
	opts := Options{Cache: filepath.Join(t.TempDir(), "cache")}
	needs := func(command string) int32 {
		observeCall(t, l.client(opts), command)
		return requests.Swap(0)
	}
	Equal(t, needs(""), 1, "the requests for a call that is no command")
	Equal(t, needs("one"), 3, "the requests for the first command")
	Equal(t, needs("two"), 1, "the requests for the next")
	Equal(t, needs(""), 1, "the requests for another call")
	OK(t, os.WriteFile(filepath.Join(opts.Cache, "vault-commands"), []byte("damaged"), 0o600))
	Equal(t, needs("three"), 3, "the requests with a damaged cache")
	Equal(t, l.kept(key), "map[command:one] map[command:two] map[command:three]", "what the vault has")
}

func TestSpooledCommandsKeepTheirText(t *testing.T) {
	l := newLink(t)
	key := l.keepCommands()
	opts := Options{Spool: t.TempDir()}
	Equal(t, Must(l.client(opts).Info(ctx)).Keep(), record.KeepCommands, "the level")
	forOlderClients, _ := os.ReadFile(filepath.Join(opts.Spool, "vault"))
	Equal(t, string(forOlderClients), "", "the recipients to which an older client would encrypt everything")

	l.fail(down)
	observeCall(t, l.client(opts), "one")
	observeCall(t, l.client(opts), "")
	l.fail(nil)
	Equal(t, Must(l.client(opts).SendSpool(ctx)), 2, "the requests that were sent")
	Equal(t, l.kept(key), "map[command:one]", "what the vault has")
}

func TestWhatWasSpooledForAllIsNotKeptUnderCommands(t *testing.T) {
	l := newLink(t)
	l.vaultOn()
	opts := Options{Spool: t.TempDir()}
	Must(l.client(opts).Info(ctx))
	l.fail(down)
	observeCall(t, l.client(opts), "one")
	key := l.keepCommands()
	l.fail(nil)
	observeCall(t, l.client(opts), "two")
	Equal(t, l.kept(key), "map[command:two]", "what the vault has")
}

func TestACallersOwnEntryDoesNotPassForACommand(t *testing.T) {
	l := newLink(t)
	key := l.keepCommands()
	recipients := Must(vault.ParseRecipients([]byte(Must(l.ledger.Vault(ctx, "acme")).Recipients[0])))
	own := record.Step{Kind: record.ToolCall, Encrypted: Must(recipients.Encrypt(map[string][]byte{"output": []byte("hush")}))}
	own.Commitments = map[string]record.Commitment{"command": {Hash: [32]byte{1}, Salt: [32]byte{2}}}
	plain := record.Step{Kind: record.ToolCall, Content: map[string][]byte{"command": []byte("one")}}
	_, _, err := l.client(Options{}).Record(ctx, record.RunOptions{Session: "s"}, own, plain)
	OK(t, err)
	Equal(t, l.kept(key), "map[command:one]", "what the vault has")
}

// A client that knows no levels sends no Deedlog-Keeps, and reads only "vault" of /v1/self.
func TestAClientThatKnowsNoLevelsRecordsWithoutText(t *testing.T) {
	l := newLink(t)
	key := l.keepCommands()
	l.fail(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		r.Header.Del("Deedlog-Keeps")
		reply := httptest.NewRecorder()
		forward.ServeHTTP(reply, r)
		w.Header().Set("Deedlog-Request", "1")
		w.WriteHeader(reply.Code)
		_, _ = w.Write(bytes.ReplaceAll(reply.Body.Bytes(), []byte(`"command_vault"`), []byte(`"unknown"`)))
	})
	c := l.client(Options{})
	Must(c.Info(ctx))
	observeCall(t, c, "one")
	l.fail(nil)
	Equal(t, Must(l.ledger.Size(ctx, "acme")) > 3, true, "whether the step is recorded")
	Equal(t, l.kept(key), "", "what the vault has")
}
