package store

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
)

// This file reads the record for the account.

// inLists runs a query for some of the values at a time. The query has %s for the list, which is its
// last parameter. Lists have few lengths, so that there are few statements to prepare.
func inLists[T any](values []T, run func(query string, args ...any) error, query string, args ...any) error {
	const longest = 64
	for some := range slices.Chunk(values, longest) {
		length := 1
		for length < len(some) {
			length *= 8
		}
		all := slices.Clone(args)
		for i := range length {
			all = append(all, some[min(i, len(some)-1)])
		}
		if err := run(fmt.Sprintf(query, "(?"+strings.Repeat(", ?", length-1)+")"), all...); err != nil {
			return err
		}
	}
	return nil
}

func collectIn[T, V any](ctx context.Context, s *Store, scan func(row) (T, error), values []V, query string, args ...any) ([]T, error) {
	var all []T
	err := inLists(values, func(query string, args ...any) error {
		items, err := collect(ctx, s, scan, query, args...)
		all = append(all, items...)
		return err
	}, query, args...)
	return all, err
}

// collectByKey is collectIn for a column of the index, whose query has only the tenant as another parameter. Such a column has
// no statistics, so PostgreSQL would take a list of keys to select much of the table, and read it all. It is made to look up each key.
func collectByKey[T any, K string | int64](
	ctx context.Context, s *Store, scan func(row) (T, error), keys []K, query, tenant string,
) ([]T, error) {
	if s.dialect.inProcess || len(keys) == 0 {
		return collectIn(ctx, s, scan, keys, query, tenant)
	}
	list := `unnest(?2::text[])`
	if _, areNumbers := any(keys).([]int64); areNumbers {
		list = `unnest(?2::bigint[])`
	}
	lookup := fmt.Sprintf(query, `(wanted)`)
	return collect(ctx, s, scan, `SELECT found.* FROM `+list+` AS wanted, LATERAL (`+lookup+` OFFSET 0) AS found`, tenant, keys)
}

// A SessionSeq is a session and one of its events.
type SessionSeq struct {
	Session string
	Seq     uint64
}

func scanSessionSeq(r row) (found SessionSeq, err error) {
	err = r.Scan(&found.Session, &found.Seq)
	return found, err
}

// SessionsIn returns the sessions that have a run's event, a transition or a review in a span, each with
// the last of those, in that order.
func (s *Store) SessionsIn(ctx context.Context, tenant string, span format.Span) ([]SessionSeq, error) {
	return collect(ctx, s, scanSessionSeq, `SELECT session, max(seq) FROM (
			SELECT (SELECT session FROM deedlog_runs r WHERE r.tenant = ?1 AND r.run = e.run) AS session, e.seq
			FROM (SELECT run, max(seq) AS seq FROM deedlog_events WHERE tenant = ?1 AND seq BETWEEN ?2 AND ?3 GROUP BY +run, run) e
			UNION ALL
			SELECT session, audit_seq FROM deedlog_session_history WHERE tenant = ?1 AND audit_seq BETWEEN ?2 AND ?3
			UNION ALL
			SELECT target_id, seq FROM deedlog_events WHERE tenant = ?1 AND seq BETWEEN ?2 AND ?3 AND action = ?4
		) AS touched WHERE session IS NOT NULL GROUP BY session ORDER BY 2`, tenant, span.From, span.To, format.ActionReview)
}

// HasNewSenders reports whether a token is created, or made a relay, in a span.
func (s *Store) HasNewSenders(ctx context.Context, tenant string, span format.Span) (bool, error) {
	return scanOne[bool](s.rows(ctx)(
		`SELECT count(*) > 0 FROM deedlog_events WHERE tenant = ? AND seq BETWEEN ? AND ? AND action IN (?, ?)`,
		tenant, span.From, span.To, format.ActionTokenCreate, format.ActionTokenRelay))
}

// FirstTransitions returns the first transition of those of the sessions that have one.
func (s *Store) FirstTransitions(ctx context.Context, tenant string, sessions []string) ([]SessionSeq, error) {
	return collectIn(ctx, s, scanSessionSeq, sessions,
		`SELECT session, audit_seq FROM deedlog_session_history WHERE tenant = ? AND seq = 1 AND session IN %s`, tenant)
}

