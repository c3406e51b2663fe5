package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// A Head is a tenant's newest event. It is zero if there is none.
type Head struct {
	Seq        uint64
	Hash       format.Hash
	OccurredAt string
}

// A Row is a stored event, with the log tree's nodes that it completes.
type Row struct {
	format.Event
	Nodes []format.Hash
	// ListedRun is the run under which listings show the event, or 0.
	ListedRun uint64
	StepTime  string // a step's own time, if it has one
	Salts     []byte
}

var eventColumns = strings.Fields(`tenant seq occurred_at actor actor_kind action target_kind target_id
	meta_digest payload_hash prev_hash hash sig nodes run step_time meta meta_blind salts erased_by locked locker`)

// insertEvents takes the rows as they come. The keys are read first, since nothing can be read during an insert.
func insertEvents(smith *locksmith, span format.Span, rows iter.Seq[*Row]) error {
	for seq := span.From; seq <= span.To; seq = detailsLocker(seq).seqs().To + 1 {
		if err := smith.prepare(detailsLocker(seq)); err != nil {
			return err
		}
	}
	return smith.sql.insert("deedlog_events", eventColumns, func(yield func([]any) bool) {
		for r := range rows {
			if !yield(r.values(smith)) {
				return
			}
		}
	})
}

func (r *Row) values(smith *locksmith) []any {
	var meta, blind, salts, locked, locker any
	switch {
	case r.Meta == nil:
	case smith.isUsed && !format.KeepsMeta(r.Action):
		locked, locker = smith.lockPrepared(detailsLocker(r.Seq), packDetails(r.Meta, r.MetaBlind, r.Salts))
	default:
		meta, blind, salts = string(r.Meta), r.MetaBlind[:], r.Salts
	}
	return []any{
		r.Tenant, int64(r.Seq), r.OccurredAt, r.Actor, r.ActorKind, r.Action, r.TargetKind, r.TargetID,
		r.KeptDigest[:], r.PayloadHash[:], r.PrevHash[:], r.Hash[:], r.Sig, joinHashes(r.Nodes),
		orNull(int64(RunOf(&r.Event))), orNull(r.StepTime),
		meta, blind, salts, orNull(int64(r.ErasedBy)), locked, locker,
	}
}

func orNull[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}

// Mislisted reports whether listings show a stored event under another run or time than its own.
func (r *Row) Mislisted() bool {
	return r.ListedRun != RunOf(&r.Event) || r.StepTime != StepTimeOf(&r.Event)
}

// RunOf returns the run under which an event is to be listed, or 0.
func RunOf(e *format.Event) uint64 {
	if e.InRun() {
		return e.Run()
	}
	return 0
}

// StepTimeOf returns the time by which an event is to be found, where that is not when it was recorded.
func StepTimeOf(e *format.Event) string {
	var step struct {
		Time string `json:"time"`
	}
	if e.IsStep() {
		_ = format.DecodeMeta(e.Meta, &step) // an erased step has none
	}
	return step.Time
}

func (r *Row) node(level uint) (format.Hash, error) {
	switch {
	case level == 0:
		return format.LogLeaf(r.Hash), nil
	case level > uint(len(r.Nodes)):
		return format.Hash{}, Damaged("event %d lacks a node of the log tree", r.Seq)
	}
	return r.Nodes[level-1], nil
}

// into scans a hash. A value of the wrong length is cut or padded, and is left
// for verification to find and to place.
type into struct{ hash *format.Hash }

func (i into) Scan(value any) error {
	b, _ := value.([]byte)
	copy(i.hash[:], b)
	return nil
}

func joinHashes(hashes []format.Hash) (b []byte) {
	for _, h := range hashes {
		b = append(b, h[:]...)
	}
	return b
}

func splitHashes(b []byte) (hashes []format.Hash) {
	for chunk := range slices.Chunk(b, len(format.Hash{})) {
		var h format.Hash
		copy(h[:], chunk)
		hashes = append(hashes, h)
	}
	return hashes
}

func readHead(query rowSource, tenant string) (h Head, err error) {
	err = query(`SELECT seq, hash, occurred_at FROM deedlog_events WHERE tenant = ? ORDER BY seq DESC LIMIT 1`, tenant).
		Scan(&h.Seq, into{&h.Hash}, &h.OccurredAt)
	if errors.Is(err, sql.ErrNoRows) {
		return Head{}, nil
	}
	return h, err
}

// Head returns a tenant's newest committed event.
func (s *Store) Head(ctx context.Context, tenant string) (Head, error) {
	return readHead(s.lookups(ctx), tenant)
}

// missing reports as damage that a query for the event at seq found no row.
func missing(err error, seq uint64) error {
	if errors.Is(err, sql.ErrNoRows) {
		return errMissing(seq)
	}
	return err
}

func errMissing(seq uint64) error {
	return Damaged("event %d is missing", seq)
}

const selectNodes = `SELECT seq, hash, nodes FROM deedlog_events WHERE tenant = ?`

func scanNodes(source row) (*Row, error) {
	r := new(Row)
	var nodes []byte
	err := source.Scan(&r.Seq, into{&r.Hash}, &nodes)
	r.Nodes = splitHashes(nodes)
	return r, err
}

