package store

import (
	"context"

	"github.com/deedlog/deedlog/internal/format"
)

// The actions that place and lift a legal hold.
const (
	ActionHold     = "deedlog.hold"
	ActionHoldLift = "deedlog.hold_lift"
)

// ofHolds is spelled as in the index deedlog_holds.
const ofHolds = ` AND action IN ('deedlog.hold', 'deedlog.hold_lift')`

// HoldEvents returns a tenant's events that placed and lifted holds, in order.
func (s *Store) HoldEvents(ctx context.Context, tenant string) ([]*Row, error) {
	return collect(ctx, s, scanEvent, selectEvents+ofHolds+` ORDER BY seq`, tenant)
}

// HoldsOrErasuresAfter reports whether a stored event after seq changes what may
// be erased.
func (tx *Tx) HoldsOrErasuresAfter(seq uint64) (found bool, err error) {
	err = tx.sql.row(`SELECT EXISTS (SELECT 1 FROM deedlog_events WHERE tenant = ? AND seq > ? AND action IN (?, ?, ?, ?))`,
		tx.tenant, seq, ActionHold, ActionHoldLift, format.ActionErasure, format.ActionRetiredErasure).Scan(&found)
	return found, err
}

// Erase takes the meta, salts and vault entries of stored events, in at most [format.MaxErasureRanges] ranges,
// and stages the event that says so. It writes at once, so it is only for [Store.WriteAlone].
//
// The tenant is the transaction's own, or a retired one that it has succeeded.
func (tx *Tx) Erase(tenant string, seqs format.Ranges, reason string) (erasure uint64, err error) {
	subject := format.Upkeep(format.ActionErasure)
	erasedBy := tx.head.Seq + 1
	if tenant != tx.tenant {
		subject = format.UpkeepOf(format.ActionRetiredErasure, tenant)
		erasedBy = ErasedElsewhere
	}
	event := tx.Append(Draft{Subject: subject, Meta: format.Encode(format.Erasure{Seqs: seqs, Reason: reason})})
	return event.Seq, erase(tx.sql, tenant, seqs, erasedBy)
}

func erase(w session, tenant string, seqs format.Ranges, by uint64) error {
	for _, r := range seqs {
		err := w.exec(`UPDATE deedlog_events SET meta = NULL, meta_blind = NULL, salts = NULL, step_time = NULL, erased_by = ?
				WHERE tenant = ? AND seq BETWEEN ? AND ? AND meta IS NOT NULL`, by, tenant, r[0], r[1])
		if err != nil {
			return err
		}
		err = w.exec(`DELETE FROM deedlog_vault WHERE tenant = ? AND seq BETWEEN ? AND ?`, tenant, r[0], r[1])
		if err != nil {
			return err
		}
	}
	if err := wipeAccount(w, tenant); err != nil {
		return err
	}
	return w.exec(`UPDATE deedlog_ledger SET unscrubbed = unscrubbed + 1`)
}

// Unscrubbed reports whether erased bytes may still be in the database's files.
func (s *Store) Unscrubbed(ctx context.Context) (pending bool, err error) {
	err = s.rows(ctx)(`SELECT unscrubbed > 0 FROM deedlog_ledger`).Scan(&pending)
	return pending, err
}

// Scrub rewrites the database's files, so that they hold no bytes of what was erased.
// Writers wait meanwhile.
func (s *Store) Scrub(ctx context.Context) error {
	if err := s.hold(ctx); err != nil {
		return err
	}
	defer s.busy.Done()
	return s.backend.scrub(ctx)
}
