package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
)

// A Cut says which of a tenant's events leave the database: all up to a seq, but for those that are carried.
type Cut struct {
	To      uint64
	Carried format.Ranges
}

// Keeps reports whether an event stays.
func (c Cut) Keeps(seq uint64) bool { return seq > c.To || c.Carried.Has(seq) }

// PruneState is the database's own word on how far a tenant is pruned, and how far those rows are deleted.
type PruneState struct{ PrunedTo, DeletedTo uint64 }

func readPruneState(query rowSource, tenant string) (state PruneState, err error) {
	err = query(`SELECT pruned_to, deleted_to FROM deedlog_pruned WHERE tenant = ?`, tenant).Scan(&state.PrunedTo, &state.DeletedTo)
	if errors.Is(err, sql.ErrNoRows) {
		return PruneState{}, nil
	}
	return state, err
}

// PruneState is zero for a tenant that was never pruned.
func (s *Store) PruneState(ctx context.Context, tenant string) (PruneState, error) {
	return readPruneState(s.lookups(ctx), tenant)
}

// NewestPruning returns the newest audit.prune event, or nil.
func (s *Store) NewestPruning(ctx context.Context, tenant string) (*Row, error) {
	return s.find(ctx, tenant, ` AND action = 'audit.prune' ORDER BY seq`+newest)
}

// ErrCutOutdated means that something which a cut would drop has gone on, or that another cut has come first.
var ErrCutOutdated = errors.New("the tenant has changed since the pruning was planned")

// Prune stages the events that record a cut which was planned at a head, and drops the runs, sessions and
// tokens that end with it. It writes at once, so it is only for [Store.WriteAlone]. [Store.DeletePruned] must follow.
func (tx *Tx) Prune(cut Cut, plannedAt uint64, meta format.PruneMeta) error {
	state, err := readPruneState(tx.sql.row, tx.tenant)
	if err != nil {
		return err
	}
	if state.PrunedTo+1 != meta.FromSeq || state.DeletedTo != state.PrunedTo {
		return ErrCutOutdated
	}
	if err := tx.checkNothingResumed(cut, plannedAt); err != nil {
		return err
	}
	for seqs := range slices.Chunk(cut.Carried, format.MaxErasureRanges) {
		tx.Append(Draft{Subject: format.Upkeep(format.ActionCarry), Meta: format.Encode(format.CarryMeta{Seqs: seqs})})
		meta.Carries++
	}
	tx.Append(Draft{Subject: format.Upkeep(format.ActionPrune), Meta: format.Encode(meta)})
	return tx.store.dropEnded(tx.sql, tx.tenant, cut)
}

// checkNothingResumed looks at the runs that have had an event since a seq, and at the first transitions of their sessions.
func (tx *Tx) checkNothingResumed(cut Cut, since uint64) error {
	isResumed := false
	err := tx.sql.each(func(r row) error {
		start, err := scanOne[uint64](r)
		isResumed = isResumed || !cut.Keeps(start)
		return err
	}, startsResumed, tx.tenant, since)
	if err == nil && isResumed {
		return ErrCutOutdated
	}
	return err
}

// startsResumed needs UNION ALL, as [markWithKin] does.
const startsResumed = `SELECT run FROM deedlog_events WHERE tenant = ?1 AND seq > ?2 AND +run > 0
	UNION ALL SELECT audit_seq FROM deedlog_session_history WHERE tenant = ?1 AND seq = 1 AND session IN (
		SELECT CASE WHEN target_kind = 'session' THEN target_id
			ELSE (SELECT session FROM deedlog_runs r WHERE r.tenant = ?1 AND r.run = e.run) END
		FROM deedlog_events e WHERE tenant = ?1 AND seq > ?2)`

// dropEnded deletes the rows of other tables that rest on an event which the cut takes.
func (s *Store) dropEnded(w session, tenant string, cut Cut) error {
	err := w.exec(`INSERT INTO deedlog_pruned (tenant, pruned_to, deleted_to) VALUES (?, ?, 0)
		ON CONFLICT (tenant) DO UPDATE SET pruned_to = excluded.pruned_to, deleted_to = 0`, tenant, cut.To)
	if err != nil {
		return err
	}
	var sessions []string
	for _, t := range []struct{ table, seq, session string }{
		{"deedlog_runs", "run", "session"},
		{"deedlog_session_history", "audit_seq", "session"},
		{"deedlog_tokens", "created_by", "''"},
	} {
		var ended []uint64
		err := w.each(func(r row) error {
			found, err := scanSessionSeq(r)
			if !cut.Keeps(found.Seq) {
				ended = append(ended, found.Seq)
				sessions = append(sessions, found.Session)
			}
			return err
		}, `SELECT `+t.session+`, `+t.seq+` FROM `+t.table+` WHERE tenant = ? AND `+t.seq+` BETWEEN 1 AND ?`, tenant, cut.To)
		if err != nil {
			return err
		}
		among, list := s.among(t.seq, ended)
		if err := w.exec(`DELETE FROM `+t.table+` WHERE tenant = ? AND `+among, tenant, list); err != nil {
			return err
		}
	}
	slices.Sort(sessions)
	return markErased(w, tenant, slices.Compact(sessions))
}

