package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/deedlog/deedlog/internal/format"
)

// This file has what a retention policy needs for content and details.

// NewestPolicy returns the newest audit.retention event, or nil.
func (s *Store) NewestPolicy(ctx context.Context, tenant string) (*Row, error) {
	return s.find(ctx, tenant, ` AND action = 'audit.retention' ORDER BY seq`+newest)
}

// NewestPolicy returns the seq of that event, or 0.
func (tx *Tx) NewestPolicy() (uint64, error) {
	return scanOne[uint64](tx.sql.row(`SELECT coalesce(max(seq), 0) FROM deedlog_events WHERE tenant = ? AND action = 'audit.retention'`,
		tx.tenant))
}

// DetailsExpiredTo returns how far the policy has been applied to details. What a hold has kept is
// due again once that is lifted, so it is 0 unless the newest lifting is still the same.
func (s *Store) DetailsExpiredTo(ctx context.Context, tenant string, newestLift uint64) (uint64, error) {
	seq, err := scanOne[uint64](s.rows(ctx)(`SELECT details_to FROM deedlog_expiry WHERE tenant = ? AND lift = ?`, tenant, newestLift))
	if errors.Is(err, sql.ErrNoRows) {
		return 0, nil
	}
	return seq, err
}

// SetDetailsExpiredTo notes that. If a crash loses the note, the same events are only looked at again.
func (s *Store) SetDetailsExpiredTo(ctx context.Context, tenant string, seq, newestLift uint64) error {
	return s.transactAside(ctx, tenant+"/expiry", func(sql session) error {
		return sql.exec(`INSERT INTO deedlog_expiry (tenant, details_to, lift) VALUES (?, ?, ?)
			ON CONFLICT (tenant) DO UPDATE SET details_to = excluded.details_to, lift = excluded.lift`, tenant, seq, newestLift)
	}, func() {})
}

// Vaulted returns the first steps of a span that have an entry in the vault, as many as one transaction may erase.
func (s *Store) Vaulted(ctx context.Context, tenant string, span format.Span) ([]uint64, error) {
	return collect(ctx, s, scanOne[uint64], `SELECT seq FROM deedlog_vault WHERE tenant = ? AND seq BETWEEN ? AND ? ORDER BY seq LIMIT ?`,
		tenant, span.From, span.To, portionEvents)
}

// EraseContent deletes the vault's entries of the first of some steps, stages the event that says so, and returns
// how many it took. It writes at once, so it is only for [Store.WriteAlone]. The tenant is as for [Tx.Erase].
func (tx *Tx) EraseContent(tenant string, seqs []uint64, reason string) (int, error) {
	portion, err := tx.store.withinBytes(tx.sql, tenant, seqs)
	if err != nil {
		return 0, err
	}
	subject := format.Upkeep(format.ActionContentErasure)
	if tenant != tx.tenant {
		subject = format.UpkeepOf(format.ActionContentErasure, tenant)
	}
	tx.Append(Draft{Subject: subject, Meta: format.Encode(format.Erasure{Seqs: format.RangesOf(portion), Reason: reason})})
	return len(portion), tx.store.clearContent(tx.sql, tenant, portion)
}

// CheckMayErase refuses a role of PostgreSQL that does not own the tables, such as a server's.
func (s *Store) CheckMayErase(ctx context.Context) error {
	if s.dialect != postgresDialect {
		return nil
	}
	isOwner, err := scanOne[bool](s.rows(ctx)(`SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'deedlog_events'::regclass`))
	if err == nil && !isOwner {
		return errNotOwner
	}
	return err
}
