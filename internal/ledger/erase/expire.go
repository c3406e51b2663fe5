package erase

import (
	"context"
	"errors"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/record"
)

// This file erases for a retention policy. All of it skips what a hold covers, and leaves the scrub to its caller.

const expiryReason = "retention"

// An Expiry erases under a policy.
type Expiry struct {
	Tenant *ledger.Tenant
	// CheckPolicy returns an error unless the policy is still in force. A later change fails the write that rests on it.
	CheckPolicy func(context.Context) error
}

// planned calls work with a plan whose holds are looked up, and again whenever something has come in between.
func (x Expiry) planned(ctx context.Context, span format.Span, work func(*plan) error) error {
	for {
		p := newPlan(x.Tenant, record.EraseOptions{Reason: expiryReason})
		p.span = span
		if err := p.prepare(ctx); err != nil {
			return err
		}
		if err := x.CheckPolicy(ctx); err != nil {
			return err
		}
		if err := work(p); !errors.Is(err, errReplan) {
			return err
		}
	}
}

// Details erases those of the events in a span, and returns how many lost them.
func (x Expiry) Details(ctx context.Context, span format.Span) (erased uint64, err error) {
	err = x.planned(ctx, span, func(p *plan) error {
		if err := p.search(ctx); err != nil {
			return err
		}
		erased = p.seqs.Count()
		if erased == 0 {
			return nil
		}
		return p.record(ctx, x.Tenant)
	})
	if err != nil {
		return 0, err
	}
	return erased, ClearRows(ctx, x.Tenant.Log())
}

// Content erases that of the steps in a span, and returns how many lost it.
func (x Expiry) Content(ctx context.Context, span format.Span) (erased uint64, err error) {
	log := x.Tenant.Log()
	for {
		vaulted, err := log.Ledger.Store.Vaulted(ctx, log.Tenant, span)
		if err != nil || len(vaulted) == 0 {
			return erased, err
		}
		var portion contentPortion
		err = x.planned(ctx, format.Span{From: vaulted[0], To: vaulted[len(vaulted)-1]}, func(p *plan) (err error) {
			portion, err = p.eraseContent(ctx, vaulted)
			return err
		})
		if err != nil {
			return erased, err
		}
		erased += portion.erased
		span.From = portion.reached + 1
	}
}

type contentPortion struct{ erased, reached uint64 }

func (p *plan) eraseContent(ctx context.Context, vaulted []uint64) (contentPortion, error) {
	rows, err := p.log.Ledger.Store.EventsAmong(ctx, p.log.Tenant, vaulted)
	if err != nil {
		return contentPortion{}, err
	}
	free := slices.Clone(vaulted)
	for _, row := range rows {
		if p.noteHolds(&row.Event) {
			free = slices.DeleteFunc(free, func(seq uint64) bool { return seq == row.Seq })
		}
	}
	if len(free) == 0 {
		return contentPortion{reached: p.span.To}, nil
	}
	var taken int
	// A crash leaves both the deleted entries and the event, or neither.
	err = p.log.Ledger.Store.WriteAlone(ctx, p.RecordedIn, func(tx *store.Tx) (err error) {
		if err := checkNoChangeAfter(tx, p.recordedUpTo); err != nil {
			return err
		}
		taken, err = tx.EraseContent(p.log.Tenant, free, expiryReason)
		return err
	})
	if err != nil {
		return contentPortion{}, err
	}
	return contentPortion{erased: uint64(taken), reached: free[taken-1]}, nil
}

// Unheld says how far a span is free of holds.
type Unheld struct {
	// To is the last event before the first that is held. Holds are those that cover that one.
	To    uint64
	Holds []uint64
	// Head is the newest event of which this is known.
	Head uint64
}

// CheckStill returns [store.ErrCutOutdated] if a hold or a policy has come since.
func (u Unheld) CheckStill(tx *store.Tx) error {
	err := checkNoChangeAfter(tx, u.Head)
	if errors.Is(err, errReplan) {
		return store.ErrCutOutdated
	}
	return err
}

// Unheld finds the first event that a hold covers. The event that states a hold does not count, since it can be stated again.
func (x Expiry) Unheld(ctx context.Context, span format.Span) (free Unheld, err error) {
	err = x.planned(ctx, span, func(p *plan) error {
		free = Unheld{To: span.To, Head: p.head}
		if len(p.holds) == 0 {
			return nil
		}
		for row, err := range p.log.Events(ctx, store.Query{Span: span}) {
			if err != nil {
				return err
			}
			if !p.stating[row.Seq] && p.noteHolds(&row.Event) {
				free.To = row.Seq - 1
				free.Holds = p.blocking.sorted()
				break
			}
		}
		return nil
	})
	return free, err
}

// RestateHolds appends a new event for each hold in force that rests on one up to a seq. The hold keeps its id.
func (x Expiry) RestateHolds(ctx context.Context, upTo uint64) error {
	log := x.Tenant.Log()
	return x.planned(ctx, format.Span{From: upTo, To: upTo}, func(p *plan) error {
		holds, err := holdsStatedIn(ctx, log)
		if err != nil {
			return err
		}
		holds = slices.DeleteFunc(holds, func(h hold) bool { return h.statedBy.Seq > upTo })
		if len(holds) == 0 {
			return nil
		}
		return log.Ledger.Store.WriteAlone(ctx, log.Tenant, func(tx *store.Tx) error {
			if err := checkNoChangeAfter(tx, p.head); err != nil {
				return err // for one of them may have been lifted
			}
			for _, h := range holds {
				meta := holdMeta{Run: h.Run, Session: h.Session, Person: h.Person, Note: h.Note, PlacedAt: format.Timestamp(h.PlacedAt)}
				tx.Append(store.Draft{Subject: h.statedBy.Subject, Meta: format.Encode(meta)})
			}
			return nil
		})
	})
}
