package deedlog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestHostsSignOneCheckpointBetweenThem(t *testing.T) {
	f := newFixture(t)
	hosts := []*Ledger{f.Ledger, f.host(t), f.host(t)}
	all := func(opts CheckpointOptions) {
		var wg sync.WaitGroup
		for range 3 {
			for _, host := range hosts {
				wg.Go(func() { Must(host.Checkpoint(ctx, "acme", opts)) })
			}
		}
		wg.Wait()
	}
	f.append("acme", 1)
	all(CheckpointOptions{})
	f.setClock("2026-06-03")
	all(CheckpointOptions{})
	f.append("acme", 1)
	all(CheckpointOptions{MaxAge: time.Minute})
	Equal(t, f.actions(), "invoice.approve audit.checkpoint audit.heartbeat audit.checkpoint invoice.approve", "the events")
	for _, host := range hosts {
		Equal(t, Must(host.engine.Keyring.Mark("acme")).Tree.Size(), 3, "each host's mark")
	}
	// A host proves up to a checkpoint that it has not seen yet.
	Must(hosts[1].ProveConsistency(ctx, "acme", 1, sizeOf(f.checkpoint("acme"))))
}

func TestHostsWriteOneChainThroughARotation(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 1)
	other := f.open()
	defer other.Close()
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			for n := range 10 {
				l := []*Ledger{f.Ledger, other}[i%2]
				Must(l.Append(ctx, "acme", event("a")))
				Must(l.Append(ctx, fmt.Sprint("new", i, "-", n), event("a")))
			}
		})
	}
	OK(t, f.RotateKey(ctx))
	wg.Wait()
	Equal(t, f.check(), "verified", "the check")
	Equal(t, Must(f.Size(ctx, "acme")), 162, "the events")
}

func sqliteFixture(t *testing.T) *fixture {
	t.Setenv("DEEDLOG_TEST_STORE", "")
	return newFixture(t)
}

func (f *fixture) lines(tenant string) string {
	var lines strings.Builder
	for e, err := range f.Events(ctx, tenant, EventFilter{}) {
		OK(f.t, err)
		lines.Write(Must(e.MarshalJSON()))
	}
	return lines.String()
}

func TestMigrate(t *testing.T) {
	url := SharedPostgres(t).Empty()
	f := sqliteFixture(t)
	key := f.vaultOn()
	keyed := said("kept")
	keyed.Key = "k"
	open, _, err := f.Record(ctx, "acme", RunOptions{Session: "s"}, keyed)
	token, _, tokenErr := f.CreateToken(ctx, "acme", "ana", "")
	OK(t, errors.Join(err, tokenErr, f.change("s", SessionCreated), f.RotateKey(ctx)))
	f.erase(EraseOptions{Scope: Scope{Run: f.sealedRun(RunOptions{}, said("gone")).ID()}})
	Must(f.Append(ctx, "beta", Event{Actor: "é", ActorKind: "user", Action: "x", Meta: map[string]any{"nul": "\x00", "e": 1e20}}))
	f.append("beta", 300)
	OK(t, f.Mutate(ctx, "acme", func(ctx context.Context, tx *Tx) error {
		_, err := tx.ExecContext(ctx, `CREATE TABLE invoices (id INTEGER)`)
		return err
	}))
	saved := f.checkpoint("acme")
	before, stillOpen := f.lines("acme")+f.lines("beta"), f.open()
	defer stillOpen.Close()

	occupied := SharedPostgres(t).Empty()
	OK(t, InitPostgres(ctx, t.TempDir(), "example", occupied))
	_, err = f.Migrate(ctx, occupied, MigrateOptions{})
	Refused(t, err, "already holds a ledger")
	OK(t, f.Probe(ctx, "acme"))

	// The first try stops between the commit and the note in the key folder.
	Must(f.engine.Store.MoveTo(ctx, url, nil))
	Equal(t, fmt.Sprint(Must(f.Migrate(ctx, url, MigrateOptions{}))), "[invoices]", "the tables that are left")
	_, err = stillOpen.Append(ctx, "acme", event("fork"))
	Refused(t, err, "moved to PostgreSQL")
	_, err = stillOpen.engine.Authenticate(ctx, token)
	Refused(t, errors.Join(err, stillOpen.engine.Ping(ctx)), "moved to PostgreSQL")
	_, err = Open(ctx, f.dir, Options{})
	Refused(t, hinted(err), "--db")

	f.closed(func() { f.url = url; OK(t, os.Remove(ledger.DatabasePath(f.dir))) })
	Equal(t, f.lines("acme")+f.lines("beta"), before, "every line")
	open = f.Run("acme", open.ID())
	Equal(t, Must(open.Add(ctx, keyed, said("new")))[0].Seq, 0, "the seq of a step that is recorded already")
	Must(open.Seal(ctx, ""))
	Must(open.Disclose(ctx, DiscloseOptions{Identities: [][]byte{key}}))
	Equal(t, Must(f.engine.Authenticate(ctx, token)).Owner, "ana", "the token's owner")
	OK(t, f.change("s", SessionLaunched))
	f.verified(ExportOptions{Checkpoints: [][]byte{saved}})
	Equal(t, f.check(), "verified", "the check")
}

func TestKeysServeOneDatabase(t *testing.T) {
	url := SharedPostgres(t).Empty()
	f := sqliteFixture(t)
	_, err := Open(ctx, f.dir, Options{Postgres: url})
	Refused(t, err, "is in SQLite")
	dir, second := t.TempDir(), t.TempDir()
	OK(t, InitPostgres(ctx, dir, "one", url))
	Equal(t, errors.Is(InitPostgres(ctx, second, "two", url), store.ErrOccupied), true, "a second ledger is refused")
	_, err = os.Stat(filepath.Join(second, "keys"))
	Equal(t, errors.Is(err, os.ErrNotExist), true, "its keys are gone")
	_, err = Open(ctx, dir, Options{Postgres: SharedPostgres(t).Empty()})
	Refused(t, err, "holds no ledger")
}