// A RunName is what the account needs of a run.
type RunName struct {
	ID, Steps       uint64
	Session, Source string
}

// RunsOf returns the runs of some sessions.
func (s *Store) RunsOf(ctx context.Context, tenant string, sessions []string) ([]RunName, error) {
	scan := func(r row) (run RunName, err error) {
		err = r.Scan(&run.ID, &run.Steps, &run.Session, &run.Source)
		return run, err
	}
	return collectIn(ctx, s, scan, sessions,
		`SELECT run, steps, session, source FROM deedlog_runs WHERE tenant = ? AND session IN %s`, tenant)
}

// A StepRow is what the account needs of a step.
type StepRow struct {
	Seq, Run, ErasedBy        uint64
	OccurredAt, Actor, Action string
	Meta                      []byte
}

// StepsOf visits the steps of some runs up to a seq, in no order.
func (s *Store) StepsOf(ctx context.Context, tenant string, runs []uint64, upTo uint64, visit func(StepRow)) error {
	scan := func(r row) error {
		var step StepRow
		var details lockedDetails
		err := r.Scan(&step.Seq, &step.Run, &step.ErasedBy, &step.OccurredAt, &step.Actor, &step.Action, &step.Meta,
			&details.locked, &details.key)
		if err != nil {
			return err
		}
		details.openInto(&step.Meta, new(format.Hash), new([]byte))
		if step.Seq <= upTo && (format.Subject{Action: step.Action}).IsStep() {
			visit(step)
		}
		return nil
	}
	each := func(query string, args ...any) error { return s.each(ctx, scan, query, args...) }
	return inLists(runs, each, `SELECT seq, run, coalesce(erased_by, 0), occurred_at, actor, action, meta, `+selectLocked+
		` FROM deedlog_events WHERE tenant = ? AND run IS NOT NULL AND run IN %s`, tenant)
}

// EventsTargeting yields the events whose target is a session, in order.
func (s *Store) EventsTargeting(ctx context.Context, tenant, session string) iter.Seq2[*Row, error] {
	return pages(1, func(r *Row) uint64 { return r.Seq }, func(from uint64) ([]*Row, error) {
		return collect(ctx, s, scanEvent, selectEvents+` AND target_kind = 'session' AND target_id = ? AND seq >= ? ORDER BY seq`+onePage,
			tenant, session, from)
	})
}

// LastTargeting returns the seq of the latest of those events, or 0.
func (s *Store) LastTargeting(ctx context.Context, tenant, session string) (uint64, error) {
	return scanOne[uint64](s.rows(ctx)(
		`SELECT coalesce(max(seq), 0) FROM deedlog_events WHERE tenant = ? AND target_kind = 'session' AND target_id = ?`, tenant, session))
}

// HasSession reports whether a run is of a session, or an event targets it.
func (s *Store) HasSession(ctx context.Context, tenant, session string) (bool, error) {
	return scanOne[bool](s.rows(ctx)(`SELECT EXISTS (SELECT 1 FROM deedlog_runs WHERE tenant = ?1 AND session = ?2)
		OR EXISTS (SELECT 1 FROM deedlog_events WHERE tenant = ?1 AND target_kind = 'session' AND target_id = ?2)`, tenant, session))
}

// Reviews returns the events that review findings, in no order. They are among the few that target a session.
func (s *Store) Reviews(ctx context.Context, tenant string) ([]*Row, error) {
	return collect(ctx, s, scanEvent, selectEvents+` AND target_kind = 'session' AND action = ? ORDER BY target_id, seq`,
		tenant, format.ActionReview)
}

// ReviewsOf returns those of the reviews that target some sessions.
func (s *Store) ReviewsOf(ctx context.Context, tenant string, sessions []string) ([]*Row, error) {
	return collectIn(ctx, s, scanEvent, sessions, selectEvents+` AND target_kind = 'session' AND action = ? AND target_id IN %s`,
		tenant, format.ActionReview)
}
