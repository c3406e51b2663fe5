package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// holdMeta is the meta of the events that place and lift a hold.
type holdMeta struct {
	Scope
	Note string `json:"note,omitzero"`
}

// PlaceHold records a legal hold, and returns its id. The zero Scope holds the
// whole tenant. A hold on a person also covers the events that only mention them.
func (l *Ledger) PlaceHold(ctx context.Context, tenant string, scope Scope, note string) (id uint64, err error) {
	if err := errors.Join(checkScope(scope), format.CheckField("note", note)); err != nil {
		return 0, err
	}
	if scope.Run != 0 {
		if _, err := l.Run(tenant, scope.Run).read(ctx); err != nil {
			return 0, err
		}
	}
	heir, err := l.heir(ctx, tenant)
	var taken uint64
	if err == nil && heir != tenant {
		taken, err = l.lastHoldID(ctx, tenant)
	}
	if err != nil {
		return 0, err
	}
	err = l.write(ctx, heir, func(tx *store.Tx) error {
		// A slip in the tenant's name must not pass for a hold.
		if tx.Head().Seq == 0 {
			return errNoEvents(tenant)
		}
		id = taken + tx.Head().Seq + 1
		tx.Append(holdEvent(store.ActionHold, tenant, heir, id, holdMeta{scope, note}))
		return nil
	})
	if err != nil {
		return 0, err
	}
	return id, nil
}

// lastHoldID is past a retired tenant's events, and past its holds in an earlier heir.
func (l *Ledger) lastHoldID(ctx context.Context, tenant string) (uint64, error) {
	holds, holdsErr := l.Holds(ctx, tenant)
	id, err := l.Size(ctx, tenant)
	for _, h := range holds {
		id = max(id, h.ID)
	}
	return id, cmp.Or(holdsErr, err)
}

// holdEvent targets the hold's id, or TENANT/ID where an heir records it.
func holdEvent(action, tenant, heir string, id uint64, meta holdMeta) store.Draft {
	subject := format.Upkeep(action)
	subject.TargetKind, subject.TargetID = "hold", strconv.FormatUint(id, 10)
	if heir != tenant {
		subject.TargetID = tenant + "/" + subject.TargetID
	}
	return store.Draft{Subject: subject, Meta: format.Encode(meta)}
}

// LiftHold records that a hold has ended.
func (l *Ledger) LiftHold(ctx context.Context, tenant string, id uint64, note string) (lifted Receipt, err error) {
	heir, heirErr := l.heir(ctx, tenant)
	holds, err := l.Holds(ctx, tenant)
	if err := errors.Join(heirErr, err, format.CheckField("note", note)); err != nil {
		return Receipt{}, err
	}
	switch i := slices.IndexFunc(holds, func(h Hold) bool { return h.ID == id }); {
	case i < 0:
		return Receipt{}, fmt.Errorf("tenant %s has no hold %d; `deedlog hold list` lists them", tenant, id)
	case holds[i].LiftedBy != 0:
		return Receipt{}, fmt.Errorf("hold %d was lifted already, by event %d", id, holds[i].LiftedBy)
	}
	err = l.write(ctx, heir, func(tx *store.Tx) error {
		lifted = receipt(tx.Append(holdEvent(store.ActionHoldLift, tenant, heir, id, holdMeta{Note: note})))
		return nil
	})
	if err != nil {
		return Receipt{}, err
	}
	return lifted, nil
}

// Holds lists a tenant's holds, lifted ones too, oldest first.
func (l *Ledger) Holds(ctx context.Context, tenant string) (holds []Hold, err error) {
	retired, err := l.retirements(ctx)
	if err := errors.Join(format.CheckName("tenant", tenant), err); err != nil {
		return nil, err
	}
	rows, err := l.store.HoldEvents(ctx, tenant)
	for r, i := retired[tenant], 0; r != nil && i < len(retired) && err == nil; r, i = retired[r.successor], i+1 {
		var more []*store.Row
		more, err = l.store.HoldEvents(ctx, r.successor)
		rows = append(rows, more...)
	}
	if err != nil {
		return nil, err
	}
	open := map[string]int{} // by id
	for _, row := range rows {
		sound, id, target := row.ComputeHash() == row.Hash, row.Seq, row.TargetID
		if of, number, elsewhere := strings.Cut(row.TargetID, "/"); elsewhere && of == tenant {
			id, _ = strconv.ParseUint(number, 10, 64)
			target = number
		} else if row.Tenant != tenant || elsewhere && sound {
			continue
		}
		if row.Action == store.ActionHold {
			var meta holdMeta
			unreadable := !sound || format.Decode(row.Meta, &meta) != nil
			if unreadable {
				meta = holdMeta{}
			}
			open[strconv.FormatUint(id, 10)] = len(holds)
			holds = append(holds, Hold{ID: id, Scope: meta.Scope, Note: meta.Note, PlacedAt: storedTime(row.OccurredAt), Unreadable: unreadable})
		} else if i, ok := open[target]; ok && sound {
			holds[i].LiftedBy = row.Seq
			delete(open, target)
		}
	}
	return holds, nil
}
