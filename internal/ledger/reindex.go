package ledger

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// Reindex rebuilds from the events all that is derived from them: the database's indexes, the
// log tree, the runs, the sessions' histories and each tenant's current key. It returns how
// many rows were wrong, by tenant. It derives nothing from an event that does not verify.
//
// Writers wait while the database rebuilds its indexes, and go on during the rest.
func (l *Ledger) Reindex(ctx context.Context, opts ReindexOptions) (wrong map[string]uint64, err error) {
	if l.withinMutate(ctx) {
		return nil, errWithinMutate
	}
	if err := l.checkNotMoved(); err != nil {
		return nil, err
	}
	if err := l.store.RebuildIndexes(ctx); err != nil {
		return nil, err
	}
	tenants, err := l.store.Tenants(ctx)
	if err == nil {
		tenants, err = l.exceptWrittenOff(ctx, tenants)
	}
	wrong = map[string]uint64{}
	for _, tenant := range tenants {
		p, failure := l.reindex(ctx, tenant, opts.Progress)
		if wrong[tenant] = p.wrong; failure != nil && !errors.Is(failure, ErrDamaged) {
			return wrong, failure
		}
		err = errors.Join(err, failure) // One damaged tenant does not keep the others wrong.
	}
	return wrong, err
}

// A projection is what a tenant's events amount to, up to its mark.
type projection struct {
	*Ledger
	tenant      string
	mark        keyring.Mark
	key         store.Tenant
	open        map[uint64]*store.Run
	transitions map[string]uint64 // how many each session has
	wrong       uint64
}

// reindexSpan bounds what is held in memory, and how long writers wait at a time.
const reindexSpan = 10_000

func (l *Ledger) reindex(ctx context.Context, tenant string, progress func(done, total int64)) (*projection, error) {
	p := &projection{
		Ledger: l, tenant: tenant, mark: keyring.Mark{Tree: merkle.SHA256.Empty()},
		open: map[uint64]*store.Run{}, transitions: map[string]uint64{},
	}
	mend := func(derive func() (*store.Derived, error)) error {
		wrong, err := l.store.Mend(ctx, tenant, derive)
		p.wrong += wrong
		return err
	}
	for caughtUp := false; !caughtUp; {
		head, err := l.store.Head(ctx, tenant)
		if err != nil {
			return p, err
		}
		to := min(head.Seq, p.mark.Tree.Size()+reindexSpan)
		d, err := p.derive(ctx, to)
		if err == nil {
			err = mend(func() (*store.Derived, error) { return d, nil })
		}
		if caughtUp = to == head.Seq; err != nil {
			return p, err
		} else if progress != nil {
			progress(int64(to), int64(head.Seq))
		}
	}
	// What has come meanwhile is read while writers wait, for they change the open runs.
	return p, mend(func() (*store.Derived, error) {
		head, err := l.store.Head(ctx, tenant)
		if err != nil {
			return nil, err
		}
		d, err := p.derive(ctx, head.Seq)
		d.Tenant = &p.key
		for _, id := range slices.Sorted(maps.Keys(p.open)) {
			d.Runs = append(d.Runs, *p.open[id])
		}
		return d, err
	})
}

// derive verifies the events up to a seq, and moves the projection there.
func (p *projection) derive(ctx context.Context, to uint64) (*store.Derived, error) {
	const outcome = "it is not reindexed"
	d := &store.Derived{Span: format.Span{From: p.mark.Tree.Size() + 1, To: to}}
	trust, err := p.pinned(ctx, p.tenant)
	if err != nil {
		return d, err
	}
	var findings sequence.Findings
	_, err = p.scan(ctx, scan{
		Config: sequence.Config{Tenant: p.tenant, Trust: trust, From: d.From, Prev: new(p.mark.Last), ChainOnly: true},
		to:     to, start: p.mark.Tree, wholeMeta: true,
		misfiled: func(row *store.Row) { d.Misfiled = append(d.Misfiled, row) },
		visit: func(e *format.Event, tree merkle.Frontier) error {
			if err := refusal(&findings, outcome); err != nil {
				return err
			}
			if e.Seq == 1 {
				p.key.Key = trust.EventKeys[slices.IndexFunc(trust.EventKeys, func(k format.EventKey) bool { return !k.EndedBefore(p.tenant, 1) })].Key
			}
			if p.mark.Tree, p.mark.Last = tree, e.Hash; !p.add(e, d) {
				return damage(outcome, sequence.Finding{Reason: sequence.MetaMissing, Tenant: e.Tenant, Seq: e.Seq, Detail: "it does not say what its action needs"})
			}
			return nil
		},
	}, &findings)
	return d, cmp.Or(err, refusal(&findings, outcome))
}

// add reports whether the event makes sense where it stands.
func (p *projection) add(e *format.Event, d *store.Derived) bool {
	switch {
	case e.Action == format.ActionKeyRotation:
		var meta format.RotationMeta
		err := format.DecodeMeta(e.Meta, &meta)
		p.key = store.Tenant{Key: meta.Key, RotatedAt: e.Seq}
		return err == nil
	case e.Action == format.ActionKeyLoss:
		var meta format.KeyLossMeta
		err := format.DecodeMeta(e.Meta, &meta)
		p.key = store.Tenant{Key: meta.Key, RotatedAt: e.Seq - 1}
		return err == nil
	case e.Action == format.ActionRunOpen:
		run := &store.Run{ID: e.Seq, Actor: e.Actor, ActorKind: e.ActorKind, OpenedAt: e.OccurredAt, LastAt: e.OccurredAt}
		p.open[e.Seq], d.Opened = run, append(d.Opened, e.Seq)
		return format.DecodeMeta(e.Meta, &run.RunMeta) == nil
	case e.InRun():
		return p.open[e.Run()] != nil && p.addToRun(e, p.open[e.Run()], d)
	case strings.HasPrefix(e.Action, format.SessionPrefix):
		return p.addTransition(e, d)
	}
	return true
}

func (p *projection) addToRun(e *format.Event, run *store.Run, d *store.Derived) bool {
	if e.IsStep() {
		tree, err := run.Tree()
		if err == nil {
			run.AddLeaf(tree, e.PayloadHash, e.OccurredAt)
		}
		return err == nil
	}
	var meta format.SealMeta
	metaErr := format.DecodeMeta(e.Meta, &meta)
	seal, err := meta.Envelope.Seal()
	if metaErr != nil || err != nil {
		return false
	}
	run.SealSeq, run.End, run.LastAt = e.Seq, seal.End, e.OccurredAt
	d.Runs = append(d.Runs, *run)
	delete(p.open, run.ID)
	return true
}

// addTransition needs no meta, which may be erased: payload_hash tells which of the few
// states it came from, and which of the few details it had.
func (p *projection) addTransition(e *format.Event, d *store.Derived) bool {
	event := strings.TrimPrefix(e.Action, format.SessionPrefix)
	rule := transitionRules[SessionEvent(event)]
	seq := p.transitions[e.TargetID] + 1
	t := format.Transition{Session: e.TargetID, Seq: seq, Event: event, To: rule.to, At: e.OccurredAt}
	for _, t.From = range rule.from {
		for _, t.Detail = range append([]string{""}, details...) {
			if t.PayloadHash() == e.PayloadHash {
				p.transitions[t.Session] = t.Seq
				d.History = append(d.History, store.Transition{Transition: t, AuditSeq: e.Seq})
				return true
			}
		}
	}
	return false
}
