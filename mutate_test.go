package deedlog

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func invoices(t *testing.T) (f *fixture, count func() int) {
	f = newFixture(t)
	OK(t, f.Mutate(ctx, "acme", func(ctx context.Context, tx *Tx) error {
		_, err := tx.ExecContext(ctx, `CREATE TABLE invoices (id INTEGER PRIMARY KEY)`)
		return err
	}))
	return f, func() (n int) {
		OK(t, f.QueryRowContext(ctx, `SELECT count(*) FROM invoices`).Scan(&n))
		return n
	}
}

func TestMutateFailsWholeEvenIfErrorsAreIgnored(t *testing.T) {
	f, count := invoices(t)
	exec := func(statement string) func(context.Context, *Tx) {
		return func(ctx context.Context, tx *Tx) { _, _ = tx.ExecContext(ctx, statement) }
	}
	missteps := map[string]func(context.Context, *Tx){
		"a refused append":   func(_ context.Context, tx *Tx) { _, _ = tx.Append(event("audit.heartbeat")) },
		"a failed statement": exec(`INSERT INTO invoices VALUES (1)`),
		"a failed query":     func(ctx context.Context, tx *Tx) { _ = tx.QueryRowContext(ctx, `SELECT nothing`).Scan() },
		"a commit":           exec(`COMMIT`),
		"a hidden commit":    exec(`SELECT 1; END`),
		"a rollback":         exec(`ROLLBACK`),
		"an implied rollback": func(ctx context.Context, tx *Tx) {
			_ = tx.QueryRowContext(ctx, `INSERT OR ROLLBACK INTO invoices VALUES (1) RETURNING id`).Scan(new(int))
		},
		"a table with the ledger's prefix": exec(`CREATE TABLE deedlog_mine (x INTEGER)`),
		"a savepoint":                      exec(`SAVEPOINT s`),
		"a temporary table":                exec(`CREATE TABLE temp.z (x)`),
		"a temporary virtual table":        exec(`CREATE VIRTUAL TABLE temp.z USING fts5(x)`),
		"a pragma":                         exec(`PRAGMA synchronous = OFF`),
		"a dropped trigger":                exec(`DROP TRIGGER deedlog_events_are_kept`),
		"a changed key":                    exec(`UPDATE DEEDLOG_tenants SET event_key = ''`),
		"a shadowing table":                exec(`CREATE TEMP TABLE deedlog_events (x)`),
		"a trigger on events":              exec(`CREATE TRIGGER skip BEFORE INSERT ON deedlog_events BEGIN SELECT RAISE(IGNORE); END`),
		"a checkpoint":                     func(ctx context.Context, _ *Tx) { _, _ = f.Checkpoint(ctx, "acme", CheckpointOptions{}) },
		"an append outside":                func(ctx context.Context, _ *Tx) { _, _ = f.Append(ctx, "acme", event("a")) },
		"a queried commit":                 func(ctx context.Context, tx *Tx) { _ = tx.QueryRowContext(ctx, `/* ; */ commit`).Scan() },
	}
	if OnPostgres() {
		maps.Copy(missteps, map[string]func(context.Context, *Tx){
			"a dropped trigger":   exec(`DROP TRIGGER deedlog_events_are_kept ON deedlog_events`),
			"a dropped table":     exec(`DROP TABLE deedlog_vault`),
			"a replaced function": exec(`CREATE OR REPLACE FUNCTION deedlog_refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'`),
			"a setting":           exec(`SET synchronous_commit = off`),
			"a write in a block":  exec(`DO $x$ BEGIN DELETE FROM deedlog_runs; END $x$`),
			"a commit in a block": exec(`DO $$ BEGIN COMMIT; END $$`),
			"a shadowing table":   exec(`CREATE TEMP TABLE deedlog_events (x int)`),
			"a late failure": func(ctx context.Context, tx *Tx) {
				_ = tx.QueryRowContext(ctx, `SELECT 1 / (2 - n) FROM generate_series(1, 2) n`).Scan(new(int))
			},
		})
	}
	for name, misstep := range missteps {
		err := f.Mutate(ctx, "acme", func(ctx context.Context, tx *Tx) error {
			Must(tx.ExecContext(ctx, `INSERT INTO invoices VALUES (1)`))
			Must(tx.Append(event("invoice.create")))
			misstep(ctx, tx)
			_, _ = tx.ExecContext(ctx, `INSERT INTO invoices VALUES (2)`)
			return nil
		})
		Equal(t, err != nil, true, "the failure after "+name)
		Equal(t, count(), 0, "the rows after "+name)
		Equal(t, f.actions(), "deedlog.mutation", "the events after "+name)
	}
	f.append("acme", 1)
	Equal(t, f.verified(ExportOptions{}).Ranges["acme"].ToSeq, 2, "to_seq")
}

