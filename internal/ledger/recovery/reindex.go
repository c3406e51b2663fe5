package recovery

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/ledger/index"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/record"
)

// Reindex rebuilds from the events all that is derived from them. It returns how many rows were
// wrong, by tenant. It derives nothing from an event that does not verify.
func Reindex(ctx context.Context, l *ledger.Ledger, opts record.ReindexOptions) (wrong map[string]uint64, err error) {
	if err := l.CheckOutsideMutate(ctx); err != nil {
		return nil, err
	}
	if err := l.CheckNotMoved(); err != nil {
		return nil, err
	}
	unlock, err := l.ExcludePruning(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := l.Store.RebuildIndexes(ctx); err != nil {
		return nil, err
	}
	tenants, err := l.Tenants(ctx)
	if err != nil {
		return nil, err
	}
	tenants, err = exceptWrittenOff(ctx, l, tenants)
	if err != nil {
		return nil, err
	}
	wrong = map[string]uint64{}
	var damage []error
	for _, tenant := range tenants {
		p := newProjection(l.Log(tenant))
		err := p.rebuild(ctx, opts.Progress)
		wrong[tenant] = p.wrong
		if err == nil {
			err = rebuildAccount(ctx, l, tenant, opts.Progress)
		}
		if err != nil && !errors.Is(err, record.ErrDamaged) {
			return wrong, err
		}
		damage = append(damage, err) // One damaged tenant does not keep the others wrong.
	}
	return wrong, errors.Join(damage...)
}

// rebuildAccount fills the index of the account, which mending the other tables has emptied.
func rebuildAccount(ctx context.Context, l *ledger.Ledger, tenant string, progress func(done, total int64)) error {
	if state, err := l.Store.State(ctx); err != nil || state.FromBackup {
		return err // a backup gets no index until it is recovered
	}
	t, err := l.Tenant(tenant, ledger.Host())
	if err != nil {
		return err
	}
	account := index.Of(t)
	account.Progress = progress
	return account.Update(ctx)
}

// A projection is what a tenant's events amount to, up to its mark.
type projection struct {
	log         ledger.Log
	mark        keyring.Mark
	key         store.Tenant
	open        map[uint64]*store.Run
	transitions map[string]uint64 // how many each session has
	wrong       uint64            // how many rows it has mended
}

func newProjection(log ledger.Log) *projection {
	return &projection{
		log:         log,
		mark:        keyring.Mark{Tree: merkle.SHA256.Empty()},
		open:        map[uint64]*store.Run{},
		transitions: map[string]uint64{},
	}
}

// reindexSpan bounds what is held in memory, and how long writers wait at a time.
const reindexSpan = 10_000

// rebuild leaves the mark at the last sound event, also after an error.
func (p *projection) rebuild(ctx context.Context, progress func(done, total int64)) error {
	if err := p.rebuildPruned(ctx); err != nil {
		return err
	}
	for {
		head, err := p.log.Head(ctx)
		if err != nil {
			return err
		}
		to := min(head.Seq, p.mark.Tree.Size()+reindexSpan)
		derived, err := p.derive(ctx, to)
		if err != nil {
			return err
		}
		if err := p.mend(ctx, func() (*store.Derived, error) { return derived, nil }); err != nil {
			return err
		}
		if progress != nil {
			progress(int64(to), int64(head.Seq))
		}
		if to == head.Seq {
			break
		}
	}
	// What has come meanwhile is read while writers wait, for they change the open runs.
	return p.mend(ctx, func() (*store.Derived, error) { return p.deriveRest(ctx) })
}

// rebuildPruned starts the projection where the pruned events end, with what is carried from them.
// It also carries out a pruning whose event a recovery has put back.
func (p *projection) rebuildPruned(ctx context.Context) error {
	database := p.log.Ledger.Store
	pruned, err := p.log.Pruning(ctx)
	if err != nil {
		return err
	}
	if pruned.To == 0 {
		return database.AdoptCut(ctx, p.log.Tenant, pruned.Cut)
	}
	trust, err := p.log.Pinned(ctx)
	if err != nil {
		return err
	}
	p.key.Key = firstKey(trust, p.log.Tenant)
	d := &store.Derived{Span: format.Span{From: 1, To: pruned.To}}
	var findings sequence.Findings
	mark, err := p.log.ScanPruned(ctx, &findings, ledger.PrunedScan{
		Pruning:  pruned,
		Misfiled: func(row *store.Row) { d.Misfiled = append(d.Misfiled, row) },
		Visit:    func(e *format.Event) error { return p.take(e, d) },
	})
	if err != nil {
		return err
	}
	if err := ledger.FirstDamage(notReindexed, &findings); err != nil {
		return err
	}
	// A backup may have an erasure under way, whose event the cut takes.
	if err := erase.ClearRows(ctx, p.log); err != nil {
		return err
	}
	if err := database.AdoptCut(ctx, p.log.Tenant, pruned.Cut); err != nil {
		return err
	}
	if err := p.mend(ctx, func() (*store.Derived, error) { return d, nil }); err != nil {
		return err
	}
	p.mark = mark
	return nil
}

const notReindexed = "it is not reindexed"

func (p *projection) mend(ctx context.Context, derive func() (*store.Derived, error)) error {
	wrong, err := p.log.Ledger.Store.Mend(ctx, p.log.Tenant, derive)
	p.wrong += wrong
	return err
}

// deriveRest goes on to the head, and adds the tenant's key and the runs that are still open there.
func (p *projection) deriveRest(ctx context.Context) (*store.Derived, error) {
	head, err := p.log.Head(ctx)
	if err != nil {
		return nil, err
	}
	d, err := p.derive(ctx, head.Seq)
	if err != nil {
		return nil, err
	}
	d.Tenant = &p.key
	for _, id := range slices.Sorted(maps.Keys(p.open)) {
		d.Runs = append(d.Runs, *p.open[id])
	}
	return d, nil
}

// derive verifies the events up to a seq, and moves the projection there.
func (p *projection) derive(ctx context.Context, to uint64) (*store.Derived, error) {
	d := &store.Derived{Span: format.Span{From: p.mark.Tree.Size() + 1, To: to}}
	trust, err := p.log.Pinned(ctx)
	if err != nil {
		return nil, err
	}
	var findings sequence.Findings
	_, err = p.log.Scan(ctx, &findings, ledger.Scan{
		Config:    sequence.Config{Trust: trust, From: d.From, Prev: new(p.mark.Last), ChainOnly: true},
		To:        to,
		Start:     p.mark.Tree,
		WholeMeta: true,
		Misfiled:  func(row *store.Row) { d.Misfiled = append(d.Misfiled, row) },
		Visit: func(e *format.Event, tree merkle.Frontier) error {
			if err := ledger.FirstDamage(notReindexed, &findings); err != nil {
				return err
			}
			if e.Seq == 1 {
				p.key.Key = firstKey(trust, e.Tenant)
			}
			p.mark = keyring.Mark{Tree: tree, Last: e.Hash}
			return p.take(e, d)
		},
	})
	if err != nil {
		return nil, err
	}
	return d, ledger.FirstDamage(notReindexed, &findings)
}

// firstKey returns the key of a tenant's first event, which has verified.
func firstKey(trust *format.Trust, tenant string) format.PublicKey {
	i := slices.IndexFunc(trust.EventKeys, func(k format.EventKey) bool { return !k.EndedBefore(tenant, 1) })
	return trust.EventKeys[i].Key
}

func (p *projection) take(e *format.Event, d *store.Derived) error {
	if p.add(e, d) {
		return nil
	}
	const detail = "it does not say what its action needs"
	return ledger.Damage(notReindexed, sequence.Finding{Reason: sequence.MetaMissing, Tenant: e.Tenant, Seq: e.Seq, Detail: detail})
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
		p.open[e.Seq] = run
		d.Opened = append(d.Opened, e.Seq)
		return format.DecodeMeta(e.Meta, &run.RunMeta) == nil
	case e.InRun() && p.open[e.Run()] == nil:
		return false
	case e.IsStep():
		return addStep(e, p.open[e.Run()])
	case e.InRun():
		return p.addSeal(e, p.open[e.Run()], d)
	case strings.HasPrefix(e.Action, format.SessionPrefix):
		return p.addTransition(e, d)
	}
	return true
}

func addStep(e *format.Event, run *store.Run) bool {
	tree, err := run.Tree()
	if err != nil {
		return false
	}
	run.AddLeaf(tree, e.PayloadHash, e.OccurredAt)
	return true
}

func (p *projection) addSeal(e *format.Event, run *store.Run, d *store.Derived) bool {
	var meta format.SealMeta
	if format.DecodeMeta(e.Meta, &meta) != nil {
		return false
	}
	seal, err := meta.Envelope.Seal()
	if err != nil {
		return false
	}
	run.SealSeq = e.Seq
	run.End = seal.End
	run.LastAt = e.OccurredAt
	d.Runs = append(d.Runs, *run)
	delete(p.open, run.ID)
	return true
}

func (p *projection) addTransition(e *format.Event, d *store.Derived) bool {
	t, ok := ledger.TransitionIn(e, p.transitions[e.TargetID]+1)
	if !ok {
		return false
	}
	p.transitions[t.Session] = t.Seq
	d.History = append(d.History, store.Transition{Transition: t, AuditSeq: e.Seq})
	return true
}
