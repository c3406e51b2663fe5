package store

import (
	"context"
	"iter"

	"github.com/deedlog/deedlog/internal/format"
)

// A Transition is a row of a session's history.
type Transition struct {
	format.Transition
	AuditSeq uint64
	Actor    string // of that event

	stated format.Hash // the payload_hash of that event
}

// Sound reports whether a row that was read from the database is what its event says.
func (t Transition) Sound() bool { return t.PayloadHash() == t.stated }

// selectHistory makes PostgreSQL look each event up. A plan for a join that it has made while
// the ledger was new goes through all of the tenant's events, for every step of a hook.
func (d *dialect) selectHistory() string {
	const history = `SELECT audit_seq, session, h.seq, event, from_state, to_state, detail, at, coalesce(e.actor, ''), e.payload_hash
		FROM deedlog_session_history h `
	const itsEvent = `e.tenant = h.tenant AND e.seq = h.audit_seq AND e.action = 'session.' || h.event`
	if d.inProcess {
		return history + `LEFT JOIN deedlog_events e ON ` + itsEvent + ` WHERE h.tenant = ?`
	}
	return history + `LEFT JOIN LATERAL (SELECT actor, payload_hash FROM deedlog_events e WHERE ` + itsEvent + ` OFFSET 0) AS e ON TRUE
		WHERE h.tenant = ?`
}

func scanTransition(source row) (t Transition, err error) {
	err = source.Scan(&t.AuditSeq, &t.Session, &t.Seq, &t.Event, &t.From, &t.To, &t.Detail, &t.At, &t.Actor, into{&t.stated})
	return t, err
}

const newestTransition = ` AND session = ? ORDER BY h.seq DESC LIMIT 1`

func (tx *Tx) askTransition(session string) {
	if _, asked := tx.storedStates[session]; asked {
		return
	}
	tx.storedStates[session] = Transition{}
	tx.sql.ask(func(source row) (err error) {
		tx.storedStates[session], err = scanTransition(source)
		return err
	}, tx.store.dialect.selectHistory()+newestTransition, tx.tenant, session)
}

// NewestTransition returns a session's newest transition, staged or stored, or the zero
// one. It refuses a row that is not sound, since the next event would sign its state.
func (tx *Tx) NewestTransition(session string) (Transition, error) {
	if t, ok := tx.sessions[session]; ok {
		return t, nil
	}
	tx.askTransition(session)
	err := tx.sql.flush()
	t := tx.storedStates[session]
	if err == nil && t.Seq != 0 && !t.Sound() {
		err = errHistoryChanged(session)
	}
	return t, err
}

func errHistoryChanged(session string) error {
	return Damaged("the history of session %.80q was changed outside deedlog", session)
}

// History returns a session's transitions in order, the staged ones too. It refuses a
// history with a gap or a row that is not sound, since any row may hold a sender's state.
func (tx *Tx) History(session string) (history []Transition, err error) {
	err = tx.sql.each(func(source row) error {
		t, err := scanTransition(source)
		history = append(history, t)
		return err
	}, tx.store.dialect.selectHistory()+` AND session = ? ORDER BY h.seq`, tx.tenant, session)
	if err != nil {
		return nil, err
	}
	for i, t := range history {
		if t.Seq != uint64(i+1) || !t.Sound() {
			return nil, errHistoryChanged(session)
		}
	}
	for _, t := range tx.history {
		if t.Session == session {
			history = append(history, t)
		}
	}
	return history, nil
}

// Creator returns the actor of a session's first transition, which must exist.
func (tx *Tx) Creator(session string) (string, error) {
	for _, t := range tx.history {
		if t.Session == session && t.Seq == 1 {
			return t.Actor, nil
		}
	}
	t, err := scanTransition(tx.sql.row(tx.store.dialect.selectHistory()+` AND session = ? AND h.seq = 1`, tx.tenant, session))
	return t.Actor, err
}

// Transition dates t, and stages its event and its row.
func (tx *Tx) Transition(actor, actorKind string, t format.Transition) Transition {
	t.At = tx.now()
	subject := format.Subject{
		Actor: actor, ActorKind: actorKind,
		Action:     format.SessionPrefix + t.Event,
		TargetKind: format.TargetSession, TargetID: t.Session,
	}
	event := tx.appendAt(t.At, Draft{Subject: subject, Meta: format.Encode(t), PayloadHash: t.PayloadHash()})
	row := Transition{Transition: t, Actor: actor, AuditSeq: event.Seq}
	tx.history = append(tx.history, row)
	put(tx, tx.sessions, t.Session, row)
	return row
}

