package store

import (
	"context"
	"crypto/ed25519"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

var (
	ctx = context.Background()
	key = format.PrivateKey(ed25519.NewKeyFromSeed(make([]byte, 32)))
)

func TestMain(m *testing.M) { os.Exit(RunTests(m)) }

func TestTheSameTestsOnPostgreSQL(t *testing.T) { RerunOnPostgres(t) }

var config = Config{Now: time.Now, Signer: func(format.PublicKey) (format.PrivateKey, error) { return key, nil }}

func open(where string) (*Store, error) {
	if strings.HasPrefix(where, "postgres://") {
		return OpenPostgres(ctx, where, config)
	}
	return Open(ctx, where, config)
}

func newStore(t *testing.T) (*Store, string) {
	if OnPostgres() {
		return newPostgresStore(t)
	}
	return newSQLiteStore(t)
}

func newSQLiteStore(t *testing.T) (*Store, string) {
	path := filepath.Join(t.TempDir(), "ledger.db")
	OK(t, Create(ctx, path, "example", key.Public()))
	return opened(t, path), path
}

func newPostgresStore(t *testing.T) (*Store, string) {
	url := SharedPostgres(t).Empty()
	OK(t, CreatePostgres(ctx, url, "example", key.Public()))
	return opened(t, url), url
}

func opened(t *testing.T, where string) *Store {
	s := Must(open(where))
	t.Cleanup(func() { OK(t, s.Close()) })
	return s
}

// exec runs SQL as someone with the database could.
func (s *Store) exec(statement string) error {
	db := s.reader
	if w, ok := s.backend.(*writer); ok {
		db = w.db
	}
	_, err := db.ExecContext(ctx, statement)
	return err
}

// holdLock takes a tenant's lock until the returned function is called.
func holdLock(t *testing.T, s *Store, tenant string) (unlock func()) {
	held, release, done := make(chan bool), make(chan bool), make(chan error)
	go func() { done <- s.WriteAlone(ctx, tenant, func(*Tx) error { close(held); <-release; return nil }) }()
	<-held
	return func() { close(release); OK(t, <-done) }
}

func appendOne(tx *Tx) error {
	tx.Append(Draft{Subject: format.Upkeep("invoice.approve"), Meta: []byte("{}")})
	return nil
}

func TestCommitsAreSynced(t *testing.T) {
	s, where := newStore(t)
	query, want := `SELECT synchronous || ' ' || journal_mode FROM pragma_synchronous, pragma_journal_mode`, "2 wal"
	if OnPostgres() {
		s = opened(t, where+"&synchronous_commit=off&default_transaction_isolation=serializable")
		query, want = `SELECT current_setting('synchronous_commit') || ' ' || current_setting('transaction_isolation')`, "on read committed"
	}
	var got string
	OK(t, s.Write(ctx, "acme", func(tx *Tx) error { return tx.sql.row(query).Scan(&got) }))
	Equal(t, got, want, "the settings")
}

func TestTriggersAllowOnlyErasure(t *testing.T) {
	s, _ := newStore(t)
	OK(t, s.Write(ctx, "acme", appendOne))
	exec := s.exec
	const erase = `UPDATE deedlog_events SET meta = NULL, meta_blind = NULL, salts = NULL, locked = NULL, erased_by = 2`
	Refused(t, exec(`DELETE FROM deedlog_events`), "cannot be deleted")
	for _, change := range []string{`actor = 'x'`, `sig = hash`, `meta = '{"a":1}'`, `meta = NULL, locked = NULL`, `erased_by = 2`} {
		Refused(t, exec(`UPDATE deedlog_events SET `+change), "cannot be changed")
	}
	if OnPostgres() {
		Refused(t, exec(`TRUNCATE deedlog_events`), "cannot be deleted")
	} else {
		Refused(t, exec(`INSERT OR REPLACE INTO deedlog_events SELECT * FROM deedlog_events`), "cannot be changed")
	}
	OK(t, exec(erase))
	Refused(t, exec(erase), "cannot be changed")
}

func TestWaitingWritesShareACommit(t *testing.T) {
	s, _ := newStore(t)
	unlock := holdLock(t, s, "acme")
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
		err := s.backend.transact(ctx, "acme", func(sql session) error {
			tx := &Tx{store: s, sql: sql, smith: s.newLocksmith(sql, "acme"), tenant: "acme"}
			err := errors.Join(tx.begin(), appendOne(tx), tx.flush(), sql.exec(ending))
			if pg, ok := sql.(*pgSession); ok {
				err = errors.Join(err, pg.flush(), pg.raw(func(conn *pgx.Conn) error { return conn.PgConn().Conn().Close() }))
			}
			return err
		}, func() { t.Error("a failed commit was taken as done") })
		Refused(t, err, "may not be recorded")

		OK(t, s.Write(ctx, "acme", appendOne))
		last := Must(s.Event(ctx, "acme", want))
		Equal(t, last.PrevHash, Must(s.Event(ctx, "acme", want-1)).Hash, "the link")
		Equal(t, Must(s.Tree(ctx, "acme").Frontier(want)).Equal(s.tips["acme"].tree), true, "the tree")
	}
}

