package store

import (
	"context"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
)

// ofAccesses is spelled as in the index deedlog_accesses.
const ofAccesses = ` AND action IN ('deedlog.access', 'deedlog.vault_read', 'deedlog.review', 'deedlog.package',
	'deedlog.hold', 'deedlog.hold_lift', 'audit.erasure', 'audit.retired_erasure',
	'deedlog.token_create', 'deedlog.token_revoke', 'deedlog.token_relay')`

const latestAccesses = `SELECT seq FROM deedlog_events WHERE tenant = ?` + ofAccesses + ` AND action = ? AND seq < ?
	ORDER BY seq DESC LIMIT ?`

// LatestAccesses returns, in order, the last seqs before one at which events have one of these actions.
func (s *Store) LatestAccesses(ctx context.Context, tenant string, actions []string, before uint64, limit int) ([]uint64, error) {
	var all []uint64
	for _, action := range actions {
		seqs, err := collect(ctx, s, scanOne[uint64], latestAccesses, tenant, action, min(before, format.MaxSeq), limit)
		if err != nil {
			return nil, err
		}
		all = append(all, seqs...)
	}
	slices.Sort(all)
	return all[max(len(all)-limit, 0):], nil
}

// EventsAmong returns the events that have these seqs, in order.
func (s *Store) EventsAmong(ctx context.Context, tenant string, seqs []uint64) ([]*Row, error) {
	if len(seqs) == 0 {
		return nil, nil
	}
	among, list := s.amongSeqs(seqs)
	return collect(ctx, s, scanEvent, selectEvents+` AND `+among+` ORDER BY seq`, tenant, list)
}