// AdoptCut makes the tables follow a signed cut, as after a recovery that has put its event back. The database may be behind.
func (s *Store) AdoptCut(ctx context.Context, tenant string, cut Cut) error {
	err := s.exclusively(ctx, func(sql session) error {
		if cut.To == 0 {
			return sql.exec(`DELETE FROM deedlog_pruned WHERE tenant = ?`, tenant)
		}
		return s.dropEnded(sql, tenant, cut)
	})
	if err != nil {
		return err
	}
	return s.deletePruned(ctx, allTenants, tenant, cut)
}

// DeletePruned deletes the rows that a recorded cut takes, in short transactions. Their hashes stay.
func (s *Store) DeletePruned(ctx context.Context, tenant string, cut Cut) error {
	return s.deletePruned(ctx, tenant, tenant, cut)
}

func (s *Store) deletePruned(ctx context.Context, lock, tenant string, cut Cut) error {
	if err := s.hold(ctx); err != nil {
		return err
	}
	defer s.busy.Done()
	for {
		state, err := s.PruneState(ctx, tenant)
		if err != nil || state.PrunedTo != cut.To || state.DeletedTo >= cut.To {
			return err
		}
		// A crash between two of these leaves rows that nothing reads, and the next call goes on with them.
		if err := s.transactGently(ctx, lock, func(sql session) error { return s.deleteSome(sql, tenant, cut) }); err != nil {
			return err
		}
	}
}

func (s *Store) deleteSome(w session, tenant string, cut Cut) error {
	state, err := readPruneState(w.row, tenant)
	if err != nil || state.PrunedTo != cut.To {
		return err
	}
	var rows []*Row
	var taken []uint64
	err = w.each(func(source row) error {
		r, err := scanNodes(source)
		rows = append(rows, r)
		if !cut.Keeps(r.Seq) {
			taken = append(taken, r.Seq)
		}
		return err
	}, selectNodes+` AND seq > ? AND seq <= ? ORDER BY seq LIMIT ?`, tenant, state.DeletedTo, cut.To, portionEvents)
	if err != nil {
		return err
	}
	if err := keepHashes(w, tenant, rows); err != nil {
		return err
	}
	among, list := s.amongSeqs(taken)
	if err := w.exec(`DELETE FROM deedlog_events WHERE tenant = ? AND `+among, tenant, list); err != nil {
		return err
	}
	reached := cut.To
	if len(rows) == portionEvents {
		reached = rows[len(rows)-1].Seq
	}
	return w.exec(`UPDATE deedlog_pruned SET deleted_to = ? WHERE tenant = ?`, reached, tenant)
}

// BeforeManyRuns returns the longest start of a span that opens so few runs that [Tx.Prune] drops them in a moment.
func (s *Store) BeforeManyRuns(ctx context.Context, tenant string, span format.Span) (format.Span, error) {
	const many = 1000
	next, err := scanOne[uint64](s.rows(ctx)(
		`SELECT run FROM deedlog_runs WHERE tenant = ? AND run BETWEEN ? AND ? ORDER BY run LIMIT 1 OFFSET ?`,
		tenant, span.From, span.To, many))
	if errors.Is(err, sql.ErrNoRows) {
		return span, nil
	}
	return format.Span{From: span.From, To: next - 1}, err
}

// RunGoesOn reports whether a run has an event after a seq.
func (s *Store) RunGoesOn(ctx context.Context, tenant string, run, after uint64) (bool, error) {
	return scanOne[bool](s.lookups(ctx)(`SELECT `+lastOfRun+`?2 ORDER BY seq DESC LIMIT 1), 0) > ?3`, tenant, run, after))
}

const lastOfRun = `coalesce((SELECT seq FROM deedlog_events WHERE tenant = ?1 AND run IS NOT NULL AND run = `

// SessionGoesOn reports whether an event after a seq targets a session, or is of one of its runs.
func (s *Store) SessionGoesOn(ctx context.Context, tenant, session string, after uint64) (bool, error) {
	return scanOne[bool](s.lookups(ctx)(`SELECT
		coalesce((SELECT max(seq) FROM deedlog_events WHERE tenant = ?1 AND target_kind = 'session' AND target_id = ?2), 0) > ?3
		OR coalesce((SELECT max(`+lastOfRun+`r.run ORDER BY seq DESC LIMIT 1), 0))
			FROM deedlog_runs r WHERE tenant = ?1 AND session = ?2), 0) > ?3`, tenant, session, after))
}
