package store

import (
	"context"
	"crypto/hmac"
	"database/sql"
	"errors"
	"fmt"
	"iter"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// A Run is the state of a run: what is needed to extend it and to seal it.
type Run struct {
	ID uint64
	format.RunMeta
	Actor, ActorKind string
	OpenedAt, LastAt string
	Steps            uint64
	Head             format.Hash
	Peaks            []format.Hash
	SealSeq          uint64 // 0 while the run is open
	// End says why the run was sealed. An open run has one if its source has finished.
	End string

	token string // as stored
	mac   format.Hash
}

// IsOpen reports whether the run exists and is not sealed.
func (r Run) IsOpen() bool { return r.ID != 0 && r.SealSeq == 0 }

// Token returns the id of the token that opened the run, or "".
func (r Run) Token() string { return format.TokenOf(r.Actor) }

// Filed reports whether a run that was read from the database is stored under its own token.
func (r Run) Filed() bool { return r.token == r.Token() }

// Subject returns the subject of the run's event with this action.
func (r Run) Subject(action string) format.Subject {
	return format.RunSubject(r.Actor, r.ActorKind, action, r.ID)
}

// Tree returns the tree of the run's steps.
func (r Run) Tree() (merkle.Frontier, error) {
	suite := merkle.SuiteNamed(r.Suite)
	if suite == nil {
		return merkle.Frontier{}, fmt.Errorf("run %d has the hash suite %.40q, which this deedlog does not know", r.ID, r.Suite)
	}
	return suite.Frontier(r.Steps, r.Peaks)
}

// AddLeaf moves the run on from its [Run.Tree] by a step that was recorded at this time.
func (r *Run) AddLeaf(tree merkle.Frontier, leaf format.Hash, at string) {
	tree, _ = tree.Append(leaf)
	r.Steps = tree.Size()
	r.Head = leaf
	r.Peaks = tree.Peaks()
	r.LastAt = at
}

// runMAC covers all that the next step or the seal will sign. Without it,
// someone who can edit the database could have steps of their own sealed.
func (s *Store) runMAC(tenant string, r Run) format.Hash {
	return s.mac("run", tenant, r.ID, r.Source, r.Session, r.Suite, r.Previous, r.Actor, r.ActorKind,
		r.Steps, r.Head, string(joinHashes(r.Peaks)), r.SealSeq, r.End, r.OpenedAt, r.LastAt)
}

// HasValidMAC reports whether a run that was read from the database is as it was written.
func (s *Store) HasValidMAC(tenant string, r Run) bool {
	want := s.runMAC(tenant, r)
	return hmac.Equal(r.mac[:], want[:])
}

const selectRuns = `SELECT run, source, session, suite, previous, actor, actor_kind, opened_at, last_at,
	steps, head, peaks, seal_seq, end_reason, mac, token FROM deedlog_runs WHERE tenant = ?`

func scanRun(source row) (r Run, err error) {
	var peaks []byte
	err = source.Scan(&r.ID, &r.Source, &r.Session, &r.Suite, &r.Previous, &r.Actor, &r.ActorKind, &r.OpenedAt, &r.LastAt,
		&r.Steps, into{&r.Head}, &peaks, &r.SealSeq, &r.End, into{&r.mac}, &r.token)
	r.Peaks = splitHashes(peaks)
	return r, err
}

// checked refuses a run that exists and is not as it was written.
func (s *Store) checked(tenant string, r Run) (Run, error) {
	if r.ID != 0 && !s.HasValidMAC(tenant, r) {
		return Run{}, errRunChanged(r.ID)
	}
	return r, nil
}

func errRunChanged(id uint64) error {
	err := fmt.Errorf("%w: the state of run %d was changed outside deedlog, so the run stays as it is", record.ErrDamaged, id)
	return remedy.Reindex.For(err)
}

// Run returns a committed run, or the zero Run if there is none with this id.
func (s *Store) Run(ctx context.Context, tenant string, id uint64) (Run, error) {
	r, err := scanRun(s.rows(ctx)(selectRuns+` AND run = ?`, tenant, min(id, format.MaxSeq)))
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return Run{}, err
	}
	return s.checked(tenant, r)
}

// A runKey finds a run by its id, or else a session's newest.
type runKey struct {
	id                     uint64
	source, session, token string
}

const newestRun = ` AND session = ? AND source = ? AND token = ? ORDER BY run DESC LIMIT 1`

func (tx *Tx) askRun(key runKey) {
	if _, asked := tx.storedRuns[key]; asked {
		return
	}
	tx.storedRuns[key] = Run{}
	keep := func(source row) (err error) {
		tx.storedRuns[key], err = scanRun(source)
		return err
	}
	if key.source == "" {
		tx.sql.ask(keep, selectRuns+` AND run = ?`, tx.tenant, min(key.id, format.MaxSeq))
	} else {
		tx.sql.ask(keep, selectRuns+newestRun, tx.tenant, key.session, key.source, key.token)
	}
}

