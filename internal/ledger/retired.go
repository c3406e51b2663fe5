package ledger

import (
	"context"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// A retirement is the end of a tenant, as its successor's first event records it. Nothing
// is appended to a retired tenant.
type retirement struct {
	format.Succession
	tenant, successor string
	// heir records for the tenant. It is the successor, unless that is retired too.
	heir string
}

// keyEnd returns the seq at which an event key ends in the tenant, so that its lost events stay
// valid. The last of those may have handed over to the key, which then must not have ended.
func (r *retirement) keyEnd() uint64 {
	if r.Unsure {
		return keyring.Endless
	}
	return r.LastSeq + 1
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
		// Check reports any other.
		if r := (&retirement{tenant: row.TargetID, successor: row.Tenant, heir: row.Tenant}); isOwn(public, row) && format.DecodeMeta(row.Meta, &r.Succession) == nil {
			all[r.tenant] = r
		}
	}
	for _, r := range all {
		for i := 0; i < len(all) && all[r.heir] != nil; i++ {
			r.heir = all[r.heir].successor
		}
	}
	return all, nil
}

// retirement returns nil for a tenant that is not retired.
func (l *Ledger) retirement(ctx context.Context, tenant string) (*retirement, error) {
	all, err := l.retirements(ctx)
	return all[tenant], err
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
	r, err := l.retirement(ctx, tenant)
	if r != nil {
		tenant = r.heir
	}
	return tenant, err
}

// checkLive refuses a retired tenant.
func (l *Ledger) checkLive(ctx context.Context, tenant string) error {
	r, err := l.retirement(ctx, tenant)
	if r != nil {
		err = store.Retired(tenant, r.heir)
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

// exceptWrittenOff leaves out the tenants that were retired as damaged, whose alarm would never end.
func (l *Ledger) exceptWrittenOff(ctx context.Context, tenants []string) ([]string, error) {
	retired, err := l.retirements(ctx)
	return slices.DeleteFunc(tenants, func(tenant string) bool { return retired[tenant] != nil && retired[tenant].Damaged }), err
}
