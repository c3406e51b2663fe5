package store

import (
	"strings"
	"testing"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestBothDatabasesHaveOneSchema(t *testing.T) {
	postgres, _ := newPostgresStore(t)
	sqlite, _ := newSQLiteStore(t)
	list := func(s *Store, query string) string {
		return strings.Join(Must(collect(ctx, s, scanOne[string], query)), "\n")
	}
	columns := list(sqlite, `SELECT t.name || ' ' || c.name || ' ' || lower(c.type) || ' ' || c."notnull" FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND t.name LIKE 'deedlog%' AND t.name <> 'deedlog_schema' ORDER BY t.name, c.cid`)
	Equal(t, strings.Contains(columns, "deedlog_events hash bytea 1"), true, columns)
	Equal(t, list(postgres, `SELECT concat_ws(' ', table_name, column_name, data_type, (is_nullable = 'NO')::int) FROM information_schema.columns
		WHERE table_schema = current_schema() AND table_name <> 'deedlog_schema' ORDER BY table_name, ordinal_position`), columns, "the columns")
	Equal(t, list(postgres, `SELECT indexname::text FROM pg_indexes WHERE schemaname = current_schema() AND indexname NOT LIKE '%key' ORDER BY 1`),
		list(sqlite, `SELECT name FROM sqlite_schema WHERE type = 'index' AND name LIKE 'deedlog%' ORDER BY 1`), "the indexes")
}

func TestTenantsWriteInParallel(t *testing.T) {
	s, url := newPostgresStore(t)
	defer holdLock(t, s, "acme")()
	OK(t, s.Write(ctx, "beta", appendOne))
	OK(t, opened(t, url).Write(ctx, "beta", appendOne))
	// So does the same tenant of a ledger in another schema.
	other, _ := newPostgresStore(t)
	OK(t, other.Write(ctx, "acme", appendOne))
}

func TestLookingUpANewTenantReadsNoEvents(t *testing.T) {
	s, _ := newPostgresStore(t)
	OK(t, s.Write(ctx, "acme", func(tx *Tx) error {
		for range 2000 {
			OK(t, appendOne(tx))
		}
		return nil
	}))
	OK(t, s.exec(`ANALYZE deedlog_events`))

	// Within one transaction the counts are the connection's own, and exact.
	tx := Must(s.reader.BeginTx(ctx, nil))
	defer func() { OK(t, tx.Rollback()) }()
	query := func(query string, args ...any) row { return tx.QueryRowContext(ctx, s.dialect.spell(query), args...) }
	rowsScanned := func() int {
		return Must(scanOne[int](query(`SELECT pg_stat_get_xact_tuples_returned('deedlog_events'::regclass)`)))
	}
	before := rowsScanned()
	// PostgreSQL plans for any tenant once a statement has run five times.
	for range 10 {
		Must(readTenant(query, "beta"))
	}
	Equal(t, rowsScanned()-before, 0, "the events that were scanned")
}

func TestFirstWords(t *testing.T) {
	for query, want := range map[string]string{
		"select 1;; Commit":                               "SELECT COMMIT",
		"-- commit\n/* a /* ; end */ ; end */ update t":   "UPDATE",
		`SELECT ';end', "a;end", E'\';end', 'x\'; END`:    "SELECT END",
		"DO $a$ BEGIN $$; END $a$; SELECT $1, a$b$; END;": "DO SELECT END",
		"select date'\\'; commit":                         "SELECT COMMIT",
	} {
		Equal(t, strings.Join(firstWords(query), " "), want, query)
	}
}

func TestABadURLShowsNoPassword(t *testing.T) {
	for _, url := range []string{"postgres://u:hunter2%@127.0.0.1/d", "postgres://u:hunter2/x@127.0.0.1/d", "mysql://u:hunter2@127.0.0.1/d"} {
		_, err := OpenPostgres(ctx, url, config)
		Refused(t, err, "URL")
		Equal(t, strings.Contains(err.Error(), "hunter2"), false, err.Error())
	}
}

func TestAHostThatStallsInMidStatementIsCutOff(t *testing.T) {
	s, url := newPostgresStore(t)
	other := opened(t, url)
	stalled, resume, done := make(chan bool), make(chan bool), make(chan error)
	go func() {
		done <- s.WriteAlone(ctx, "acme", func(tx *Tx) error {
			return tx.sql.insert("deedlog_step_keys", []string{"mac", "seq"}, func(yield func([]any) bool) {
				for i := 0; i < 20 && yield([]any{[]byte{byte(i)}, 1}); i++ {
				}
				close(stalled)
				<-resume
			})
		})
	}()
	<-stalled
	held := func() bool {
		return Must(scanOne[bool](other.reader.QueryRowContext(ctx, `SELECT NOT pg_try_advisory_xact_lock`+numbered(lockKey), "tenant acme")))
	}
	p := other.backend.(*postgres)
	p.evict(ctx, "acme", time.Minute)
	p.evict(ctx, "beta", 0)
	time.Sleep(50 * time.Millisecond)
	Equal(t, held(), true, "a session that has not stalled for long holds its lock")
	p.evict(ctx, "acme", time.Millisecond)
	OK(t, other.Write(ctx, "acme", appendOne))
	close(resume)
	Equal(t, <-done != nil, true, "its write has failed")
}

func TestARepeatWaitsForTheStandbyToo(t *testing.T) {
	server := NewPostgres(t, "fsync=off", "synchronous_standby_names=absent")
	url := server.URL("postgres", "postgres")
	local := url + "&synchronous_commit=local"
	OK(t, CreatePostgres(ctx, local, "example", key.Public()))
	write := func(s *Store) error {
		_, err := s.WriteOnce(ctx, "acme", Once{Key: "k"}, Needs{}, func(tx *Tx) ([]byte, error) { return []byte("1"), appendOne(tx) })
		return err
	}
	// This stands for a commit that the standby never got.
	OK(t, write(opened(t, local)))
	s, done := opened(t, url), make(chan error, 1)
	go func() { done <- write(s) }()
	for Must(Exec(local, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`)) == 0 {
		Equal(t, len(done), 0, "the answers before the standby's")
	}
	Refused(t, <-done, "may not be recorded")
}
