package retention

import (
	"context"
	"errors"
	"fmt"

	"github.com/deedlog/deedlog/internal/archive"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/export"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// prune takes the events that are due out of the database, a segment at a time.
func (a *application) prune(ctx context.Context) error {
	for isDone := false; !isDone; {
		unlock, err := a.log.Ledger.ExcludePruning(ctx)
		if err != nil {
			return err
		}
		isDone, err = a.pruneNext(ctx)
		unlock()
		if err != nil && !errors.Is(err, store.ErrCutOutdated) {
			return err
		}
	}
	return nil
}

// pruneNext first deletes the rows of the last pruning, which may be another host's or have been cut short.
func (a *application) pruneNext(ctx context.Context) (isDone bool, err error) {
	a.pruned, err = a.log.Pruning(ctx)
	if err != nil {
		return false, err
	}
	a.done.PrunedTo = a.pruned.To
	a.done.Carried = a.pruned.Carried.Count()
	if err := a.deleteRows(ctx); err != nil {
		return false, err
	}
	due := format.Span{From: a.pruned.To + 1, To: a.events.To}
	if sizeOf(due) == 0 {
		return true, nil
	}
	shelf, err := archive.OpenShelf(ctx, a.policy.archive, a.log.Tenant)
	if err != nil {
		return false, fmt.Errorf("nothing is pruned: %w", err)
	}
	defer shelf.Close()
	span, isShelved, err := a.nextSegment(ctx, shelf, due)
	if err != nil || sizeOf(span) == 0 {
		return true, err
	}
	if err := a.expiry.RestateHolds(ctx, span.To); err != nil {
		return false, err
	}
	erased, err := a.expiry.Details(ctx, span)
	a.done.Details += erased
	if err != nil {
		return false, err
	}
	// A crash after this leaves a segment that the next try finds, and takes for its own.
	if !isShelved {
		if err := export.Shelve(ctx, a.log, shelf, span); err != nil {
			return false, fmt.Errorf("nothing is pruned, since the archive %s cannot be written: %w", a.policy.archive, err)
		}
	}
	meta, err := export.CheckShelved(ctx, a.log, shelf, span)
	if err != nil {
		return false, fmt.Errorf("nothing is pruned, because of the archive %s: %w", a.policy.archive, err)
	}
	meta.Archive = a.policy.archive
	return false, a.record(ctx, span, meta)
}

func (a *application) deleteRows(ctx context.Context) error {
	database := a.log.Ledger.Store
	state, err := database.PruneState(ctx, a.log.Tenant)
	if err != nil {
		return err
	}
	if state.PrunedTo != a.pruned.To {
		return store.Damaged("its tables and its events disagree on how far tenant %s is pruned", a.log.Tenant)
	}
	return database.DeletePruned(ctx, a.log.Tenant, a.pruned.Cut)
}

// nextSegment returns the first of the events that are due, up to the first that is held. Segments
// must not overlap, so if the archive has the next one already, that decides where it ends.
func (a *application) nextSegment(ctx context.Context, shelf archive.Shelf, due format.Span) (_ format.Span, isShelved bool, err error) {
	none := format.Span{From: due.From}
	span := format.Span{From: due.From, To: min(due.From+windowEvents-1, due.To)}
	span, err = a.log.Ledger.Store.BeforeManyRuns(ctx, a.log.Tenant, span)
	if err != nil {
		return none, false, err
	}
	shelved, err := shelf.Segments(ctx)
	if err != nil {
		return none, false, err
	}
	for _, segment := range shelved {
		switch {
		case segment.To < span.From, segment.From > span.To:
		case segment.From == span.From && !isShelved:
			span, isShelved = segment, true
		default:
			const text = "nothing is pruned, since the archive %s has the events %d to %d, and the next segment starts at %d; " +
				"set a policy with another archive"
			return none, false, fmt.Errorf(text, a.policy.archive, segment.From, segment.To, span.From)
		}
	}
	if span.To > due.To {
		a.warn("Event %d waits until event %d is due too, since the archive has them in one segment.", span.From, span.To)
		return none, false, nil
	}
	free, err := a.expiry.Unheld(ctx, span)
	if err != nil {
		return none, false, err
	}
	isBlocked := free.To < span.From || isShelved && free.To < span.To
	if isBlocked {
		a.warn("Pruning stops before event %d, since event %d is under %s.", span.From, free.To+1, format.RangesOf(free.Holds).Named("hold"))
		return none, false, nil
	}
	span.To = free.To
	return span, isShelved, nil
}

// record appends the pruning. A crash leaves it and the dropping of what ends with it, or neither.
func (a *application) record(ctx context.Context, span format.Span, meta format.PruneMeta) error {
	free, err := a.expiry.Unheld(ctx, span)
	if err != nil {
		return err
	}
	if free.To < span.To {
		return store.ErrCutOutdated
	}
	if a.policy.seq <= span.To {
		return errPolicyChanged // which has it stated again first
	}
	cut := store.Cut{To: span.To}
	cut.Carried, err = carriedPast(ctx, a.expiry.Tenant, span.To, meta.LastAt)
	if err != nil {
		return err
	}
	err = a.log.Ledger.Store.WriteAlone(ctx, a.log.Tenant, func(tx *store.Tx) error {
		if err := free.CheckStill(tx); err != nil {
			return err
		}
		return tx.Prune(cut, free.Head, meta)
	})
	if err != nil {
		return err
	}
	a.done.Pruned += sizeOf(span)
	a.tick(span)
	return nil
}