func TestARestoreUnderARunningHostIsNoticed(t *testing.T) {
	f := postgresFixture(t)
	f.append("acme", 1)
	restore := f.backUp()
	f.append("acme", 2)
	f.checkpoint("acme")
	running := Must(Open(ctx, f.dir, Options{Postgres: f.url + "&application_name=running"}))
	defer running.Close()
	OK(t, running.Probe(ctx, "idle"))
	restore()
	Must(Exec(f.url, `SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'running'`))
	// The first tries may meet the broken connections. None records, in any tenant.
	var err error
	for tries := 0; !errors.Is(err, ErrStale); tries++ {
		_, err = running.Append(ctx, "other", event("a"))
		Equal(t, err != nil && tries < 20, true, fmt.Sprint("the write is refused as stale: ", err))
	}
}

func postgresFixture(t *testing.T) *fixture {
	SharedPostgres(t)
	t.Setenv("DEEDLOG_TEST_STORE", "postgres")
	return newFixture(t)
}

func TestAClockThatWasAheadStopsNoCheckpoint(t *testing.T) {
	f := newFixture(t)
	f.setClock("2027-06-02")
	f.append("acme", 1)
	f.checkpoint("acme")
	f.setClock("2026-06-02")
	f.append("acme", 1)
	Equal(t, sizeOf(Must(f.Checkpoint(ctx, "acme", CheckpointOptions{MaxAge: time.Minute}))), 3, "the size")
}

func TestOfTwoRotationsOneWinsAndOldKeysAreNoDamage(t *testing.T) {
	f := postgresFixture(t)
	f.append("acme", 1)
	hosts := []*Ledger{f.Ledger, f.host(t)}
	var errs [2]error
	var wg sync.WaitGroup
	for i, host := range hosts {
		wg.Go(func() { errs[i] = host.RotateKey(ctx) })
	}
	wg.Wait()
	Equal(t, (errs[0] == nil) != (errs[1] == nil), true, fmt.Sprint("one of ", errs, " has failed"))
	winner, loser := hosts[0], hosts[1]
	if errs[0] != nil {
		winner, loser = loser, winner
	}
	OK(t, errors.Join(winner.engine.Ping(ctx), winner.RotateKey(ctx)))
	Must(winner.Append(ctx, "new", event("a")))
	_, checkErr := loser.Check(ctx, CheckOptions{Tenants: []string{"new"}})
	_, proveErr := loser.ProveEvent(ctx, "acme", 2, ProveOptions{})
	_, trustErr := loser.Trust(ctx)
	for _, err := range []error{checkErr, proveErr, trustErr} {
		Refused(t, err, "out of date")
	}
	Refused(t, loser.engine.Ping(ctx), "from the host that changed the key")
	// Old keys hide no damage.
	f.tamper(`UPDATE deedlog_events SET actor = 'x' WHERE tenant = 'acme' AND seq = 1`)
	if loser != hosts[1] {
		loser = f.Ledger // which has been opened again
	}
	Equal(t, strings.HasPrefix(verdict(Must(loser.Check(ctx, CheckOptions{}))), "failed hash-mismatch@1"), true, "the check fails")
}

func TestAHostDoesNotSignWithAReplacedKey(t *testing.T) {
	f := postgresFixture(t)
	f.append("acme", 1)
	other := f.host(t)
	Must(f.ReplaceKey(ctx, "checkpoint", "ed25519"))
	f.checkpoint("acme")
	_, err := other.Checkpoint(ctx, "acme", CheckpointOptions{})
	_, checkErr := other.Check(ctx, CheckOptions{})
	_, trustErr := other.Trust(ctx)
	for _, err := range []error{err, checkErr, trustErr} {
		Refused(t, err, "out of date")
	}
	Equal(t, f.actions(), "invoice.approve audit.checkpoint", "the events")
	// If the first host is lost with its key, the other can go on.
	Must(other.ReplaceKey(ctx, "checkpoint", "ed25519"))
	Equal(t, sizeOf(Must(other.Checkpoint(ctx, "acme", CheckpointOptions{}))), 2, "the size")
}

func TestAScrubAmongOtherSessions(t *testing.T) {
	f := postgresFixture(t)
	release := Must(f.engine.Store.Exclude(ctx, "checkpoint beta"))
	defer release()
	f.erase(EraseOptions{Scope: Scope{Run: f.sealedRun(RunOptions{}, said("a")).ID()}})

	db := Must(sql.Open("pgx", f.url))
	defer db.Close()
	run, reader := f.sealedRun(RunOptions{}, said("b")), Must(db.BeginTx(ctx, nil))
	Must(reader.ExecContext(ctx, `SELECT count(*) FROM deedlog_cabinets`))
	_, err := f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Run: run.ID()}})
	Refused(t, err, "still open")
	f.append("acme", 1)
	OK(t, reader.Rollback())
	Equal(t, Must(f.Scrub(ctx)), true, "the later scrub had work")
}

func TestARotationBesideIsNoSignOfOldKeys(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 1)
	done := make(chan error, 1)
	go func() {
		var err error
		for range 15 {
			err = errors.Join(err, f.RotateKey(ctx))
		}
		done <- err
	}()
	for len(done) == 0 {
		_, err := f.Trust(ctx)
		Equal(t, errors.Is(err, ledger.ErrOldKeys), false, "the keys are called old")
	}
	OK(t, <-done)
}
