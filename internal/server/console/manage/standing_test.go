package manage

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/anchor/witness"
	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/ledger/anchoring"
	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/ledger/recovery"
	"github.com/deedlog/deedlog/internal/server/console/page"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
	"github.com/deedlog/deedlog/record"
)

// clock returns a function that moves the checks' time on.
func (f *fixture) clock() (pass func(time.Duration)) {
	var ahead atomic.Int64
	f.screens.checks.now = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	return func(d time.Duration) { ahead.Add(int64(d)) }
}

// holdChecks keeps checks from starting.
func (f *fixture) holdChecks() (release func()) {
	f.screens.checks.queue <- struct{}{}
	return func() { <-f.screens.checks.queue }
}

func (f *fixture) tamper(statement string) {
	for _, trigger := range []string{"deedlog_events_are_fixed", "deedlog_events_are_kept"} {
		drop := "DROP TRIGGER " + trigger
		if OnPostgres() {
			drop += " ON deedlog_events"
		}
		OK(f.t, ExecIn(f.database, drop))
	}
	OK(f.t, ExecIn(f.database, statement))
}

func (f *fixture) timestamp() {
	authority := services.NewAuthority()
	tsa := anchoring.TSA{URL: authority.Serve(f.t, time.Now), Root: authority.Root}
	Must(anchoring.Anchor(f.t.Context(), f.host, tsa, record.AnchorOptions{}))
}

func (f *fixture) witness() {
	state, logs := Must(witness.Open(f.t.TempDir(), "witness.example/"+rand.Text())), new(witness.Logs)
	f.t.Cleanup(func() { state.Close() })
	OK(f.t, logs.AddLedger(&Must(f.ledger.Keyring.Read()).Trust))
	url := services.Serve(f.t, witness.Handler(state, logs, slog.New(slog.DiscardHandler)).ServeHTTP)
	witnesses := anchoring.Witnesses{Add: []anchoring.Witness{{URL: url, Key: state.Key.String()}}}
	Must(anchoring.Anchor(f.t.Context(), f.host, witnesses, record.AnchorOptions{}))
}

func says(t *testing.T, s page.Status, level, headline string, details ...string) {
	t.Helper()
	Has(t, s.Headline, headline)
	Equal(t, s.Level, level, "the level of "+s.Headline)
	for _, detail := range details {
		Has(t, s.Detail, detail)
	}
}

func TestNothingIsGoodBeforeACheckHasEnded(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	pass, ana := f.clock(), f.as("ana", page.Member)
	says(t, ana.standing()[0], "", "Nothing is recorded yet")

	f.work(f.host, "ana", "s1", 3)
	f.timestamp()
	release := f.holdChecks()
	early := ana.standingOf(f.screens.Standing)
	says(t, early[0], "", "Checking the ledger")
	says(t, early[1], "", "Timestamped")
	Equal(t, early[0].Busy, true, "whether the page asks again")
	release()
	checked := fmt.Sprint("Events 1 to ", f.size(), " passed")
	says(t, ana.standing()[0], present.Good, "The ledger is intact", checked)

	// No check is due so soon, and the verdict keeps to the events that were checked.
	f.work(f.host, "ana", "s2", 3)
	says(t, ana.standing()[0], present.Good, "The ledger is intact", checked)

	pass(2 * time.Hour)
	release = f.holdChecks()
	says(t, ana.standingOf(f.screens.Standing)[0], "", "Checking the ledger", "it was intact up to event")
	release()
	says(t, ana.standing()[0], present.Good, "The ledger is intact", fmt.Sprint("Events 1 to ", f.size(), " passed"))
}

func TestAChangedEventIsFoundInItsOwnTenant(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	pass, eve := f.clock(), f.stranger()
	f.work(f.host, "ana", "s1", 3)
	f.witness()
	says(t, f.admin().standing()[0], present.Good, "The ledger is intact")
	f.tamper(`UPDATE deedlog_events SET actor = 'another' WHERE tenant = 'acme' AND seq = 2`)
	pass(2 * time.Minute)
	standing := f.admin().standing()
	says(t, standing[0], present.Bad, "The ledger is not intact", "hash-mismatch at event 2")
	Equal(t, len(standing), 1, "the statuses, since a damaged ledger is not called protected")
	f.admin().post("evidence", "period", always, "framework", "soc2").shows(200, "Package for").lacks("Download the package")
	says(t, eve.standing()[0], present.Good, "The ledger is intact")
}

func TestLostEventsEndTheVerdictAtOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.work(f.host, "ana", "s1", 3)
	says(t, f.admin().standing()[0], present.Good, "The ledger is intact")
	f.tamper(`DELETE FROM deedlog_events WHERE seq > 2`)
	says(t, f.admin().standing()[0], present.Bad, "The ledger is not intact")
}

func TestWritesAndErasuresDuringACheckAreNoAlarm(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	pass := f.clock()
	f.work(f.host, "ana", "first", 600)
	busy, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop()
	var rounds atomic.Int64
	writer.Go(func() {
		for busy.Err() == nil {
			session := fmt.Sprint("s", rounds.Add(1))
			f.work(f.host, "bo", session, 5)
			Must(f.host.Log().Checkpoint(t.Context(), record.CheckpointOptions{}))
			Must(erase.Erase(t.Context(), f.host, record.EraseOptions{Scope: record.Scope{Session: session}, DeferScrub: true}))
		}
	})
	for checks := 0; checks < 5 || rounds.Load() < 10; checks++ {
		says(t, f.admin().standing()[0], present.Good, "The ledger is intact")
		pass(30 * time.Minute)
	}
}

func TestProtectionIsWhatTheAnchorsShow(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	pass := f.clock()
	f.work(f.host, "ana", "s1", 3)
	Must(f.host.Log().Checkpoint(t.Context(), record.CheckpointOptions{}))
	none := f.admin().standing()[1]
	says(t, none, present.Warn, "Not protected from its operator", "add a witness")
	Equal(t, none.Link, "evidence", "an admin's link")
	for _, status := range f.as("ana", page.Member).standing() {
		Equal(t, status.Link, "", "a member's link")
	}

	f.timestamp()
	says(t, f.admin().standing()[1], present.Good, "Timestamped up to", "cannot be backdated", "no second history")
	f.witness()
	says(t, f.admin().standing()[1], present.Good, "Protected from its operator up to", "cosigned by witness.example/")
	f.admin().settled("evidence").shows(200, "They existed by", "Cosigned by witness.example/")

	f.work(f.host, "ana", "s2", 1)
	says(t, f.admin().standing()[1], present.Good, "Protected", "is not covered yet")
	pass(26 * time.Hour)
	says(t, f.admin().standing()[1], present.Warn, "Protected", "anchoring may have stopped")
}

func TestALedgerThatTakesNoEventsSaysSo(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.work(f.host, "ana", "s1", 3)
	says(t, f.admin().standing()[1], present.Warn, "Not protected")
	OK(t, ExecIn(f.database, `UPDATE deedlog_ledger SET recovering = 1`))
	says(t, f.admin().standing()[1], present.Bad, "Recording has stopped", "deedlog recover")
	f.admin().get("evidence").shows(200, "Recording has stopped")

	Must(recovery.Recover(t.Context(), f.ledger, record.RecoverOptions{Retire: map[string]string{"acme": "next"}}))
	says(t, f.admin().standing()[1], present.Warn, "This tenant is retired", "tenant next")
}
