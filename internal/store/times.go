package store

import (
	"context"
	"time"

	"github.com/deedlog/deedlog/internal/format"
)

// Bounds returns, among events 1 to last, the first that was recorded at or after
// a period's start, and the first at or after its end. last+1 stands for none.
func (s *Store) Bounds(ctx context.Context, tenant string, p format.Period, last uint64) (first, after uint64, err error) {
	if first, err = s.firstAtOrAfter(ctx, tenant, p.Start, last); err == nil {
		after, err = s.firstAtOrAfter(ctx, tenant, p.End, last)
	}
	return first, after, err
}

// firstAtOrAfter needs no index, because time never decreases along a chain.
func (s *Store) firstAtOrAfter(ctx context.Context, tenant string, t time.Time, last uint64) (uint64, error) {
	low, high := uint64(1), last+1
	for low < high {
		middle := low + (high-low)/2
		e, err := s.Event(ctx, tenant, middle)
		if err != nil {
			return 0, err
		}
		if e.OccurredAt < format.Timestamp(t) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, nil
}

// displaced selects the steps whose own time is on another day than they were
// recorded. It is spelled as in the index of that name.
const displaced = `FROM deedlog_events WHERE substr(step_time, 1, 10) <> substr(occurred_at, 1, 10) AND tenant = ?1 `

// StepsOfOtherMonths counts the steps in span whose own time is in another month
// than they were recorded.
func (s *Store) StepsOfOtherMonths(ctx context.Context, tenant string, span format.Span) (n uint64, err error) {
	err = s.rows(ctx)(`SELECT count(*) `+displaced+
		`AND +seq BETWEEN ?2 AND ?3 AND substr(step_time, 1, 7) <> substr(occurred_at, 1, 7)`,
		tenant, span.From, span.To).Scan(&n)
	return n, err
}

// StepsAcross counts the steps that were recorded in a period though their own
// time is outside it, and those whose own time is in it though they were not.
func (s *Store) StepsAcross(ctx context.Context, tenant string, p format.Period) (in, out uint64, err error) {
	const recorded, own = `(occurred_at >= ?2 AND occurred_at < ?3)`, `(step_time >= ?2 AND step_time < ?3)`
	err = s.rows(ctx)(`SELECT count(*) FILTER (WHERE `+recorded+` AND NOT `+own+`),
		count(*) FILTER (WHERE `+own+` AND NOT `+recorded+`) `+displaced,
		tenant, format.Timestamp(p.Start), format.Timestamp(p.End)).Scan(&in, &out)
	return in, out, err
}
