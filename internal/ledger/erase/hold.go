package erase

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// A hold is two events: one that places it, and perhaps one that lifts it. Its id is the seq of the
// first. A retired tenant takes no event, so its heir records them, with the target TENANT/ID.

// holdMeta is the meta of those events. It is signed, so its names are a format.
type holdMeta struct {
	Run     uint64 `json:"run,omitzero"`
	Session string `json:"session,omitzero"`
	Person  string `json:"person,omitzero"`
	Note    string `json:"note,omitzero"`
	// PlacedAt is set where a hold is stated again, since the event that placed it is about to be pruned.
	PlacedAt string `json:"placed_at,omitzero"`
}

// PlaceHold records a legal hold, and returns its id. The zero scope holds the whole tenant.
func PlaceHold(ctx context.Context, t *ledger.Tenant, scope record.Scope, note string) (id uint64, err error) {
	if err := t.CheckIsHostOrPerson(); err != nil {
		return 0, err
	}
	if err := errors.Join(checkScope(scope), format.CheckField("note", note)); err != nil {
		return 0, errkind.Invalid.Mark(err)
	}
	log := t.Log()
	if scope.Run != 0 {
		if _, err := log.Run(ctx, scope.Run); err != nil {
			return 0, err
		}
	}
	heir, err := log.Heir(ctx)
	if err != nil {
		return 0, err
	}
	var idsTaken uint64
	if heir != log {
		idsTaken, err = lastHoldID(ctx, log)
		if err != nil {
			return 0, err
		}
	}
	meta := holdMeta{Run: scope.Run, Session: scope.Session, Person: scope.Person, Note: note}
	err = heir.Write(ctx, func(tx *store.Tx) error {
		// A slip in the tenant's name must not pass for a hold.
		if tx.Head().Seq == 0 {
			return log.ErrNoEvents()
		}
		if err := t.NameAuthor(tx); err != nil {
			return err
		}
		id = idsTaken + tx.Head().Seq + 1
		tx.Append(holdEvent(store.ActionHold, log, heir, id, meta))
		return nil
	})
	if err != nil {
		return 0, err
	}
	return id, nil
}

// lastHoldID is past a retired tenant's events, and past its holds in an earlier heir.
func lastHoldID(ctx context.Context, log ledger.Log) (uint64, error) {
	holds, err := holdsOf(ctx, log)
	if err != nil {
		return 0, err
	}
	head, err := log.Head(ctx)
	if err != nil {
		return 0, err
	}
	last := head.Seq
	for _, h := range holds {
		last = max(last, h.ID)
	}
	return last, nil
}

func holdEvent(action string, log, heir ledger.Log, id uint64, meta holdMeta) store.Draft {
	subject := format.Upkeep(action)
	subject.TargetKind = "hold"
	subject.TargetID = strconv.FormatUint(id, 10)
	if heir != log {
		subject.TargetID = log.Tenant + "/" + subject.TargetID
	}
	return store.Draft{Subject: subject, Meta: format.Encode(meta)}
}

// LiftHold records that a hold has ended.
func LiftHold(ctx context.Context, t *ledger.Tenant, id uint64, note string) (record.Receipt, error) {
	if err := t.CheckIsHostOrPerson(); err != nil {
		return record.Receipt{}, err
	}
	if err := format.CheckField("note", note); err != nil {
		return record.Receipt{}, errkind.Invalid.Mark(err)
	}
	log := t.Log()
	heir, err := log.Heir(ctx)
	if err != nil {
		return record.Receipt{}, err
	}
	holds, err := holdsOf(ctx, log)
	if err != nil {
		return record.Receipt{}, err
	}
	i := slices.IndexFunc(holds, func(h hold) bool { return h.ID == id })
	if i < 0 {
		return record.Receipt{}, remedy.ListHolds.For(errkind.NotFound.Errorf("tenant %s has no hold %d", log.Tenant, id))
	}
	if holds[i].LiftedBy != 0 {
		return record.Receipt{}, errkind.Conflict.Errorf("hold %d was lifted already, by event %d", id, holds[i].LiftedBy)
	}
	var lifted store.Head
	err = heir.Write(ctx, func(tx *store.Tx) error {
		if err := t.NameAuthor(tx); err != nil {
			return err
		}
		lifted = tx.Append(holdEvent(store.ActionHoldLift, log, heir, id, holdMeta{Note: note}))
		return nil
	})
	if err != nil {
		return record.Receipt{}, err
	}
	return ledger.ReceiptOf(lifted), nil
}
