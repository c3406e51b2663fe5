package ledger

import (
	"context"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// A Retirement is the end of a tenant, as its successor's first event records it. Nothing
// is appended to a retired tenant.
type Retirement struct {
	format.Succession
	Successor string

	log Log
	// heir records for the tenant. It is the successor, unless that is retired too.
	heir string
}

// KeyEnd returns the seq at which an event key ends in the tenant, so that its lost events stay
// valid. The last of those may have handed over to the key, which then must not have ended.
func (r *Retirement) KeyEnd() uint64 {
	if r.Unsure {
		return keyring.Endless
	}
	return r.LastSeq + 1
}

// Retirements returns them by retired tenant. Only a signed event counts, so that nobody
// with the database can have a loss of events excused.
func (l *Ledger) Retirements(ctx context.Context) (map[string]*Retirement, error) {
	rows, err := l.Store.Successions(ctx)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	public, err := l.Keyring.Read()
	if err != nil {
		return nil, err
	}
	all := map[string]*Retirement{}
	for _, row := range rows {
		r := &Retirement{Successor: row.Tenant, log: l.Log(row.TargetID), heir: row.Tenant}
		// A check reports any other.
		if IsOwn(public, row) && format.DecodeMeta(row.Meta, &r.Succession) == nil {
			all[row.TargetID] = r
		}
	}
	for _, r := range all {
		for i := 0; i < len(all) && all[r.heir] != nil; i++ {
			r.heir = all[r.heir].Successor
		}
	}
	return all, nil
}

// Successors returns the retired tenants, each with its successor.
func (l *Ledger) Successors(ctx context.Context) (map[string]string, error) {
	all, err := l.Retirements(ctx)
	successors := map[string]string{}
	for tenant, r := range all {
		successors[tenant] = r.Successor
	}
	return successors, err
}

// LiveTenants returns those that have events and are not retired.
func (l *Ledger) LiveTenants(ctx context.Context) ([]string, error) {
	retired, err := l.Retirements(ctx)
	if err != nil {
		return nil, err
	}
	tenants, err := l.Tenants(ctx)
	return slices.DeleteFunc(tenants, func(tenant string) bool { return retired[tenant] != nil }), err
}

// Retirement returns nil for a tenant that is not retired.
func (g Log) Retirement(ctx context.Context) (*Retirement, error) {
	all, err := g.Ledger.Retirements(ctx)
	return all[g.Tenant], err
}

// Heir returns the log that records for this one, which is itself unless it is retired.
func (g Log) Heir(ctx context.Context) (Log, error) {
	r, err := g.Retirement(ctx)
	if r == nil {
		return g, err
	}
	return g.Ledger.Log(r.heir), nil
}

// checkLive refuses a retired tenant.
func (g Log) checkLive(ctx context.Context) error {
	r, err := g.Retirement(ctx)
	if r == nil {
		return err
	}
	return store.Retired(g.Tenant, r.heir)
}
