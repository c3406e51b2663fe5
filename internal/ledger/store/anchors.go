package store

import (
	"context"
	"database/sql"
	"errors"
	"iter"
)

const (
	anchorsAfter  = ` AND action = 'audit.anchor' AND target_id = ? AND seq > ? ORDER BY seq`
	activityAfter = ` AND seq > ? AND action NOT IN ('audit.checkpoint', 'audit.anchor') ORDER BY seq`
	newest        = ` DESC LIMIT 1`
)

// find returns the one event that a query selects, or nil.
func (s *Store) find(ctx context.Context, tenant, query string, args ...any) (*Row, error) {
	r, err := scanEvent(s.rows(ctx)(selectEvents+query, append([]any{tenant}, args...)...))
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return r, err
}

// NewestAnchor returns the newest audit.anchor event of a type, or nil.
func (s *Store) NewestAnchor(ctx context.Context, tenant, kind string) (*Row, error) {
	return s.find(ctx, tenant, anchorsAfter+newest, kind, 0)
}

// LatestAnchors returns the n newest audit.anchor events of a type, newest first.
func (s *Store) LatestAnchors(ctx context.Context, tenant, kind string, n int) ([]*Row, error) {
	return collect(ctx, s, scanEvent, selectEvents+anchorsAfter+` DESC LIMIT ?`, tenant, kind, 0, n)
}

// LatestCheckpoints returns the n newest audit.checkpoint events, newest first.
func (s *Store) LatestCheckpoints(ctx context.Context, tenant string, n int) ([]*Row, error) {
	return collect(ctx, s, scanEvent, selectEvents+` AND action = 'audit.checkpoint' ORDER BY seq DESC LIMIT ?`, tenant, n)
}

// Anchors yields the audit.anchor events of a type that follow seq.
func (s *Store) Anchors(ctx context.Context, tenant, kind string, seq uint64) iter.Seq2[*Row, error] {
	return func(yield func(*Row, error) bool) {
		// One at a time, since the first nearly always serves.
		after := seq
		for {
			r, err := s.find(ctx, tenant, anchorsAfter+` LIMIT 1`, kind, after)
			if err != nil {
				yield(r, err)
				return
			}
			if r == nil || !yield(r, nil) {
				return
			}
			after = r.Seq
		}
	}
}

// FirstActivity returns the first event after seq that is no checkpoint and no anchor, or nil.
func (s *Store) FirstActivity(ctx context.Context, tenant string, seq uint64) (*Row, error) {
	return s.find(ctx, tenant, activityAfter+` LIMIT 1`, seq)
}

// LastActivity returns the newest event that is no checkpoint and no anchor, or nil.
func (s *Store) LastActivity(ctx context.Context, tenant string) (*Row, error) {
	return s.find(ctx, tenant, activityAfter+newest, 0)
}
