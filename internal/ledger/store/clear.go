package store

import (
	"slices"

	"github.com/deedlog/deedlog/internal/format"
)

// This file clears the rows of erased events, a portion at a time.

// One transaction clears at most so many events, and stops once it has passed so many bytes of the vault.
const (
	portionEvents = 400
	portionBytes  = 1 << 20
)

// allCleared stands for how far an erasure has come once it has no row left.
const allCleared = format.MaxSeq + 1

// clearSome clears the next portion of seqs, and returns how far it has come.
func (s *Store) clearSome(w session, tenant string, seqs format.Ranges, after, erasedBy uint64) (clearedTo uint64, err error) {
	portion, err := s.withinBytes(w, tenant, seqsAfter(seqs, after, portionEvents))
	if err != nil || len(portion) == 0 {
		return allCleared, err
	}
	among, list := s.amongSeqs(portion)
	sessions, err := sessionsAmong(w, tenant, among, list)
	if err != nil {
		return 0, err
	}
	if err := s.spendAll(w, tenant, portion, detailsLocker); err != nil {
		return 0, err
	}
	err = w.exec(`UPDATE deedlog_events SET meta = NULL, meta_blind = NULL, salts = NULL, locked = NULL, locker = NULL, step_time = NULL,
		erased_by = ? WHERE tenant = ? AND `+among+` AND (meta IS NOT NULL OR locked IS NOT NULL)`, erasedBy, tenant, list)
	if err != nil {
		return 0, err
	}
	if err := s.clearContent(w, tenant, portion); err != nil {
		return 0, err
	}
	clearedTo = portion[len(portion)-1]
	if clearedTo == seqs[len(seqs)-1][1] {
		clearedTo = allCleared
	}
	return clearedTo, markErased(w, tenant, sessions)
}

// clearContent deletes the vault's entries of some steps, and leaves the mark for a scrub.
func (s *Store) clearContent(w session, tenant string, seqs []uint64) error {
	if err := s.spendAll(w, tenant, seqs, contentLocker); err != nil {
		return err
	}
	among, list := s.amongSeqs(seqs)
	if err := w.exec(`DELETE FROM deedlog_vault WHERE tenant = ? AND `+among, tenant, list); err != nil {
		return err
	}
	return w.exec(`INSERT INTO deedlog_unscrubbed (tenant, portions) VALUES (?, 1)
		ON CONFLICT (tenant) DO UPDATE SET portions = deedlog_unscrubbed.portions + 1`, tenant)
}

// seqsAfter returns the first few of a set that follow a seq.
func seqsAfter(set format.Ranges, after uint64, most int) (seqs []uint64) {
	for _, r := range set {
		for seq := max(r[0], after+1); seq <= r[1] && len(seqs) < most; seq++ {
			seqs = append(seqs, seq)
		}
	}
	return seqs
}

// withinBytes cuts seqs off after the step with which their vault entries pass portionBytes.
func (s *Store) withinBytes(w session, tenant string, seqs []uint64) ([]uint64, error) {
	if len(seqs) == 0 {
		return nil, nil
	}
	last := seqs[len(seqs)-1]
	total := 0
	among, list := s.amongSeqs(seqs)
	err := w.each(func(r row) error {
		var seq uint64
		var size int
		err := r.Scan(&seq, &size)
		total += size
		if total > portionBytes {
			last = min(last, seq)
		}
		return err
	}, `SELECT seq, length(entry) FROM deedlog_vault WHERE tenant = ? AND `+among+` ORDER BY seq`, tenant, list)
	return seqs[:slices.Index(seqs, last)+1], err
}

// sessionsAmong returns the sessions of some events' runs, and those that the events target.
func sessionsAmong(w session, tenant, among, list string) (sessions []string, err error) {
	err = w.each(func(r row) error {
		session, err := scanOne[string](r)
		sessions = append(sessions, session)
		return err
	}, `SELECT DISTINCT session FROM (
			SELECT CASE WHEN target_kind = 'session' THEN target_id
				ELSE (SELECT session FROM deedlog_runs r WHERE r.tenant = e.tenant AND r.run = e.run) END AS session
			FROM deedlog_events e WHERE tenant = ? AND `+among+`
		) AS touched WHERE session IS NOT NULL`, tenant, list)
	return sessions, err
}

// spendAll spends the lockers of ascending seqs.
func (s *Store) spendAll(w session, tenant string, seqs []uint64, lockerOf func(seq uint64) locker) error {
	smith := s.newLocksmith(w, tenant)
	var last locker
	for _, seq := range seqs {
		if lockerOf(seq) == last {
			continue
		}
		last = lockerOf(seq)
		if err := smith.spend(last); err != nil {
			return err
		}
	}
	return nil
}