func TestMutateRollsBackOnErrorAndPanic(t *testing.T) {
	f, count := invoices(t)
	mutate := func(end func() error) (err error) {
		defer func() {
			if recover() != nil {
				err = errors.New("panicked")
			}
		}()
		return f.Mutate(ctx, "acme", func(ctx context.Context, tx *Tx) error {
			Must(tx.ExecContext(ctx, `INSERT INTO invoices VALUES (1)`))
			Must(tx.Append(event("invoice.create")))
			tx.QueryRowContext(ctx, `SELECT seq FROM deedlog_events`) // left open
			return end()
		})
	}
	Refused(t, mutate(func() error { return errors.New("declined") }), "declined")
	Refused(t, mutate(func() error { panic("bug") }), "panicked")
	Equal(t, count(), 0, "the rows")
	OK(t, mutate(func() error { return nil }))
	Equal(t, count(), 1, "the rows")
	Equal(t, f.actions(), "deedlog.mutation invoice.create", "the events")
}

func TestMutateFailsIfTheEventCannotBeStored(t *testing.T) {
	f, count := invoices(t)
	f.failInserts("deedlog_events")
	Refused(t, f.Mutate(ctx, "acme", func(ctx context.Context, tx *Tx) error {
		Must(tx.ExecContext(ctx, `INSERT INTO invoices VALUES (1)`))
		Must(tx.Append(event("invoice.create")))
		return nil
	}), "disk is full")
	Equal(t, count(), 0, "the rows")
}

func TestATxEndsWithItsCallback(t *testing.T) {
	f, _ := invoices(t)
	var kept *Tx
	var later func() error
	OK(t, f.Mutate(ctx, "acme", func(ctx context.Context, tx *Tx) error {
		kept, later = tx, func() error { _, err := f.Append(ctx, "acme", event("a")); return err }
		return nil
	}))
	_, err := kept.Append(event("a"))
	Equal(t, errors.Is(err, sql.ErrTxDone), true, "a late append is refused")
	_, err = kept.ExecContext(ctx, `INSERT INTO invoices VALUES (1)`)
	Equal(t, errors.Is(err, sql.ErrTxDone), true, "a late statement is refused")
	OK(t, later())
	Equal(t, kept.QueryRowContext(ctx, `SELECT 1`).Err() != nil, true, "a late query is refused")
	insert, want := `INSERT INTO invoices VALUES (1) RETURNING id`, "read-only"
	if !OnPostgres() {
		insert, want = `PRAGMA query_only = 0; `+insert, "readonly"
	}
	Refused(t, f.QueryRowContext(ctx, insert).Scan(new(int)), want)
}

func TestAGoroutineThatOutlivesItsCallbackChangesNothing(t *testing.T) {
	f, count := invoices(t)
	late := make(chan error)
	OK(t, f.Mutate(ctx, "acme", func(ctx context.Context, tx *Tx) error {
		Must(tx.Append(slices.Repeat([]Event{event("a")}, 500)...)) // so that the commit takes a while
		go func() {
			for _, err := tx.Append(); err == nil; _, err = tx.Append() { // until the callback has returned
				runtime.Gosched()
			}
			_, err := tx.ExecContext(ctx, `INSERT INTO invoices VALUES (1)`)
			late <- err
		}()
		return nil
	}))
	Equal(t, errors.Is(<-late, sql.ErrTxDone) && count() == 0, true, "the late statement is refused")
}

