package deedlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/store"
)

// A retirement is the end of a tenant, as its successor's first event records it. Nothing
// is appended to a retired tenant, and no checkpoint of it is signed.
type retirement struct {
	format.Succession
	successor string
}

// retirements returns them by retired tenant. Only a signed event counts, so that nobody
// with the database can have a loss of events excused.
func (l *Ledger) retirements(ctx context.Context) (map[string]*retirement, error) {
	rows, err := l.store.Successions(ctx)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	public, err := l.keys.Read()
	if err != nil {
		return nil, err
	}
	all := map[string]*retirement{}
	for _, row := range rows {
		r := &retirement{successor: row.Tenant}
		if !isOwn(public, row) || format.DecodeMeta(row.Meta, &r.Succession) != nil {
			continue // which Check reports
		}
		all[row.TargetID] = r
	}
	return all, nil
}

// successors returns the tenants that [Ledger.Recover] has retired, each with its successor.
func (l *Ledger) successors(ctx context.Context) (map[string]string, error) {
	all, err := l.retirements(ctx)
	successors := map[string]string{}
	for tenant, r := range all {
		successors[tenant] = r.successor
	}
	return successors, err
}

// heir returns the tenant that records for this one, which is itself unless it is retired.
func (l *Ledger) heir(ctx context.Context, tenant string) (string, error) {
	retired, err := l.retirements(ctx)
	for range retired {
		if r := retired[tenant]; r != nil {
			tenant = r.successor
		}
	}
	return tenant, err
}

// checkLive refuses a retired tenant.
func (l *Ledger) checkLive(ctx context.Context, tenant string) error {
	heir, err := l.heir(ctx, tenant)
	if err == nil && heir != tenant {
		err = store.Retired(tenant, heir)
	}
	return err
}

// liveTenants returns those that have events and are not retired.
func (l *Ledger) liveTenants(ctx context.Context) ([]string, error) {
	retired, err := l.retirements(ctx)
	if err != nil {
		return nil, err
	}
	tenants, err := l.store.Tenants(ctx)
	return slices.DeleteFunc(tenants, func(tenant string) bool { return retired[tenant] != nil }), err
}

// exportable returns the tenants that have events, but for retired ones that have no checkpoint.
func (l *Ledger) exportable(ctx context.Context) ([]string, error) {
	retired, retiredErr := l.retirements(ctx)
	tenants, err := l.store.Tenants(ctx)
	return slices.DeleteFunc(tenants, func(tenant string) bool {
		if retired[tenant] == nil {
			return false
		}
		_, err := l.lastCover(ctx, tenant)
		return errors.Is(err, store.ErrRetired)
	}), cmp.Or(retiredErr, err)
}

// lastCover returns the newest checkpoint that a retired tenant has recorded, with the witnesses'
// cosignatures if any has them. Its evidence ends there.
func (l *Ledger) lastCover(ctx context.Context, tenant string) (*checkpoint, error) {
	if witnessed, err := l.newestAnchor(ctx, tenant, format.AnchorWitness); err == nil && witnessed != nil {
		return &witnessed.checkpoint, nil
	}
	row, err := l.store.NewestCheckpoint(ctx, tenant)
	if err != nil {
		return nil, err
	} else if row == nil {
		return nil, fmt.Errorf("tenant %s %w and has no checkpoint, so it gives no evidence", tenant, store.ErrRetired)
	}
	_, note, err := format.ParseCheckpointMeta(row.Meta)
	if err != nil || row.ComputeHash() != row.Hash {
		return nil, damage("no evidence is made", hashMismatch(&row.Event))
	}
	return recordedCheckpoint(note, row), nil
}

// settleRetired is [Ledger.settle] for a retired tenant, whose head is taken to be at its last cover.
func (l *Ledger) settleRetired(ctx context.Context, tenant string) (store.Head, format.PrivateKey, error) {
	c, err := l.lastCover(ctx, tenant)
	if err != nil {
		return store.Head{}, nil, err
	}
	// No tenant has the empty name, so it gives the newest key. A manifest may have that one.
	starting, err := l.store.Tenant(ctx, "")
	if err != nil {
		return store.Head{}, nil, err
	}
	key, err := l.signer(starting.Key)
	return store.Head{Seq: c.Size}, key, err
}

// coverRetired is [Ledger.cover] for a retired tenant.
func (l *Ledger) coverRetired(ctx context.Context, tenant string, serves func(*checkpoint) bool) (*checkpoint, error) {
	c, err := l.lastCover(ctx, tenant)
	if err == nil && !serves(c) {
		err = fmt.Errorf("tenant %s %w, so its evidence ends at its last checkpoint, of %d events", tenant, store.ErrRetired, c.Size)
	}
	return c, err
}