func (tx *Tx) storedRun(key runKey) (Run, error) {
	tx.askRun(key)
	if err := tx.sql.flush(); err != nil {
		return Run{}, err
	}
	return tx.store.checked(tx.tenant, tx.storedRuns[key])
}

// Run is [Store.Run] with what is staged.
func (tx *Tx) Run(id uint64) (Run, error) {
	if r, ok := tx.runs[id]; ok {
		return r, nil
	}
	return tx.storedRun(runKey{id: id})
}

// NewestRun returns a session's newest run from a source and a token, which
// may be none, or the zero Run.
func (tx *Tx) NewestRun(source, session, token string) (Run, error) {
	key := runKey{source: source, session: session, token: token}
	newest, err := tx.storedRun(key)
	if newest.ID != 0 && newest.Token() != token {
		return Run{}, errRunChanged(newest.ID)
	}
	if id, isStaged := tx.newestRuns[key]; isStaged && id >= newest.ID {
		newest = tx.runs[id]
	}
	return newest, err
}

// PutRun stages a run's new state.
func (tx *Tx) PutRun(r Run) {
	put(tx, tx.runs, r.ID, r)
	key := runKey{source: r.Source, session: r.Session, token: r.Token()}
	if r.ID > tx.newestRuns[key] {
		put(tx, tx.newestRuns, key, r.ID)
	}
}

func (tx *Tx) saveRuns() error {
	if tx.joinsStatements(len(tx.runs)) {
		return tx.saveRunsTogether()
	}
	for _, r := range tx.runs {
		save := tx.store.saveRun
		wasRead := r.mac != format.Hash{}
		if wasRead && r.IsOpen() && tx.store.dialect.inProcess {
			save = tx.store.extendRun
		}
		if err := save(tx.sql, tx.tenant, r); err != nil {
			return err
		}
	}
	return nil
}

// extendRun is saveRun for a stored run that stays open. It names no column of an index, so that SQLite writes none.
// PostgreSQL sees that by itself, and might look for the row of an UPDATE among all of the tenant's.
func (s *Store) extendRun(w session, tenant string, r Run) error {
	mac := s.runMAC(tenant, r)
	return w.exec(`UPDATE deedlog_runs SET last_at = ?, steps = ?, head = ?, peaks = ?, end_reason = ?, mac = ? WHERE tenant = ? AND run = ?`,
		r.LastAt, r.Steps, r.Head[:], joinHashes(r.Peaks), r.End, mac[:], tenant, r.ID)
}

const (
	insertRun = `INSERT INTO deedlog_runs (tenant, run, source, session, suite, previous, actor, actor_kind, opened_at, last_at,
		steps, head, peaks, seal_seq, end_reason, mac, token)`
	orUpdateRun = ` ON CONFLICT (tenant, run) DO UPDATE SET last_at = excluded.last_at, steps = excluded.steps, head = excluded.head,
		peaks = excluded.peaks, seal_seq = excluded.seal_seq, end_reason = excluded.end_reason, mac = excluded.mac`
)

func (s *Store) runValues(tenant string, r Run) []any {
	mac := s.runMAC(tenant, r)
	return []any{
		tenant, r.ID, r.Source, r.Session, r.Suite, r.Previous, r.Actor, r.ActorKind, r.OpenedAt, r.LastAt,
		r.Steps, r.Head[:], joinHashes(r.Peaks), r.SealSeq, r.End, mac[:], r.Token(),
	}
}

func (s *Store) saveRun(w session, tenant string, r Run) error {
	return w.exec(insertRun+` VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`+orUpdateRun, s.runValues(tenant, r)...)
}

// A RunQuery selects runs. A zero field selects all.
type RunQuery struct {
	Session, Source string
	OpenOnly        bool
	FromID          uint64
}

// Runs yields the selected runs, oldest first.
func (s *Store) Runs(ctx context.Context, tenant string, q RunQuery) iter.Seq2[Run, error] {
	var c conditions
	c.and(q.Session != "", "session = ?", q.Session)
	c.and(q.Source != "", "source = ?", q.Source)
	c.and(q.OpenOnly, "seal_seq = 0")
	run := pageKey("run", q.Session != "")
	return pages(min(q.FromID, format.MaxSeq), func(r Run) uint64 { return r.ID }, func(from uint64) ([]Run, error) {
		return collect(ctx, s, scanRun, selectRuns+` AND `+run+` >= ?`+c.sql+` ORDER BY `+run+onePage,
			append([]any{tenant, from}, c.args...)...)
	})
}
