package deedlog

import (
	"context"

	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/ledger/retention"
)

// Erase removes the meta, salts and vault content of the selected events, records
// that in the ledger, and then calls [Ledger.Scrub]. It cannot be undone. Every
// hash stays, so evidence from before and after verifies, and a step that has a
// [Step.Key] is not recorded again. docs/reference/erasure.md says what it does not reach.
//
// The result is also valid with [ErrHeld] and [ErrUnscrubbed].
func (l *Ledger) Erase(ctx context.Context, tenant string, opts EraseOptions) (Erased, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return Erased{}, err
	}
	return erase.Erase(ctx, t, opts)
}

// Scrub removes from the database's files what erasures have left there, and reports
// whether there was anything. Writers go on meanwhile. Only the first scrub of a ledger
// from an earlier release rewrites the database while they wait, and may renumber the
// rowids of a table of the caller's that has no INTEGER PRIMARY KEY.
func (l *Ledger) Scrub(ctx context.Context) (scrubbed bool, err error) {
	return erase.Scrub(ctx, l.engine)
}

// PlaceHold records a legal hold, and returns its id. The zero Scope holds the
// whole tenant. A hold on a person also covers the events that only mention them.
func (l *Ledger) PlaceHold(ctx context.Context, tenant string, scope Scope, note string) (id uint64, err error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return 0, err
	}
	return erase.PlaceHold(ctx, t, scope, note)
}

// LiftHold records that a hold has ended.
func (l *Ledger) LiftHold(ctx context.Context, tenant string, id uint64, note string) (lifted Receipt, err error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return Receipt{}, err
	}
	return erase.LiftHold(ctx, t, id, note)
}

// Holds lists a tenant's holds, lifted ones too, oldest first.
func (l *Ledger) Holds(ctx context.Context, tenant string) (holds []Hold, err error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return nil, err
	}
	return erase.Holds(ctx, t)
}

// SetRetention records how long a tenant keeps content, details and events, and returns the seq of
// that event. It deletes nothing: a server does, or [Ledger.ApplyRetention].
func (l *Ledger) SetRetention(ctx context.Context, tenant string, policy Policy) (seq uint64, err error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return 0, err
	}
	return retention.Set(ctx, t, policy)
}

// Retention returns a tenant's policy, and what is due under it.
func (l *Ledger) Retention(ctx context.Context, tenant string) (Retention, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return Retention{}, err
	}
	return retention.Status(ctx, t)
}

// ApplyRetention deletes what the tenant's policy no longer keeps and no hold covers. It cannot be
// undone. Without a policy it does nothing. The result is also valid with an error.
func (l *Ledger) ApplyRetention(ctx context.Context, tenant string, opts RetentionOptions) (Retained, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return Retained{}, err
	}
	return retention.Apply(ctx, t, opts)
}
