package retention

import (
	"context"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/record"
)

// A survey is where a tenant stands under a policy.
type survey struct {
	log     ledger.Log
	policy  policy
	cutoffs cutoffs
	pruned  ledger.Pruning

	holds      int // in force
	newestLift uint64
	// The events that are past each time, and that the policy has not come to.
	content, details, events format.Span
}

func newSurvey(ctx context.Context, t *ledger.Tenant, p policy) (s *survey, err error) {
	log := t.Log()
	s = &survey{log: log, policy: p, cutoffs: p.cutoffs(log.Ledger.Now())}
	s.pruned, err = log.Pruning(ctx)
	if err != nil {
		return nil, err
	}
	s.holds, err = countHolds(ctx, t)
	if err != nil {
		return nil, err
	}
	s.newestLift, err = erase.NewestLift(ctx, log)
	if err != nil {
		return nil, err
	}
	expiredTo, err := log.Ledger.Store.DetailsExpiredTo(ctx, log.Tenant, s.newestLift)
	if err != nil {
		return nil, err
	}
	s.events, err = s.spanBefore(ctx, s.cutoffs.events)
	if err != nil {
		return nil, err
	}
	s.details, err = s.spanBefore(ctx, s.cutoffs.details)
	if err != nil {
		return nil, err
	}
	s.details.From = max(s.details.From, expiredTo+1)
	s.content, err = s.spanBefore(ctx, s.cutoffs.content)
	return s, err
}

func countHolds(ctx context.Context, t *ledger.Tenant) (inForce int, err error) {
	holds, err := erase.Holds(ctx, t)
	for _, hold := range holds {
		if hold.LiftedBy == 0 {
			inForce++
		}
	}
	return inForce, err
}

// An Occasion is all that decides what is due. While it stays the same, [Apply] finds nothing new.
type Occasion struct {
	Policy     record.Policy
	day        string
	newestLift uint64
}

// OccasionOf is quick, and zero for a tenant that has no policy.
func OccasionOf(ctx context.Context, t *ledger.Tenant) (Occasion, error) {
	p, err := policyOf(ctx, t.Log())
	if err != nil || p.seq == 0 {
		return Occasion{}, err
	}
	newestLift, err := erase.NewestLift(ctx, t.Log())
	return Occasion{Policy: p.plain(), day: t.Log().Ledger.Now().UTC().Format(time.DateOnly), newestLift: newestLift}, err
}

// spanBefore returns the events that are not pruned, and were recorded before a time.
func (s *survey) spanBefore(ctx context.Context, cutoff time.Time) (format.Span, error) {
	span := format.Span{From: s.pruned.To + 1}
	head, err := s.log.Head(ctx)
	if err != nil || cutoff.IsZero() {
		return span, err
	}
	first, _, err := s.log.Ledger.Store.Bounds(ctx, s.log.Tenant, format.Period{Start: cutoff, End: cutoff}, head.Seq)
	if err != nil {
		return span, err
	}
	span.To = first - 1
	return span, nil
}

func sizeOf(span format.Span) uint64 { return max(span.To+1, span.From) - span.From }

// Status returns a tenant's policy, and what is due under it. It writes nothing.
func Status(ctx context.Context, t *ledger.Tenant) (record.Retention, error) {
	p, err := policyOf(ctx, t.Log())
	if err != nil {
		return record.Retention{}, err
	}
	return statusUnder(ctx, t, p)
}

// Preview is [Status] as it would be under another policy.
func Preview(ctx context.Context, t *ledger.Tenant, p record.Policy) (record.Retention, error) {
	parsed, err := parseAndCheck(p)
	if err != nil {
		return record.Retention{}, err
	}
	return statusUnder(ctx, t, parsed)
}

func statusUnder(ctx context.Context, t *ledger.Tenant, p policy) (record.Retention, error) {
	s, err := newSurvey(ctx, t, p)
	if err != nil {
		return record.Retention{}, err
	}
	status := record.Retention{
		Policy:   p.plain(),
		Seq:      p.seq,
		SetAt:    ledger.StoredTime(p.setAt),
		SetIn:    p.setIn,
		PrunedTo: s.pruned.To,
		PrunedAt: ledger.StoredTime(s.pruned.LastAt),
		Holds:    s.holds,
	}
	status.Events, err = s.expiry(ctx, s.cutoffs.events, sizeOf(s.events), s.events.From)
	if err != nil {
		return status, err
	}
	status.Details, err = s.expiry(ctx, s.cutoffs.details, sizeOf(s.details), s.details.From)
	if err != nil {
		return status, err
	}
	status.Content, err = s.contentExpiry(ctx)
	return status, err
}

func (s *survey) contentExpiry(ctx context.Context) (record.Expiry, error) {
	database := s.log.Ledger.Store
	vaulted, err := database.Vaulted(ctx, s.log.Tenant, s.content)
	if err != nil || len(vaulted) == 0 {
		return record.Expiry{Before: s.cutoffs.content}, err
	}
	due, _, err := database.VaultSize(ctx, s.log.Tenant, format.Ranges{{s.content.From, s.content.To}})
	if err != nil {
		return record.Expiry{}, err
	}
	return s.expiry(ctx, s.cutoffs.content, due, vaulted[0])
}

func (s *survey) expiry(ctx context.Context, cutoff time.Time, due, first uint64) (record.Expiry, error) {
	expiry := record.Expiry{Before: cutoff, Due: due}
	if due == 0 {
		return expiry, nil
	}
	row, err := s.log.Event(ctx, first)
	if err != nil {
		return expiry, err
	}
	expiry.DueSince = ledger.StoredTime(row.OccurredAt)
	return expiry, nil
}
