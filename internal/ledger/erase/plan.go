package erase

import (
	"context"
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/record"
)

// A plan is what an erasure would take of the events up to head.
type plan struct {
	record.Erased
	log  ledger.Log
	opts record.EraseOptions
	head uint64
	span format.Span // to search
	// confirmed, unless it is nil, has the only events that may be taken.
	confirmed format.Ranges
	// isForHost is set if the caller may know of other tenants.
	isForHost bool
	// recordedUpTo is the head of the tenant that records holds and erasures for this one.
	recordedUpTo uint64

	wanted *selection
	holds  map[uint64]*selection // those in force, by id
	// stating has the events that state a hold in force, and restated those that a later one has taken over from.
	stating, restated idSet
	erasures          ledger.Erasures
	people            people

	seqs     format.Ranges // to erase
	runs     idSet         // that lose steps
	blocking idSet         // the holds that cover a selected event

	// What follows is not erased, and the warnings say so.
	mentions    format.Ranges
	mentionRuns idSet
	lost        format.Ranges // whose meta is gone with no erasure on record
	holdEvents  format.Ranges // that placed a hold which is in force
	already     uint64
	inClear     uint64 // that have the name in a permanent field
	relayed     uint64
	unconfirmed uint64
}

// An idSet holds the ids of runs or of holds. No id is 0.
type idSet map[uint64]bool

func (s idSet) add(id uint64) {
	if id != 0 {
		s[id] = true
	}
}

func (s idSet) sorted() []uint64 { return slices.Sorted(maps.Keys(s)) }

func newPlan(t *ledger.Tenant, opts record.EraseOptions) *plan {
	log := t.Log()
	return &plan{
		log:         log,
		opts:        opts,
		span:        format.Span{From: 1, To: format.MaxSeq},
		isForHost:   t.CheckIsHost() == nil,
		erasures:    ledger.Erasures{Log: log},
		people:      newPeople(),
		runs:        idSet{},
		blocking:    idSet{},
		mentionRuns: idSet{},
	}
}

// prepare finds what the erasure and the holds select.
func (p *plan) prepare(ctx context.Context) error {
	// The heads are read before the holds, so that a hold is either seen or after them.
	if err := p.readHeads(ctx); err != nil {
		return err
	}
	p.span.To = min(p.span.To, p.head)
	if !p.opts.Before.IsZero() {
		_, after, err := p.log.Ledger.Store.Bounds(ctx, p.log.Tenant, format.Period{End: p.opts.Before}, p.head)
		if err != nil {
			return err
		}
		p.span.To = min(p.span.To, after-1)
	}
	return p.lookUpScopes(ctx)
}

func (p *plan) fill(ctx context.Context) error {
	if err := p.prepare(ctx); err != nil {
		return err
	}
	if err := p.search(ctx); err != nil {
		return err
	}
	vaultSteps, _, err := p.log.Ledger.Store.VaultSize(ctx, p.log.Tenant, p.seqs)
	if err != nil {
		return err
	}
	p.VaultSteps = vaultSteps
	p.Events = p.seqs.Count()
	p.Seqs = p.seqs
	p.Runs = p.runs.sorted()
	p.Holds = p.blocking.sorted()
	p.UnnamedRuns = p.people.unnamedRuns()
	return nil
}

func (p *plan) readHeads(ctx context.Context) (err error) {
	p.head, err = p.log.LastSeq(ctx)
	if err != nil {
		return err
	}
	heir, err := p.log.Heir(ctx)
	if err != nil {
		return err
	}
	p.RecordedIn = heir.Tenant
	p.recordedUpTo = p.head
	if heir != p.log {
		p.recordedUpTo, err = heir.LastSeq(ctx)
	}
	return err
}

