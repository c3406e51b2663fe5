package manage

import (
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/ledger/retention"
	"github.com/deedlog/deedlog/record"
)

type retentionScreen struct {
	screen
	record.Retention
	Parts []retention.Part
	// IsBehind is set if something has been due for days, and no hold can be the reason.
	IsBehind bool
}

func showRetention(v visit) error {
	status, err := retention.Status(v.Context(), v.tenant)
	if err != nil {
		return err
	}
	r := &retentionScreen{Retention: status, Parts: retention.Parts(status)}
	isOverdue := func(p retention.Part) bool { return p.Due > 0 && p.Before.Sub(p.DueSince) > 48*time.Hour }
	r.IsBehind = status.Holds == 0 && slices.ContainsFunc(r.Parts, isOverdue)
	return v.administration("retention", "Retention", r)
}

// IsSet is false for a policy that keeps all for good.
func (r *retentionScreen) IsSet() bool { return r.Policy != record.Policy{} }