func (tx *Tx) saveHistory() error { return saveHistory(tx.sql, tx.tenant, tx.history) }

func saveHistory(w session, tenant string, history []Transition) error {
	for _, t := range history {
		err := w.exec(`INSERT INTO deedlog_session_history (tenant, audit_seq, session, seq, event, from_state, to_state, detail, at)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`, tenant, t.AuditSeq, t.Session, t.Seq, t.Event, t.From, t.To, t.Detail, t.At)
		if err != nil {
			return err
		}
	}
	return nil
}

// History yields a session's transitions in order, or with "" those of all sessions.
func (s *Store) History(ctx context.Context, tenant, session string, from uint64) iter.Seq2[Transition, error] {
	var c conditions
	c.and(session != "", "session = ?", session)
	seq := pageKey("audit_seq", session != "")
	return pages(min(from, format.MaxSeq), func(t Transition) uint64 { return t.AuditSeq }, func(from uint64) ([]Transition, error) {
		return collect(ctx, s, scanTransition, s.dialect.selectHistory()+` AND `+seq+` >= ?`+c.sql+` ORDER BY `+seq+onePage,
			append([]any{tenant, from}, c.args...)...)
	})
}

// A SessionStart is the first run or transition of a session.
type SessionStart struct {
	Session string
	Seq     uint64
}

// Sessions yields the sessions that have a run or a history, oldest first.
func (s *Store) Sessions(ctx context.Context, tenant string, from uint64) iter.Seq2[SessionStart, error] {
	type candidate struct {
		SessionStart
		first bool
	}
	scan := func(r row) (c candidate, err error) {
		err = r.Scan(&c.Session, &c.Seq, &c.first)
		return c, err
	}
	// A page holds all runs and transitions, with the first of each session flagged. If the query
	// selected only those, it would read a table that has none to its end for every page.
	candidates := pages(min(from, format.MaxSeq), func(c candidate) uint64 { return c.Seq }, func(from uint64) ([]candidate, error) {
		return collect(ctx, s, scan, `
			SELECT * FROM (SELECT session, run AS at,
					NOT EXISTS (SELECT 1 FROM deedlog_runs WHERE tenant = ?1 AND session = r.session AND +run < r.run)
					AND NOT EXISTS (SELECT 1 FROM deedlog_session_history WHERE tenant = ?1 AND session = r.session `+
			`AND seq = 1 AND audit_seq < r.run)
				FROM deedlog_runs r WHERE tenant = ?1 AND run >= ?2 ORDER BY run`+onePage+`) AS by_run
			UNION ALL
			SELECT * FROM (SELECT session, audit_seq,
					seq = 1 AND NOT EXISTS (SELECT 1 FROM deedlog_runs WHERE tenant = ?1 AND session = h.session AND +run < h.audit_seq)
				FROM deedlog_session_history h WHERE tenant = ?1 AND audit_seq >= ?2 ORDER BY audit_seq`+onePage+`) AS by_history
			ORDER BY at`+onePage, tenant, from)
	})
	return func(yield func(SessionStart, error) bool) {
		for c, err := range candidates {
			if err == nil && !c.first {
				continue
			}
			if !yield(c.SessionStart, err) {
				return
			}
		}
	}
}

// IdleRuns returns a source's runs that have steps and have not changed since a time,
// if they are open, or are the last of a session that still counts as running for some sender.
func (s *Store) IdleRuns(ctx context.Context, tenant, source, since string) ([]uint64, error) {
	const query = `SELECT run FROM deedlog_runs r WHERE tenant = ?1 AND source = ?2 AND steps > 0 AND last_at <= ?3
		AND (seal_seq = 0 OR run = (SELECT max(run) FROM deedlog_runs ` +
		`WHERE tenant = ?1 AND session = r.session AND source = ?2 AND token = r.token)
			AND (SELECT count(CASE to_state WHEN 'running' THEN 1 END) > count(CASE from_state WHEN 'running' THEN 1 END)
				FROM deedlog_session_history WHERE tenant = ?1 AND session = r.session))
		ORDER BY run`
	return collect(ctx, s, scanOne[uint64], query, tenant, source, since)
}
