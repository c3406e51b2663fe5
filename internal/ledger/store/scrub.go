package store

import "context"

// ScrubState says what a scrub has to do.
type ScrubState struct {
	// portions counts, by tenant, the transactions whose erased bytes may still be in the database's files.
	portions map[string]int64
	// IsUnderWay is set while an erasure has rows left to clear, among the events or in the index.
	IsUnderWay bool
	// NeedsRewrite is set while the files have rows of an earlier release, which only a rewrite of all tables is sure to reach.
	NeedsRewrite bool
}

// ScrubState reads it.
func (s *Store) ScrubState(ctx context.Context) (state ScrubState, err error) {
	err = s.rows(ctx)(`SELECT needs_rewrite <> 0,
		EXISTS (SELECT 1 FROM deedlog_erasing) OR EXISTS (SELECT 1 FROM deedlog_account_stale WHERE is_erased = 1)
		FROM deedlog_ledger`).Scan(&state.NeedsRewrite, &state.IsUnderWay)
	if err != nil {
		return state, err
	}
	state.portions = map[string]int64{}
	err = s.each(ctx, func(r row) error {
		var tenant string
		var portions int64
		err := r.Scan(&tenant, &portions)
		state.portions[tenant] = portions
		return err
	}, `SELECT tenant, portions FROM deedlog_unscrubbed`)
	return state, err
}

// IsDue reports whether erased bytes may still be in the database's files.
func (s ScrubState) IsDue() bool { return len(s.portions) > 0 || s.IsUnderWay }

// Scrub removes from the database's files the bytes of what had been erased when a state was read.
// The rows must be cleared by now, also in the index, and no other scrub may have run since.
// Writers wait for moments, unless the state needs a rewrite.
func (s *Store) Scrub(ctx context.Context, state ScrubState) error {
	if err := s.hold(ctx); err != nil {
		return err
	}
	defer s.busy.Done()
	if err := s.scrubFiles(ctx, state); err != nil {
		return err
	}
	// An erasure that came meanwhile stays counted, and a crash before this line leaves all.
	return s.backend.transact(ctx, "/scrub", func(sql session) error {
		for tenant, portions := range state.portions {
			if err := sql.exec(`DELETE FROM deedlog_unscrubbed WHERE tenant = ? AND portions = ?`, tenant, portions); err != nil {
				return err
			}
		}
		if !state.NeedsRewrite {
			return nil
		}
		return sql.exec(`UPDATE deedlog_ledger SET needs_rewrite = 0`)
	}, func() {})
}

func (s *Store) scrubFiles(ctx context.Context, state ScrubState) error {
	if s.dialect.hasLockers {
		if err := s.renewLockers(ctx, state); err != nil {
			return explainNotOwner(err)
		}
	}
	if state.NeedsRewrite {
		return s.backend.rewrite(ctx)
	}
	return s.backend.scrub(ctx)
}

func (s *Store) renewLockers(ctx context.Context, state ScrubState) error {
	stored, err := s.ScrubState(ctx)
	if err != nil {
		return err
	}
	if state.NeedsRewrite && stored.NeedsRewrite {
		if err := s.lockAll(ctx); err != nil {
			return err
		}
	}
	return s.rekeySpent(ctx)
}
