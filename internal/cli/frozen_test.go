package cli

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// These tests open stored forms that only Go declarations define, so that a rename would change them.

func frozenHost(t *testing.T, set string) host {
	h := emptyHost(t)
	OK(t, os.CopyFS(h.Home, os.DirFS(filepath.Join(releases, set))))
	return h
}

func TestARequestThatAReleaseAnsweredGetsTheSameReply(t *testing.T) {
	t.Parallel()
	h := frozenHost(t, "replies-1")
	server := h.Serve().URL
	steps := len(h.Steps())
	exchanges := strings.Split(strings.TrimSpace(h.Read("exchanges.jsonl")), "\n")
	Equal(t, len(exchanges), 9, "the number of exchanges")
	for _, line := range exchanges {
		var exchange struct {
			Path, Key, Body string
			Reply           json.RawMessage
		}
		OK(t, json.Unmarshal([]byte(line), &exchange))
		request := Must(http.NewRequestWithContext(t.Context(), http.MethodPost, server+exchange.Path, strings.NewReader(exchange.Body)))
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(h.Read("token")))
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Idempotency-Key", exchange.Key)
		response, err := http.DefaultClient.Do(request)
		OK(t, err)
		got := string(Must(io.ReadAll(response.Body)))
		OK(t, response.Body.Close())
		if response.StatusCode != http.StatusOK || !within(jsonLines(string(exchange.Reply)), jsonLines(got)) {
			t.Errorf("%s is answered with %s, want %s", exchange.Path, got, exchange.Reply)
		}
	}
	Equal(t, len(h.Steps()), steps, "the number of steps afterwards")
	h.do("check") // which computes the MAC of each run again
}

func TestAReleasedHoldKeepsItsScope(t *testing.T) {
	t.Parallel()
	h := frozenHost(t, "replies-1")
	Equal(t, h.do("hold list --json"), h.Read("holds.jsonl"), "the holds")
	h.do("hold place --run 4 --session s1 --person ana@example.com --note again")
	events := listed[struct {
		Meta map[string]any `json:"meta"`
	}](h, "events", "--action", "deedlog.hold")
	Equal(t, len(events), 2, "the number of holds")
	events[1].Meta["note"] = events[0].Meta["note"]
	Equal(t, string(Must(json.Marshal(events[1].Meta))), string(Must(json.Marshal(events[0].Meta))), "a new hold's meta")
}

// The key folder has no marks, so only the database's own column tells of the loss.
func TestALossThatAnotherHostStoredIsStillKnown(t *testing.T) {
	t.Parallel()
	h := frozenHost(t, "halted-2")
	got := h.Run("recover", "--json").Stdout
	want := `{"recording":false,"tenants":[{"tenant":"default","state":"behind","events":2,"reached":4}]}`
	if !within(jsonLines(want), jsonLines(got)) {
		t.Errorf("the recovery says %s, want %s", got, want)
	}
}

func TestAnUpgradeLetsTheServersRoleKeepTheIndexAndSignIns(t *testing.T) {
	t.Parallel()
	postgres := NewPostgres(t, "fsync=off")
	owner, server := postgres.URL("postgres", "postgres"), postgres.URL("deedlog_server", "postgres")
	h := frozenHost(t, "1")
	h.Write("ledger/keys/postgres", "")
	Must(Exec(owner, h.Read("postgres.sql")))
	Must(Exec(owner, `CREATE ROLE deedlog_server LOGIN; GRANT SELECT, INSERT ON ALL TABLES IN SCHEMA public TO deedlog_server;
		GRANT UPDATE ON deedlog_ledger, deedlog_tenants, deedlog_runs, deedlog_tokens TO deedlog_server`))
	h.OK("runs", "--db", owner)
	Has(t, h.OK("calls", "--db", server), "operator@example.com  Claude Code  Bash  ok")
	Equal(t, Must(Exec(server, `SELECT FROM deedlog_account_sessions WHERE session = 's1'`)), 1, "the rows of the session in the index")
	Must(Exec(server, `INSERT INTO deedlog_sinks VALUES ('otlp', ''); UPDATE deedlog_sink_cursors SET turn = 1; DELETE FROM deedlog_sinks`))
	laptop(t).logIn(h.Serve("--db", server).URL, h.Token("--db", server, "--role", "member"))
}

func TestTheLastLoginKeepsItsForm(t *testing.T) { KeepsItsForm[lastLogin](t, "login-1.json") }