func TestCallersCanMigrateTheirOwnTables(t *testing.T) {
	f, _ := invoices(t)
	OK(t, f.Mutate(ctx, "acme", func(ctx context.Context, tx *Tx) error {
		_, err := tx.ExecContext(ctx, `ALTER TABLE invoices ADD COLUMN deedlog_seq INTEGER; CREATE INDEX by_seq ON invoices (deedlog_seq);
			UPDATE invoices SET deedlog_seq = 1; ALTER TABLE invoices RENAME TO bills; DROP TABLE bills`)
		return err
	}))
}

func TestAChangeWithNoEventGetsOneOfTheLedgers(t *testing.T) {
	f, _ := invoices(t)
	type statement struct {
		sql     string
		changes bool
	}
	statements := []statement{
		{`SELECT * FROM invoices`, false},
		{`INSERT INTO invoices VALUES (1)`, true},
		{`SELECT seq FROM deedlog_events`, false},
		{`INSERT INTO invoices VALUES (1) ON CONFLICT DO NOTHING`, false},
		{`UPDATE invoices SET id = 2 WHERE id = 7`, false},
		{`UPDATE invoices SET id = 2 RETURNING id`, true},
		{`DELETE FROM invoices`, true},
		{`CREATE TABLE IF NOT EXISTS invoices (id INTEGER)`, false},
		{`CREATE TABLE bills AS SELECT 1 AS id`, true},
		{`CREATE INDEX by_id ON bills (id)`, true},
		{`CREATE VIEW all_bills AS SELECT * FROM bills`, true},
		{`DROP VIEW all_bills`, true},
		{`ALTER TABLE bills RENAME TO debts`, true},
	}
	if OnPostgres() {
		statements = append(statements, []statement{
			{`SELECT * FROM debts FOR UPDATE`, false},
			{`CREATE FUNCTION owe() RETURNS void LANGUAGE sql AS 'INSERT INTO debts VALUES (2)'`, true},
			{`SELECT owe()`, true},
			{`WITH gone AS (DELETE FROM debts WHERE id = 2 RETURNING id) SELECT 1`, true},
			{`GRANT SELECT ON debts TO PUBLIC`, true},
			{`TRUNCATE debts`, true},
		}...)
	}
	for _, s := range append(statements, statement{`DROP TABLE debts`, true}) {
		before := f.actions()
		OK(t, f.Mutate(ctx, "acme", func(ctx context.Context, tx *Tx) error {
			return tx.QueryRowContext(ctx, s.sql).Err() // its row is left unread
		}))
		want := map[bool]string{true: " deedlog.mutation"}[s.changes]
		Equal(t, strings.TrimPrefix(f.actions(), before), want, "what is recorded of "+s.sql)
	}
	f.verified(ExportOptions{})
}

func TestAStepInTheCallersTransaction(t *testing.T) {
	f, count := invoices(t)
	run := Must(f.OpenRun(ctx, "acme", RunOptions{}))
	pay := func(run *Run, result error) error {
		return f.Mutate(ctx, "acme", func(ctx context.Context, tx *Tx) error {
			Must(tx.ExecContext(ctx, `INSERT INTO invoices SELECT count(*) FROM invoices`))
			_, _ = tx.Add(run, Step{Kind: ToolCall, Key: "call", Content: map[string][]byte{"input": []byte("17")}})
			_, _ = tx.Add(run, Step{Kind: ToolResult, Key: "result"})
			return result
		})
	}
	Refused(t, pay(run, errors.New("declined")), "declined")
	Refused(t, pay(Must(f.OpenRun(ctx, "beta", RunOptions{})), nil), "tenant acme")
	Refused(t, pay(f.Run("acme", 99), nil), "no run 99")
	Equal(t, count(), 0, "the rows after the failures")
	OK(t, pay(run, nil))
	OK(t, pay(run, nil)) // whose steps are skipped for their keys
	Must(run.Seal(ctx, ""))
	Equal(t, errors.Is(pay(run, nil), ErrSealed), true, "a sealed run fails the transaction")
	Equal(t, count(), 2, "the rows")
	Equal(t, f.actions(), "deedlog.mutation run.open run.tool_call run.tool_result deedlog.mutation run.seal", "the events")
	Equal(t, f.verified(ExportOptions{}).Ranges["acme"].SealedRuns, 1, "the sealed runs")
}
