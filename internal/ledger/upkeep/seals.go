package upkeep

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// SealIdle seals a source's open runs that have had no step for a while. It returns the runs
// that it sealed, also with an error.
func SealIdle(ctx context.Context, t *ledger.Tenant, source string, idle time.Duration) (sealed []uint64, err error) {
	if source == "" {
		return nil, errkind.Invalid.Errorf("the source is missing")
	}
	l := t.Log().Ledger
	runs, err := l.Store.IdleRuns(ctx, t.Name(), source, format.Timestamp(l.Now().Add(-idle)))
	if err != nil {
		return nil, err
	}
	var damage []error
	for _, id := range runs {
		done, err := t.SealIfIdle(ctx, id, idle)
		switch {
		case errors.Is(err, record.ErrDamaged):
			damage = append(damage, err) // One damaged run does not keep the others open.
		case err != nil:
			return sealed, err
		case done:
			sealed = append(sealed, id)
		}
	}
	return sealed, errors.Join(damage...)
}

func (k *keeper) keepSealed(ctx context.Context) {
	shortest := min(k.Grace, k.TraceIdle, k.Idle, k.Abandoned, 20*time.Second)
	k.every(ctx, shortest/4, job{name: "seal", work: k.sealDue})
}

// patience returns how long a run may go without a step.
func (k *keeper) patience(run record.RunInfo) time.Duration {
	switch {
	case run.Finished:
		return k.Grace
	case run.Source == source.OTLP:
		return k.TraceIdle
	case source.IsLive(run.Source):
		return k.Idle
	}
	return k.Abandoned
}

// sealDue seals side by side, so that the seals share commits.
func (k *keeper) sealDue(ctx context.Context, t *ledger.Tenant) error {
	var group errgroup.Group
	group.SetLimit(64)
	for run, err := range t.Runs(ctx, record.RunFilter{OpenOnly: true}) {
		if err != nil {
			return errors.Join(err, group.Wait())
		}
		isIdle := time.Since(run.LastAt) >= k.patience(run)
		// A stream of telemetry may never pause, and only a sealed run has a capsule.
		isTooOld := source.KindOf(run.Source) == source.Telemetry && time.Since(run.OpenedAt) >= k.Abandoned
		switch {
		case run.Steps == 0:
		case isIdle:
			group.Go(func() error { return k.sealIdle(ctx, t, run) })
		case isTooOld:
			group.Go(func() error { return k.sealOld(ctx, t, run) })
		}
	}
	return group.Wait()
}

func (k *keeper) sealIdle(ctx context.Context, t *ledger.Tenant, run record.RunInfo) error {
	sealed, err := t.SealIfIdle(ctx, run.ID, k.patience(run))
	if sealed {
		k.monitor.RunSealed()
	}
	return err
}

func (k *keeper) sealOld(ctx context.Context, t *ledger.Tenant, run record.RunInfo) error {
	_, err := t.Seal(ctx, run.ID, "max-age")
	if errors.Is(err, record.ErrSealed) { // by another server
		return nil
	}
	if err == nil {
		k.monitor.RunSealed()
	}
	return err
}
