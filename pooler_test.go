package deedlog

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// pooledFixture returns a ledger that reaches a database of its own through PgBouncer.
func pooledFixture(t *testing.T) (f *fixture, pooler *Pooler, database string) {
	f = &fixture{t: t, root: t.TempDir(), postgres: SharedPostgres(t)}
	database = f.postgres.Copy("template0")
	pooler = f.postgres.NewPooler(t, database)
	f.dir, f.url = filepath.Join(f.root, "ledger"), pooler.URL
	f.setClock("2026-06-02")
	OK(t, InitPostgres(ctx, f.dir, "example", f.url))
	f.Ledger = f.open()
	t.Cleanup(func() { OK(t, f.Close()) })
	return f, pooler, database
}

func TestALedgerWorksBehindAPooler(t *testing.T) {
	f, _, _ := pooledFixture(t)
	f.vaultOn()
	var writers sync.WaitGroup
	for i, host := range []*Ledger{f.Ledger, f.host(t), f.host(t)} {
		for n := range 4 {
			writers.Go(func() {
				tenant := fmt.Sprint("t", (i+n)%3)
				for range 5 {
					Must(host.Append(ctx, tenant, event("a")))
					Must(host.Checkpoint(ctx, tenant, CheckpointOptions{}))
				}
			})
		}
	}
	writers.Wait()
	f.append("acme", 100)
	OK(t, f.RotateKey(ctx))
	run := f.sealedRun(RunOptions{}, said("gone"))
	Equal(t, Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Run: run.ID()}})).Events, 1, "the erased events")
	Equal(t, Must(erase.NeedsScrub(ctx, f.engine)), false, "erased bytes are left")
	Equal(t, f.reindexed(), 0, "the wrong rows")
	Must(f.Backup(ctx, f.newPath(), BackupOptions{}))
	f.holds(f.checkpoint("acme"))

	OK(t, f.Mutate(ctx, "acme", func(ctx context.Context, tx *Tx) error {
		_, err := tx.ExecContext(ctx, `CREATE TABLE invoices (id INTEGER)`)
		return err
	}))
	var id int
	Refused(t, f.QueryRowContext(ctx, `INSERT INTO invoices VALUES (1) RETURNING id`).Scan(&id), "read-only")
	// No setting is left on any of the pooler's connections.
	for range 12 {
		var timeout string
		OK(t, f.QueryRowContext(ctx, `SELECT current_setting($1)`, "lock_timeout").Scan(&timeout))
		Equal(t, timeout, "0", "lock_timeout")
		f.append("acme", 1)
	}
}

func TestAFailoverBehindAPoolerGivesNoReceipt(t *testing.T) {
	for _, tenant := range []string{"acme", "idle", "new"} {
		f, pooler, primary := pooledFixture(t)
		f.append("idle", 1)
		f.append("acme", 1)
		pooler.FailOver(t, "postgres") // a database is copied only while nothing uses it
		older := f.postgres.Copy(primary)
		pooler.FailOver(t, primary)

		// Only another process of this host has seen the events that will be lost.
		other := f.open()
		Must(other.Append(ctx, "acme", event("a")))
		OK(t, other.Close())
		pooler.FailOver(t, older)
		_, err := f.Append(ctx, tenant, event("a"))
		Equal(t, errors.Is(err, ErrStale), true, fmt.Sprint("ErrStale in tenant ", tenant, ", in ", err))
		Equal(t, Must(f.engine.Store.Tenant(ctx, "")).Recovering, true, "the other hosts are stopped")
	}
}

func TestAHostHaltsTheOthersThoughTheyFillThePool(t *testing.T) {
	f, _, _ := pooledFixture(t)
	busy := f.host(t)
	OK(t, f.engine.Keyring.SetHead("acme", keyring.Head{Seq: 9}))
	var writers sync.WaitGroup
	var started sync.WaitGroup
	for n := range 12 {
		started.Add(1)
		writers.Go(func() {
			_, err := busy.Append(ctx, fmt.Sprint("t", n), event("a"))
			started.Done()
			for err == nil {
				_, err = busy.Append(t.Context(), fmt.Sprint("t", n), event("a"))
			}
		})
	}
	started.Wait()
	_, err := f.Append(ctx, "acme", event("a"))
	Refused(t, err, "once had 9 events")
	Equal(t, Must(f.engine.Store.Tenant(ctx, "")).Recovering, true, "the other hosts are stopped")
	writers.Wait()
}
