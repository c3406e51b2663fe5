package erase

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/record"
)

// Holds lists a tenant's holds, lifted ones too, oldest first.
func Holds(ctx context.Context, t *ledger.Tenant) (listed []record.Hold, err error) {
	holds, err := holdsOf(ctx, t.Log())
	for _, h := range holds {
		listed = append(listed, h.Hold)
	}
	return listed, err
}

// NewestLift returns a number that changes when one of a tenant's holds is lifted. It is the seq of the newest
// such event. A successor's seqs count on from the tenant's last, so that they do not pass for the tenant's own.
func NewestLift(ctx context.Context, log ledger.Log) (uint64, error) {
	rows, err := holdEventsFor(ctx, log)
	if err != nil {
		return 0, err
	}
	for _, row := range slices.Backward(rows) {
		_, _, isOurs := identify(row, log.Tenant, true)
		if !isOurs || row.Action != store.ActionHoldLift {
			continue
		}
		if row.Tenant == log.Tenant {
			return row.Seq, nil
		}
		head, err := log.Head(ctx)
		return head.Seq + row.Seq, err
	}
	return 0, nil
}

// IsForRetired reports whether an event that places or lifts a hold does so for a tenant that its own has succeeded.
func IsForRetired(e *format.Event) bool { return strings.Contains(e.TargetID, "/") }

// A hold has the event that states it now, and those that did so earlier.
type hold struct {
	record.Hold
	statedBy *store.Row
	earlier  []uint64
}

// holdsOf errs on the side of holding: a damaged event may place a hold, and cannot lift one.
func holdsOf(ctx context.Context, log ledger.Log) (holds []hold, err error) {
	rows, err := holdEventsFor(ctx, log)
	if err != nil {
		return nil, err
	}
	inForce := map[string]int{} // their indexes, by id
	for _, row := range rows {
		isIntact := row.ComputeHash() == row.Hash
		id, target, isOurs := identify(row, log.Tenant, isIntact)
		if !isOurs {
			continue
		}
		i, found := inForce[target]
		isKnown := found && isIntact
		switch {
		case row.Action == store.ActionHold && isKnown:
			holds[i] = hold{holdIn(row, id, isIntact), row, append(holds[i].earlier, holds[i].statedBy.Seq)}
		case row.Action == store.ActionHold:
			inForce[strconv.FormatUint(id, 10)] = len(holds)
			holds = append(holds, hold{Hold: holdIn(row, id, isIntact), statedBy: row})
		case isKnown:
			holds[i].LiftedBy = row.Seq
			delete(inForce, target)
		}
	}
	return holds, nil
}

// holdEventsFor returns the events about holds in a log, and then in each of its successors.
func holdEventsFor(ctx context.Context, log ledger.Log) (rows []*store.Row, err error) {
	retired, err := log.Ledger.Retirements(ctx)
	if err != nil {
		return nil, err
	}
	tenant := log.Tenant
	for range len(retired) + 1 { // so that a ring of successors would end too
		more, err := log.Ledger.Store.HoldEvents(ctx, tenant)
		if err != nil {
			return nil, err
		}
		rows = append(rows, more...)
		if retired[tenant] == nil {
			break
		}
		tenant = retired[tenant].Successor
	}
	return rows, nil
}

// identify says whether an event is about a hold of this tenant. It returns the id of the hold if
// the event places one, and the id that the event targets, which counts if it lifts one.
func identify(row *store.Row, tenant string, isIntact bool) (placed uint64, target string, isOurs bool) {
	of, number, isByHeir := strings.Cut(row.TargetID, "/")
	if isByHeir && of == tenant {
		placed, _ = strconv.ParseUint(number, 10, 64)
		return placed, number, true
	}
	// The target of a damaged event may be what was changed.
	isForPredecessor := isByHeir && isIntact
	placed, err := strconv.ParseUint(row.TargetID, 10, 64)
	if err != nil || !isIntact {
		placed = row.Seq
	}
	return placed, row.TargetID, row.Tenant == tenant && !isForPredecessor
}

func holdIn(row *store.Row, id uint64, isIntact bool) record.Hold {
	hold := record.Hold{ID: id, PlacedAt: ledger.StoredTime(row.OccurredAt)}
	var meta holdMeta
	if !isIntact || format.Decode(row.Meta, &meta) != nil {
		hold.Unreadable = true
		return hold
	}
	hold.Scope = record.Scope{Run: meta.Run, Session: meta.Session, Person: meta.Person}
	hold.Note = meta.Note
	if meta.PlacedAt != "" {
		hold.PlacedAt = ledger.StoredTime(meta.PlacedAt)
	}
	return hold
}

// holdsStatedIn returns the holds in force whose events a log has: its own, and those on the tenants that it succeeds.
func holdsStatedIn(ctx context.Context, log ledger.Log) (stated []hold, err error) {
	retired, err := log.Ledger.Retirements(ctx)
	if err != nil {
		return nil, err
	}
	tenants := slices.Collect(maps.Keys(retired))
	if retired[log.Tenant] == nil {
		tenants = append(tenants, log.Tenant)
	}
	for _, tenant := range tenants {
		holds, err := holdsOf(ctx, log.Ledger.Log(tenant))
		if err != nil {
			return nil, err
		}
		for _, h := range holds {
			if h.LiftedBy == 0 && h.statedBy.Tenant == log.Tenant {
				stated = append(stated, h)
			}
		}
	}
	return stated, nil
}