// lookUpScopes finds what the erasure and the holds select. It refuses a run or a session that does not exist.
func (p *plan) lookUpScopes(ctx context.Context) error {
	within := reach{head: p.head, session: p.opts.Session, span: p.span, isAll: p.opts.Person != ""}
	if p.opts.Run != 0 {
		run, err := p.log.Run(ctx, p.opts.Run)
		if err != nil {
			return err
		}
		within.run = &run
	}
	holds, err := holdsOf(ctx, p.log)
	if err != nil {
		return err
	}
	holds = slices.DeleteFunc(holds, func(h hold) bool { return h.LiftedBy != 0 })
	scopes := []record.Scope{p.opts.Scope}
	for _, h := range holds {
		scopes = append(scopes, h.Scope)
	}
	selected, err := selections(ctx, p.log, within, scopes)
	if err != nil {
		return err
	}
	p.wanted = selected[0]
	p.holds = map[uint64]*selection{}
	for i, h := range holds {
		p.holds[h.ID] = selected[i+1]
	}
	if err := p.lookUpStatements(ctx); err != nil || p.opts.Session == "" {
		return err
	}
	exists, err := p.log.Ledger.Store.HasSession(ctx, p.log.Tenant, p.opts.Session)
	if err == nil && !exists {
		return p.log.ErrUnknownSession(p.opts.Session)
	}
	return err
}

func (p *plan) lookUpStatements(ctx context.Context) error {
	holds, err := holdsStatedIn(ctx, p.log)
	p.stating, p.restated = idSet{}, idSet{}
	for _, h := range holds {
		p.stating.add(h.statedBy.Seq)
		for _, seq := range h.earlier {
			p.restated.add(seq)
		}
	}
	return err
}

func (p *plan) search(ctx context.Context) error {
	rows := p.log.Events(ctx, store.Query{Span: p.span, Run: p.opts.Run})
	if p.opts.Session != "" && p.opts.Run == 0 {
		rows = p.log.Ledger.Store.SessionEvents(ctx, p.log.Tenant, p.opts.Session)
	}
	for row, err := range rows {
		if err != nil || row.Seq > p.span.To {
			return err
		}
		if err := p.consider(ctx, &row.Event); err != nil {
			return err
		}
		if p.opts.Progress != nil && row.Seq%256 == 0 {
			p.opts.Progress(int64(row.Seq), int64(p.span.To))
		}
	}
	return nil
}

// consider decides whether an event is erased, and if it is selected and stays, notes why.
func (p *plan) consider(ctx context.Context, e *format.Event) error {
	fit := p.wanted.fit(e)
	if p.opts.Person != "" && p.wanted.isIn(e.Actor+" "+e.TargetID) {
		p.inClear++
	}
	if p.opts.Person != "" && e.IsStep() && e.Meta != nil {
		p.people.note(p.wanted, e, fit)
	}
	switch {
	case fit == outside, fit == unclaimed, format.KeepsMeta(e.Action):
	case fit == relayed:
		if e.Meta != nil {
			p.relayed++
		}
	case e.Meta == nil:
		return p.noteAbsentMeta(ctx, e)
	case fit == mentioned && !p.opts.Mentions:
		p.mentions.Add(e.Seq)
		p.mentionRuns.add(store.RunOf(e))
	case p.stating[e.Seq]:
		p.holdEvents.Add(e.Seq)
	case p.noteHolds(e):
		p.Held++
	case p.confirmed != nil && !p.confirmed.Has(e.Seq):
		p.unconfirmed++
	case e.MetaDigest() != e.KeptDigest || e.ComputeHash() != e.Hash:
		// The digest is all that will be left, so it has to be right.
		return ledger.Damage("nothing is erased", ledger.HashMismatch(e))
	default:
		p.seqs.Add(e.Seq)
		p.runs.add(store.RunOf(e))
	}
	return nil
}

// noteAbsentMeta never selects the event. If its meta was lost, to list it now would make that look lawful.
func (p *plan) noteAbsentMeta(ctx context.Context, e *format.Event) error {
	listed, err := p.erasures.List(ctx, e)
	if err != nil {
		return err
	}
	if listed {
		p.already++
	} else {
		p.lost.Add(e.Seq)
	}
	return nil
}

// noteHolds notes the holds that cover an event, and reports whether there is one.
func (p *plan) noteHolds(e *format.Event) (isHeld bool) {
	if e.Action == store.ActionHold && p.restated[e.Seq] {
		return false // nothing of it is lost
	}
	for id, hold := range p.holds {
		if hold.fit(e) != outside {
			isHeld = true
			p.blocking.add(id)
		}
	}
	return isHeld
}
