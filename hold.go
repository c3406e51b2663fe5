package deedlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/store"
)

// A Hold keeps events from being erased, those recorded later included.
type Hold struct {
	ID uint64 `json:"hold"` // the seq of the event that placed it
	Scope
	Note     string    `json:"note,omitzero"`
	PlacedAt time.Time `json:"placed_at"`
	LiftedBy uint64    `json:"lifted_by,omitzero"` // the seq of the event that lifted it
	// Unreadable is set if its scope and note are erased or damaged. Such a hold
	// covers the whole tenant until it is lifted.
	Unreadable bool `json:"unreadable,omitzero"`
}

// holdMeta is the meta of the events that place and lift a hold.
type holdMeta struct {
	Scope
	Note string `json:"note,omitzero"`
}

// PlaceHold records a legal hold, and returns its id. The zero Scope holds the
// whole tenant. A hold on a person also covers the events that only mention them.
func (l *Ledger) PlaceHold(ctx context.Context, tenant string, scope Scope, note string) (id uint64, err error) {
	if err := errors.Join(scope.check(), format.CheckField("note", note)); err != nil {
		return 0, err
	}
	if scope.Run != 0 {
		if _, err := l.Run(tenant, scope.Run).read(ctx); err != nil {
			return 0, err
		}
	}
	err = l.write(ctx, tenant, func(tx *store.Tx) error {
		// A slip in the tenant's name must not pass for a hold.
		if tx.Head().Seq == 0 {
			return errNoEvents(tenant)
		}
		id = tx.Append(holdEvent(store.ActionHold, tx.Head().Seq+1, holdMeta{scope, note})).Seq
		return nil
	})
	if err != nil {
		return 0, err
	}
	return id, nil
}

func holdEvent(action string, id uint64, meta holdMeta) store.Draft {
	subject := format.Upkeep(action)
	subject.TargetKind, subject.TargetID = "hold", strconv.FormatUint(id, 10)
	return store.Draft{Subject: subject, Meta: format.Encode(meta)}
}

// LiftHold records that a hold has ended.
func (l *Ledger) LiftHold(ctx context.Context, tenant string, id uint64, note string) (lifted Receipt, err error) {
	holds, err := l.Holds(ctx, tenant)
	if err := errors.Join(err, format.CheckField("note", note)); err != nil {
		return Receipt{}, err
	}
	switch i := slices.IndexFunc(holds, func(h Hold) bool { return h.ID == id }); {
	case i < 0:
		return Receipt{}, fmt.Errorf("tenant %s has no hold %d; `deedlog hold list` lists them", tenant, id)
	case holds[i].LiftedBy != 0:
		return Receipt{}, fmt.Errorf("hold %d was lifted already, by event %d", id, holds[i].LiftedBy)
	}
	err = l.write(ctx, tenant, func(tx *store.Tx) error {
		lifted = receipt(tx.Append(holdEvent(store.ActionHoldLift, id, holdMeta{Note: note})))
		return nil
	})
	if err != nil {
		return Receipt{}, err
	}
	return lifted, nil
}

// Holds lists a tenant's holds, lifted ones too, oldest first.
func (l *Ledger) Holds(ctx context.Context, tenant string) (holds []Hold, err error) {
	rows, err := l.store.HoldEvents(ctx, tenant)
	if err := errors.Join(format.CheckName("tenant", tenant), err); err != nil {
		return nil, err
	}
	open := map[string]int{} // by id
	for _, row := range rows {
		sound := row.ComputeHash() == row.Hash
		if row.Action == store.ActionHold {
			var meta holdMeta
			unreadable := !sound || format.Decode(row.Meta, &meta) != nil
			if unreadable {
				meta = holdMeta{}
			}
			open[strconv.FormatUint(row.Seq, 10)] = len(holds)
			holds = append(holds, Hold{ID: row.Seq, Scope: meta.Scope, Note: meta.Note, PlacedAt: storedTime(row.OccurredAt), Unreadable: unreadable})
		} else if i, ok := open[row.TargetID]; ok && sound {
			holds[i].LiftedBy = row.Seq
			delete(open, row.TargetID)
		}
	}
	return holds, nil
}
