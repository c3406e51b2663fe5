package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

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
// be erased. A new policy does too.
func (tx *Tx) HoldsOrErasuresAfter(seq uint64) (found bool, err error) {
	err = tx.sql.row(`SELECT EXISTS (SELECT 1 FROM deedlog_events WHERE tenant = ? AND seq > ? AND action IN (?, ?, ?, ?, ?))`,
		tx.tenant, seq, ActionHold, ActionHoldLift, format.ActionErasure, format.ActionRetiredErasure, format.ActionRetention).Scan(&found)
	return found, err
}

// Erase stages an event which says that stored events, in at most [format.MaxErasureRanges] ranges, have lost
// their meta, salts and vault entries. It writes at once, so it is only for [Store.WriteAlone].
//
// It clears only a first portion of the rows, so that no writer waits long. [Store.FinishErasures] clears the rest.
// The tenant is the transaction's own, or a retired one that it has succeeded.
func (tx *Tx) Erase(tenant string, seqs format.Ranges, reason string) (erasure uint64, err error) {
	subject := format.Upkeep(format.ActionErasure)
	if tenant != tx.tenant {
		subject = format.UpkeepOf(format.ActionRetiredErasure, tenant)
	}
	event := tx.Append(Draft{Subject: subject, Meta: format.Encode(format.Erasure{Seqs: seqs, Reason: reason})})
	pending := erasing{recordedIn: tx.tenant, seq: event.Seq, tenant: tenant}
	if !tx.hasCleared {
		tx.hasCleared = true
		pending.clearedTo, err = tx.store.clearSome(tx.sql, tenant, seqs, 0, pending.erasedBy())
	}
	if err != nil || pending.clearedTo == allCleared {
		return event.Seq, err
	}
	return event.Seq, tx.sql.exec(`INSERT INTO deedlog_erasing (recorded_in, seq, tenant, cleared_to) VALUES (?, ?, ?, ?)`,
		pending.recordedIn, pending.seq, pending.tenant, pending.clearedTo)
}

// An erasing is an erasure that is on record, and has rows left to clear.
type erasing struct {
	recordedIn, tenant string
	seq, clearedTo     uint64
}

func (e erasing) erasedBy() uint64 {
	if e.tenant != e.recordedIn {
		return ErasedElsewhere
	}
	return e.seq
}

// FinishErasures clears the rest of the rows that erasures list, in short transactions. isOwn says whether
// the ledger has signed an event, so that nobody with only the database can have it erase anything.
// It takes the erasures that one tenant has recorded or is the subject of, or all if the tenant is "".
func (s *Store) FinishErasures(ctx context.Context, tenant string, isOwn func(*Row) bool) error {
	if err := s.hold(ctx); err != nil {
		return err
	}
	defer s.busy.Done()
	for {
		var e erasing
		err := s.rows(ctx)(`SELECT recorded_in, seq, tenant, cleared_to FROM deedlog_erasing
			WHERE ?1 = '' OR recorded_in = ?1 OR tenant = ?1 ORDER BY recorded_in, seq LIMIT 1`, tenant).
			Scan(&e.recordedIn, &e.seq, &e.tenant, &e.clearedTo)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := s.finishErasure(ctx, e, isOwn); err != nil {
			return err
		}
	}
}

func (s *Store) finishErasure(ctx context.Context, e erasing, isOwn func(*Row) bool) error {
	event, err := s.Event(ctx, e.recordedIn, e.seq)
	if err != nil {
		return err
	}
	listed, err := format.ParseErasure(event.Meta)
	isOfOwnTenant := event.Action == format.ActionErasure && e.tenant == e.recordedIn
	isOfRetired := event.Action == format.ActionRetiredErasure && e.tenant == event.TargetID
	isErasure := err == nil && (isOfOwnTenant || isOfRetired)
	if !isErasure || !isOwn(event) {
		return Damaged("event %d of tenant %s is not the erasure that is under way", e.seq, e.recordedIn)
	}
	const ofErasure = ` WHERE recorded_in = ? AND seq = ?`
	// A crash between two portions leaves the rest listed, for the next scrub.
	var reached uint64
	clearNext := func(sql session) (err error) {
		reached, err = s.clearSome(sql, e.tenant, listed.Seqs, e.clearedTo, e.erasedBy())
		switch {
		case err != nil:
			return err
		case reached == allCleared:
			return sql.exec(`DELETE FROM deedlog_erasing`+ofErasure, e.recordedIn, e.seq)
		}
		return sql.exec(`UPDATE deedlog_erasing SET cleared_to = ?`+ofErasure, reached, e.recordedIn, e.seq)
	}
	for e.clearedTo != allCleared {
		if err := s.transactGently(ctx, e.tenant, clearNext); err != nil {
			return err
		}
		e.clearedTo = reached
	}
	return nil
}

// transactGently runs one of many transactions under a tenant's lock. It then leaves the lock to
// others for a while, since a process that waits for it needs a moment to wake up.
func (s *Store) transactGently(ctx context.Context, tenant string, f func(session) error) error {
	began := time.Now()
	if err := s.backend.transact(ctx, tenant, f, func() {}); err != nil {
		return err
	}
	time.Sleep(min(time.Since(began)/2, 50*time.Millisecond))
	return ctx.Err()
}
