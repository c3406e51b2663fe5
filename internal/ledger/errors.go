package ledger

import (
	"fmt"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/record"
)

var errNoSession = errkind.Invalid.Errorf("the session is missing")

func errNoRun(tenant string, id uint64) error {
	return remedy.ListRuns.For(errkind.NotFound.Errorf("tenant %s has no run %d", tenant, id))
}

// errInput says which of several inputs was refused.
func errInput(what string, i, of int, err error) error {
	if of > 1 {
		err = fmt.Errorf("%s %d of %d: %w", what, i+1, of, err)
	}
	return errkind.Invalid.Mark(err)
}

// ErrNoEvents says that the tenant does not exist.
func (g Log) ErrNoEvents() error {
	return remedy.RecordOrNameTenant.For(errkind.NotFound.Errorf("tenant %s has no events", g.Tenant))
}

// ErrUnknownSession says that the tenant has no such session.
func (g Log) ErrUnknownSession(id string) error {
	return remedy.ListSessions.For(errkind.NotFound.Errorf("tenant %s has no session %.80q", g.Tenant, id))
}

// ErrBadTree says that the stored events or nodes do not lead to a signed root.
func (g Log) ErrBadTree() error {
	return store.Damaged("the events of tenant %s are not those that its checkpoint covers (log-inconsistent)", g.Tenant)
}

// Damage returns the error for a finding, which says what is not done because of it.
func Damage(outcome string, f sequence.Finding) error {
	err := fmt.Errorf("%w, so %s: %s at event %d of tenant %s (%s)", record.ErrDamaged, outcome, f.Reason, f.Seq, f.Tenant, f.Detail)
	return remedy.CheckAndRestore.For(err)
}

// FirstDamage is [Damage] for a scan's first finding, or nil if it has none.
func FirstDamage(outcome string, findings *sequence.Findings) error {
	if findings.Total() == 0 {
		return nil
	}
	return Damage(outcome, findings.List()[0])
}

// HashMismatch is the finding for an event that has been changed.
func HashMismatch(e *format.Event) sequence.Finding {
	return sequence.Finding{Reason: sequence.HashMismatch, Tenant: e.Tenant, Seq: e.Seq, Detail: "it is not as it was hashed"}
}
