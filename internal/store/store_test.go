package store

import (
	"context"
	"crypto/ed25519"
	"database/sql"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
)

var (
	ctx = context.Background()
	key = format.PrivateKey(ed25519.NewKeyFromSeed(make([]byte, 32)))
)

func open(path string) (*Store, error) {
	return Open(ctx, path, Config{Now: time.Now, Signer: func(format.PublicKey) (format.PrivateKey, error) { return key, nil }})
}

func newStore(t *testing.T) (*Store, string) {
	path := filepath.Join(t.TempDir(), "ledger.db")
	OK(t, Create(ctx, path, "example", key.Public()))
	s := Must(open(path))
	t.Cleanup(func() { OK(t, s.Close()) })
	return s, path
}

func appendOne(tx *Tx) error {
	tx.Append(Draft{Subject: format.Upkeep(format.ActionHeartbeat), Meta: []byte("{}")})
	return nil
}

func TestCommitsAreSynced(t *testing.T) {
	s, _ := newStore(t)
	var synchronous, journal string
	OK(t, s.Write(ctx, "acme", func(*Tx) error {
		return errors.Join(s.writer.row(`PRAGMA synchronous`).Scan(&synchronous), s.writer.row(`PRAGMA journal_mode`).Scan(&journal))
	}))
	Equal(t, synchronous+" "+journal, "2 wal", "synchronous and journal_mode")
}

func TestTriggersAllowOnlyErasure(t *testing.T) {
	s, _ := newStore(t)
	OK(t, s.Write(ctx, "acme", appendOne))
	exec := func(statement string) error { _, err := s.writer.db.ExecContext(ctx, statement); return err }
	const erase = `UPDATE deedlog_events SET meta = NULL, meta_blind = NULL, salts = NULL, erased_by = 2`
	Refused(t, exec(`DELETE FROM deedlog_events`), "cannot be deleted")
	for _, change := range []string{`actor = 'x'`, `sig = x''`, `meta = '{"a":1}'`, `meta = NULL`, `erased_by = 2`} {
		Refused(t, exec(`UPDATE deedlog_events SET `+change), "cannot be changed")
	}
	Refused(t, exec(`INSERT OR REPLACE INTO deedlog_events SELECT * FROM deedlog_events`), "cannot be changed")
	OK(t, exec(erase))
	Refused(t, exec(erase), "cannot be changed")
}

func TestWaitingWritesShareACommit(t *testing.T) {
	s, _ := newStore(t)
	unlock := Must(s.writer.lock(ctx))
	var writers sync.WaitGroup
	transactions := map[*Tx]int{}
	for range 20 {
		writers.Go(func() {
			if err := s.Write(ctx, "acme", func(tx *Tx) error { transactions[tx]++; return appendOne(tx) }); err != nil {
				t.Error(err)
			}
		})
	}
	for waiting := 0; waiting < 20; time.Sleep(time.Millisecond) {
		s.mu.Lock()
		waiting = len(s.queues["acme"])
		s.mu.Unlock()
	}
	unlock()
	writers.Wait()
	Equal(t, len(transactions), 1, "the number of transactions")
	Equal(t, Must(s.Head(ctx, "acme")).Seq, 20, "the head")
}

// A commit can fail with the write not landed, or landed all the same. Either way
// the next write follows what the database really holds.
func TestAFailedCommitLeavesOneChain(t *testing.T) {
	for ending, want := range map[string]uint64{"ROLLBACK": 2, "COMMIT": 3} {
		s, _ := newStore(t)
		OK(t, s.Write(ctx, "acme", appendOne))
		err := s.writer.transact(ctx, func(sqlTx *sql.Tx) error {
			tx := &Tx{store: s, sql: sqlTx, tenant: "acme"}
			return errors.Join(tx.begin(), appendOne(tx), tx.flush(), s.writer.exec(ending))
		}, func() { t.Error("a failed commit was taken as done") })
		Refused(t, err, "may not be recorded")

		OK(t, s.Write(ctx, "acme", appendOne))
		last := Must(s.Event(ctx, "acme", want))
		Equal(t, last.PrevHash, Must(s.Event(ctx, "acme", want-1)).Hash, "the link")
		Equal(t, Must(s.Tree(ctx, "acme").Frontier(want)).Equal(s.writer.tips["acme"].tree), true, "the tree")
	}
}

