package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/deedlog/deedlog/internal/fault"
	"github.com/deedlog/deedlog/internal/format"
)

// ErrRecovering is returned for every write between a restore and the end of its recovery.
var ErrRecovering = fmt.Errorf("%w: it is a backup, or its recovery has not finished.\n"+
	"Writing might sign a second history, so this ledger refuses. Run `deedlog recover`", ErrBehind)

// ErrRetired is returned for every write to a tenant that has a successor.
var ErrRetired = errors.New("is retired")

// Retired returns [ErrRetired] for a tenant.
func Retired(tenant, successor string) error {
	return fault.Conflict.Mark(fmt.Errorf("tenant %s %w, and takes no event; record to tenant %s", tenant, ErrRetired, successor))
}

// These are spelled as in their indexes.
const (
	succession     = `action = 'audit.succession'`
	retiredErasure = `action = 'audit.retired_erasure'`
)

// ErasedElsewhere is the erased_by of an event that was erased after its tenant was retired.
// It points past every range, so a verifier counts the event as withheld.
const ErasedElsewhere = format.MaxSeq

// SetRecovering makes every host refuse writes, or take them again.
func (s *Store) SetRecovering(ctx context.Context, on bool) error {
	return s.exclusively(ctx, func(sql session) error {
		return sql.exec(`UPDATE deedlog_ledger SET recovering = CASE WHEN ? THEN 1 ELSE 0 END`, on)
	})
}

// Replay puts back events that the database has lost, which the caller has verified and which
// follow its head, and repeats the erasures among them. The store must be recovering, and stay
// so until the tenant is reindexed.
func (s *Store) Replay(ctx context.Context, tenant string, rows []*Row) error {
	return s.exclusively(ctx, func(sql session) error {
		head, err := readHead(sql.row, tenant)
		if err != nil {
			return err
		} else if rows[0].Seq != head.Seq+1 || rows[0].PrevHash != head.Hash {
			return fmt.Errorf("tenant %s has changed meanwhile; let one recovery run at a time", tenant)
		}
		err = sql.insert("deedlog_events", eventColumns, func(yield func([]any) bool) {
			for _, r := range rows {
				if r.KeptDigest = r.MetaDigest(); !yield(r.values()) {
					return
				}
			}
		})
		for _, r := range rows {
			of, by := tenant, r.Seq
			if r.Action == format.ActionRetiredErasure {
				of, by = r.TargetID, ErasedElsewhere
			} else if r.Action != format.ActionErasure {
				continue
			}
			listed, parseErr := format.ParseErasure(r.Meta)
			if err = errors.Join(err, parseErr); err == nil {
				err = erase(sql, of, listed.Seqs, by)
			}
		}
		return err
	})
}

// Succeed retires a tenant with the first event of another, also while the store is recovering.
func (s *Store) Succeed(ctx context.Context, retired, successor string, meta format.Succession) error {
	tx := s.newTx(successor)
	tx.succeeds = true
	return s.exclusively(ctx, func(sql session) error {
		old, tenantErr := readTenant(sql.row, retired)
		kept, err := readHead(sql.row, retired)
		if err := errors.Join(tenantErr, err); err != nil {
			return err
		} else if old.Successor != "" {
			return Retired(retired, old.Successor)
		}
		meta.KeptSeq, meta.KeptHash, meta.LastSeq = kept.Seq, kept.Hash, max(meta.LastSeq, kept.Seq)
		return tx.run(sql, func(tx *Tx) error {
			if tx.head.Seq > 0 {
				return fmt.Errorf("tenant %s has events, so it cannot take the place of another", successor)
			}
			tx.Append(Draft{Subject: format.UpkeepOf(format.ActionSuccession, retired), Meta: format.Encode(meta)})
			return nil
		})
	})
}

// Successions returns the events that retire tenants.
func (s *Store) Successions(ctx context.Context) ([]*Row, error) {
	return collect(ctx, s, scanEvent, selectAnyEvents+succession)
}

// RetiredErasures returns the events that record erasures in a retired tenant.
func (s *Store) RetiredErasures(ctx context.Context, retired string) ([]*Row, error) {
	return collect(ctx, s, scanEvent, selectAnyEvents+retiredErasure+` AND target_id = ?`, retired)
}