func tree(query rowSource, tenant string) merkle.Tree {
	return merkle.Tree{Suite: merkle.SHA256, Node: func(last uint64, level uint) (format.Hash, error) {
		r, err := scanNodes(query(selectNodes+` AND seq = ?`, tenant, last))
		if errors.Is(err, sql.ErrNoRows) {
			return prunedNode(query, tenant, last, level)
		}
		if err != nil {
			return format.Hash{}, err
		}
		return r.node(level)
	}}
}

// Tree returns a tenant's committed log tree.
func (s *Store) Tree(ctx context.Context, tenant string) merkle.Tree {
	return tree(s.lookups(ctx), tenant)
}

var selectEvents = selectAnyEvents + `tenant = ?`

var selectAnyEvents = `SELECT tenant, seq, occurred_at, actor, actor_kind, action, target_kind, target_id,
	meta_digest, payload_hash, prev_hash, hash, sig, nodes, meta, meta_blind, coalesce(erased_by, 0), coalesce(run, 0), salts,
	coalesce(step_time, ''), ` + selectLocked + ` FROM deedlog_events WHERE `

func scanEvent(source row) (*Row, error) {
	r := new(Row)
	var nodes []byte
	var details lockedDetails
	err := source.Scan(&r.Tenant, &r.Seq, &r.OccurredAt, &r.Actor, &r.ActorKind, &r.Action, &r.TargetKind, &r.TargetID,
		into{&r.KeptDigest}, into{&r.PayloadHash}, into{&r.PrevHash}, into{&r.Hash}, &r.Sig, &nodes,
		&r.Meta, into{&r.MetaBlind}, &r.ErasedBy, &r.ListedRun, &r.Salts, &r.StepTime, &details.locked, &details.key)
	details.openInto(&r.Meta, &r.MetaBlind, &r.Salts)
	r.Nodes = splitHashes(nodes)
	return r, err
}

// Event returns an event that must exist.
func (s *Store) Event(ctx context.Context, tenant string, seq uint64) (*Row, error) {
	r, err := scanEvent(s.rows(ctx)(selectEvents+` AND seq = ?`, tenant, seq))
	return r, missing(err, seq)
}

const newestCheckpoint = ` AND action = 'audit.checkpoint' ORDER BY seq DESC LIMIT 1`

// NewestCheckpoint returns the newest audit.checkpoint event, or nil.
func (s *Store) NewestCheckpoint(ctx context.Context, tenant string) (*Row, error) {
	return s.find(ctx, tenant, newestCheckpoint)
}

// A Query selects events. Apart from the span, a zero field selects all.
type Query struct {
	format.Span
	Action, Actor string
	Run           uint64
	Session       string // the events of its runs, and those that target it
	Source        string // of the run
	StepsOnly     bool
}

const seqsOfSession = `SELECT seq FROM deedlog_events
		WHERE tenant = ? AND run IN (SELECT run FROM deedlog_runs WHERE tenant = ? AND session = ?)
	UNION ALL SELECT seq FROM deedlog_events WHERE tenant = ? AND target_kind = 'session' AND target_id = ?`

// SessionEvents yields all events of a session, as [Store.Events] would. It first finds their seqs,
// so that no planner walks through the whole tenant for them.
func (s *Store) SessionEvents(ctx context.Context, tenant, session string) iter.Seq2[*Row, error] {
	return func(yield func(*Row, error) bool) {
		seqs, err := collect(ctx, s, scanOne[uint64], seqsOfSession, tenant, tenant, session, tenant, session)
		if err != nil {
			yield(nil, err)
			return
		}
		slices.Sort(seqs)
		for page := range slices.Chunk(seqs, pageSize) {
			rows, err := s.EventsAmong(ctx, tenant, page)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, r := range rows {
				if !yield(r, nil) {
					return
				}
			}
		}
	}
}

// Events yields the selected events in order.
func (s *Store) Events(ctx context.Context, tenant string, q Query) iter.Seq2[*Row, error] {
	var c conditions
	c.and(q.Action != "", "action = ?", q.Action)
	c.and(q.Actor != "", "(actor = ? OR actor LIKE 'tok-____________/%' AND substr(actor, 1, 4) = 'tok-' AND substr(actor, 18) = ?)",
		q.Actor, q.Actor)
	c.and(q.Run != 0, "run = ?", min(q.Run, format.MaxSeq))
	c.and(q.Session != "", `seq IN (`+seqsOfSession+`)`, tenant, tenant, q.Session, tenant, q.Session)
	c.and(q.Source != "", "(SELECT source FROM deedlog_runs r WHERE r.tenant = ? AND r.run = deedlog_events.run) = ?", tenant, q.Source)
	c.and(q.StepsOnly, "run IS NOT NULL AND action NOT IN (?, ?)", format.ActionRunOpen, format.ActionRunSeal)
	return pages(min(q.From, format.MaxSeq), func(r *Row) uint64 { return r.Seq }, func(from uint64) ([]*Row, error) {
		return collect(ctx, s, scanEvent, selectEvents+` AND seq BETWEEN ? AND ?`+c.sql+` ORDER BY seq`+onePage,
			append([]any{tenant, from, min(q.To, format.MaxSeq)}, c.args...)...)
	})
}

// Damaged returns [record.ErrDamaged] with what is wrong.
func Damaged(what string, args ...any) error {
	return remedy.Check.For(fmt.Errorf("%w: %s", record.ErrDamaged, fmt.Sprintf(what, args...)))
}