func TestAFullDatabaseLosesNothing(t *testing.T) {
	s, _ := newStore(t)
	limit := func(pages string) {
		OK(t, s.Write(ctx, "acme", func(*Tx) error { return s.writer.row(`PRAGMA max_page_count = ` + pages).Scan(new(int)) }))
	}
	limit("1")
	var acknowledged uint64
	var err error
	for ; acknowledged < 1000; acknowledged++ {
		if err = s.Write(ctx, "acme", appendOne); err != nil {
			break
		}
	}
	Refused(t, err, "full")
	limit("100000")
	OK(t, s.Write(ctx, "acme", appendOne))
	Equal(t, Must(s.Head(ctx, "acme")).Seq, acknowledged+1, "the head")
}

func TestAWriterNoticesItsOwnEventsVanish(t *testing.T) {
	s, _ := newStore(t)
	OK(t, s.Write(ctx, "acme", appendOne))
	Must(s.writer.db.ExecContext(ctx, `DROP TRIGGER deedlog_events_are_kept; DELETE FROM deedlog_events`))
	Equal(t, errors.Is(s.Write(ctx, "acme", appendOne), ErrBehind), true, "ErrBehind")
}

func TestAWaitForTheLockCanBeGivenUp(t *testing.T) {
	s, path := newStore(t)
	other := Must(open(path))
	defer other.Close()
	unlock := Must(other.writer.lock(ctx))
	hurried, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
	defer cancel()
	Equal(t, errors.Is(s.WriteAlone(hurried, "acme", appendOne), context.DeadlineExceeded), true, "the timeout")
	unlock()
	OK(t, other.Write(ctx, "acme", appendOne))
	OK(t, s.Write(ctx, "acme", appendOne))
	Equal(t, Must(s.Head(ctx, "acme")).Seq, 2, "the head")
}

func TestMigrations(t *testing.T) {
	s, path := newStore(t)
	OK(t, s.Write(ctx, "acme", appendOne))
	later := fstest.MapFS{}
	for _, name := range Must(fs.Glob(migrations(), "*.sql")) {
		later[name] = &fstest.MapFile{Data: Must(fs.ReadFile(migrations(), name))}
	}
	const addColumn = "-- +goose Up\nALTER TABLE deedlog_events ADD COLUMN extra TEXT;\n"
	next := &fstest.MapFile{Data: []byte(addColumn + "SELECT nothing;")}
	later[string(rune('1'+len(later)))+"_extra.sql"] = next
	Refused(t, s.upgrade(ctx, later), "nothing")
	OK(t, Must(open(path)).Close())

	next.Data = []byte(addColumn)
	OK(t, s.upgrade(ctx, later))
	OK(t, s.upgrade(ctx, later))
	Equal(t, Must(s.Event(ctx, "acme", 1)).Action, format.ActionHeartbeat, "the event")
	_, err := open(path)
	Refused(t, err, "install a newer deedlog")
}

// These run for every checkpoint, export or step, and must not read a whole tenant.
func TestQueriesUseTheirIndexes(t *testing.T) {
	s, _ := newStore(t)
	for query, index := range map[string]string{
		selectEvents + newestCheckpoint:                                      "deedlog_checkpoints",
		selectEvents + ` AND seq BETWEEN 1 AND 9 AND run = 2 ORDER BY seq`:   "deedlog_events_of_run",
		selectRuns + ` AND session = 'a' AND source = 'b' ORDER BY run DESC`: "deedlog_runs_of_session",
		`SELECT count(*) ` + displaced + `AND +seq BETWEEN 1 AND 9`:          "deedlog_displaced_steps",
	} {
		var plan string
		OK(t, s.reader.QueryRowContext(ctx, `EXPLAIN QUERY PLAN `+query, "acme").Scan(new(int), new(int), new(int), &plan))
		Equal(t, strings.Contains(plan, index), true, plan)
	}
}