func TestAFullDatabaseLosesNothing(t *testing.T) {
	s, _ := newSQLiteStore(t)
	limit := func(pages string) {
		OK(t, s.Write(ctx, "acme", func(tx *Tx) error { return tx.sql.row(`PRAGMA max_page_count = ` + pages).Scan(new(int)) }))
	}
	limit("1") // of the connection that the first write borrows
	limit("1") // of the writer's own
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
	s, where := newStore(t)
	var known Head
	s.config.Memory = Memory{
		Known:    func(string) (uint64, format.Hash, error) { return known.Seq, known.Hash, nil },
		Remember: func(_ string, seq uint64, hash format.Hash) { known = Head{Seq: seq, Hash: hash} },
	}
	OK(t, s.Write(ctx, "acme", appendOne))
	drop := `DROP TRIGGER deedlog_events_are_kept`
	if OnPostgres() {
		drop += ` ON deedlog_events`
	}
	OK(t, s.exec(drop+`; DELETE FROM deedlog_events`))
	// Also once a process that knows no better has written past them.
	for other := opened(t, where); Must(s.Head(ctx, "acme")).Seq < 3; OK(t, other.Write(ctx, "acme", appendOne)) {
		Equal(t, errors.Is(s.Write(ctx, "acme", appendOne), record.ErrStale), true, "record.ErrStale")
	}
}

func TestTwoWritersGrowOneTree(t *testing.T) {
	s, where := newStore(t)
	stores := []*Store{s, opened(t, where)}
	want := merkle.SHA256.Empty()
	for i := range 40 {
		OK(t, stores[i%2].Write(ctx, "acme", func(tx *Tx) error {
			Equal(t, tx.tree.Equal(want), true, "the tree is that of the events")
			for range 1 + i%11 {
				OK(t, appendOne(tx))
				want, _ = want.Append(format.LogLeaf(tx.head.Hash))
			}
			return nil
		}))
	}
}

func TestAWaitForTheLockCanBeGivenUp(t *testing.T) {
	s, path := newStore(t)
	other := Must(open(path))
	defer other.Close()
	unlock := holdLock(t, other, "acme")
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
	const addColumn = "ALTER TABLE deedlog_events ADD COLUMN extra TEXT;\n"
	Refused(t, s.upgrade(ctx, append(migrations(), addColumn+"SELECT nothing;")), "nothing")
	OK(t, Must(open(path)).Close())

	later := append(migrations(), addColumn)
	OK(t, s.upgrade(ctx, later))
	OK(t, s.upgrade(ctx, later))
	Equal(t, Must(s.Event(ctx, "acme", 1)).Action, "invoice.approve", "the event")
	_, err := open(path)
	Refused(t, err, "install a newer deedlog")
}

// These run for every checkpoint, export or step, and must not read a whole tenant.
func TestQueriesUseTheirIndexes(t *testing.T) {
	s, _ := newSQLiteStore(t)
	for query, index := range map[string]string{
		markCutShort:                    "deedlog_account_cut_short",
		selectEvents + newestCheckpoint: "deedlog_checkpoints",
		selectEvents + ` AND seq BETWEEN 1 AND 9 AND run = 2 ORDER BY seq`:                              "deedlog_events_of_run",
		selectEvents + strings.NewReplacer("= ?", "= 'evm'", "> ?", "> 0").Replace(anchorsAfter+newest): "deedlog_anchors",
		selectRuns + ` AND session = 'a' AND source = 'b' ORDER BY run DESC`:                            "deedlog_runs_of_session",
		`SELECT count(*) ` + displaced + `AND +seq BETWEEN 1 AND 9`:                                     "deedlog_displaced_steps",
	} {
		var plan string
		OK(t, s.reader.QueryRowContext(ctx, `EXPLAIN QUERY PLAN `+query, "acme").Scan(new(int), new(int), new(int), &plan))
		Equal(t, strings.Contains(plan, index), true, plan)
	}
}

// Writers wait for these.
func TestErasingAndPruningDoNotReadAWholeTenant(t *testing.T) {
	s, _ := newSQLiteStore(t)
	for _, query := range []string{markWithKin, startsResumed} {
		scan := func(r row) (step string, err error) {
			err = r.Scan(new(int), new(int), new(int), &step)
			return step, err
		}
		plan := strings.Join(Must(collect(ctx, s, scan, `EXPLAIN QUERY PLAN `+query, "acme", 1)), "\n")
		Equal(t, strings.Contains(plan, "(tenant=?)"), false, plan)
	}
}
