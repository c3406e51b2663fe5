package store

import (
	"context"
	"time"

	"github.com/deedlog/deedlog/internal/format"
)

// Bounds returns, among the events up to last that are not pruned, the first that was recorded at or
// after a period's start, and the first at or after its end. last+1 stands for none.
func (s *Store) Bounds(ctx context.Context, tenant string, p format.Period, last uint64) (first, after uint64, err error) {
	first, err = s.firstAtOrAfter(ctx, tenant, p.Start, last)
	if err != nil {
		return 0, 0, err
	}
	after, err = s.firstAtOrAfter(ctx, tenant, p.End, last)
	return first, after, err
}

// firstAtOrAfter needs no index, because time never decreases along a chain.
func (s *Store) firstAtOrAfter(ctx context.Context, tenant string, t time.Time, last uint64) (uint64, error) {
	state, err := s.PruneState(ctx, tenant)
	if err != nil {
		return 0, err
	}
	low, high := min(state.PrunedTo, last)+1, last+1
	for low < high {
		middle := low + (high-low)/2
		e, err := s.Event(ctx, tenant, middle)
		if err != nil {
			if now, _ := s.PruneState(ctx, tenant); now.PrunedTo >= middle {
				return s.firstAtOrAfter(ctx, tenant, t, last) // since it has just been pruned
			}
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

// SpansAround returns, in order, spans that hold all of the events up to last whose time is in a
// period, by a step's own time where it has one. Either end of the period may be zero.
func (s *Store) SpansAround(ctx context.Context, tenant string, p format.Period, last uint64) ([]format.Span, error) {
	const day, many = 24 * time.Hour, 50_000
	all := []format.Span{{From: 1, To: last}}
	if p.Start.Year() < 1 || p.End.Year() < 1 || max(p.Start.Year(), p.End.Year()) >= 9999 {
		return all, nil // near there, times cease to sort as text
	}
	end := format.Timestamp(p.End)
	if p.End.IsZero() {
		p.End = time.Date(9999, 12, 30, 0, 0, 0, 0, time.UTC)
		end = "a" // sorts after every timestamp
	}
	// Every event but a displaced step was recorded on the day of its time.
	wholeDays := format.Period{Start: p.Start.Truncate(day), End: p.End.Truncate(day).Add(day)}
	first, after, err := s.Bounds(ctx, tenant, wholeDays, last)
	if err != nil {
		return nil, err
	}
	recorded := format.Span{From: first, To: after - 1}

	var n int
	var moved format.Span // holds the period's displaced steps
	err = s.rows(ctx)(`SELECT count(*), coalesce(min(seq), 1), coalesce(max(seq), 0) FROM (SELECT seq `+displaced+
		`AND step_time >= ?2 AND step_time < ?3 LIMIT ?4) AS found`, tenant, format.Timestamp(p.Start), end, many).
		Scan(&n, &moved.From, &moved.To)
	if err != nil || n == many {
		return all, err
	}
	// The later span is cut so that the two do not overlap.
	if moved.From < recorded.From {
		recorded.From = max(recorded.From, moved.To+1)
		return []format.Span{moved, recorded}, nil
	}
	moved.From = max(moved.From, recorded.To+1)
	return []format.Span{recorded, moved}, nil
}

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
