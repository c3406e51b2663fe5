package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// A Tenant says which event key a tenant uses, and whether it may record.
type Tenant struct {
	Key       format.PublicKey
	RotatedAt uint64 // the last seq before those that Key signs
	Exists    bool   // false until its first event
	// Successor is the tenant whose first event retires this one, or "".
	Successor string
	// Recovering is set for all tenants at once, by [Store.SetRecovering] or with FromBackup.
	Recovering, FromBackup bool
	lost                   bool
}

// Check fails if the tenant has events and has lost the row that names its key.
func (t Tenant) Check(name string) error {
	if t.lost {
		return remedy.Reindex.For(fmt.Errorf("%w: it no longer says which key tenant %s uses", record.ErrDamaged, name))
	}
	return nil
}

// readTenant uses one statement. With two, a tenant's first event between them would look like a lost row.
// It asks for min(seq), since for EXISTS PostgreSQL expects an early match, and reads the whole table if there is none.
func readTenant(query rowSource, name string) (t Tenant, err error) {
	var key string
	err = query(`SELECT coalesce(t.event_key, l.event_key), coalesce(t.rotated_at, 0), t.tenant IS NOT NULL,
		CASE WHEN t.tenant IS NULL THEN (SELECT min(seq) FROM deedlog_events WHERE tenant = ?1) IS NOT NULL ELSE FALSE END,
		coalesce((SELECT tenant FROM deedlog_events WHERE `+succession+` AND target_id = ?1 LIMIT 1), ''), `+
		`l.recovering <> 0, l.recovering = 2
		FROM deedlog_ledger l LEFT JOIN deedlog_tenants t ON t.tenant = ?1`, name).
		Scan(&key, &t.RotatedAt, &t.Exists, &t.lost, &t.Successor, &t.Recovering, &t.FromBackup)
	if err != nil {
		return Tenant{}, err
	}
	t.Key, err = format.ParsePublicKey(key)
	t.lost = t.lost || err != nil
	return t, nil
}

const upsertTenant = `INSERT INTO deedlog_tenants (tenant, event_key, rotated_at) VALUES (?, ?, ?)
	ON CONFLICT (tenant) DO UPDATE SET event_key = excluded.event_key, rotated_at = excluded.rotated_at`

func (tx *Tx) saveTenant() error {
	if tx.stored.Exists && tx.stored.RotatedAt == tx.rotatedAt && tx.stored.Key == tx.key.Public() {
		return nil
	}
	return tx.sql.exec(upsertTenant, tx.tenant, tx.key.Public().String(), tx.rotatedAt)
}

// State returns what holds for the whole database: the key that a new tenant starts with, and
// whether it is recovering.
func (s *Store) State(ctx context.Context) (Tenant, error) {
	return s.Tenant(ctx, "") // which is no tenant's name
}

// Tenant returns a tenant's key, or the one that it would start with.
func (s *Store) Tenant(ctx context.Context, name string) (Tenant, error) {
	return readTenant(s.rows(ctx), name)
}

// Tenants returns the names of the tenants that have events, sorted. It skips
// through the events' own index, so no tenant can be hidden from it.
func (s *Store) Tenants(ctx context.Context) ([]string, error) {
	return collect(ctx, s, scanOne[string], `WITH RECURSIVE tenants (name) AS (
		SELECT min(tenant) FROM deedlog_events
		UNION ALL
		SELECT (SELECT min(tenant) FROM deedlog_events WHERE tenant > name) FROM tenants WHERE name IS NOT NULL
	) SELECT name FROM tenants WHERE name IS NOT NULL ORDER BY name`)
}

const insertLedger = `INSERT INTO deedlog_ledger (name, event_key) VALUES ($1, $2)`

// Name returns the name of the ledger that the database was made for.
func (s *Store) Name(ctx context.Context) (name string, err error) {
	err = s.lookups(ctx)(`SELECT name FROM deedlog_ledger`).Scan(&name)
	return name, err
}

// StartTenantsWith makes tenants that do not exist yet start with key in place of old. Once it
// returns, [Store.Tenants] lists every tenant that still has an older one.
func (s *Store) StartTenantsWith(ctx context.Context, old, key format.PublicKey) error {
	return s.exclusively(ctx, func(sql session) error {
		stored, err := scanOne[string](sql.row(`SELECT event_key FROM deedlog_ledger`))
		if err != nil {
			return err
		}
		if stored != old.String() && stored != key.String() {
			return errors.New("another host has rotated the event key meanwhile; copy its keys folder, but for marks/")
		}
		return sql.exec(`UPDATE deedlog_ledger SET event_key = ?`, key.String())
	})
}
