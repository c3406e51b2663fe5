package server

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/deedlog/deedlog/internal/backstage"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A job is upkeep that is done for each tenant. Every server does every job, and none
// leads: what one has done, the others find done.
type job struct {
	name string
	work func(ctx context.Context, tenant string) error
	// atOnce is for how many tenants, if for more than one.
	atOnce int
}

// repeat calls f at once, and then on an interval.
func repeat(ctx context.Context, interval time.Duration, f func()) {
	ticks := time.NewTicker(max(interval, time.Millisecond))
	defer ticks.Stop()
	for ctx.Err() == nil {
		f()
		select {
		case <-ctx.Done():
		case <-ticks.C:
		}
	}
}

func (s *server) every(ctx context.Context, interval time.Duration, j job) {
	repeat(ctx, interval, func() { s.do(ctx, j) })
}

// do does a job once for each tenant that is not retired, and reports whether none failed.
func (s *server) do(ctx context.Context, j job) bool {
	failures := s.metrics.upkeepFailures.WithLabelValues(j.name)
	var failed atomic.Bool
	report := func(tenant string, err error) {
		if err != nil && ctx.Err() == nil {
			failed.Store(true)
			failures.Inc()
			s.Log.Error("upkeep failed, and will be tried again", "job", j.name, "tenant", tenant, "error", err)
		}
	}
	tenants, err := s.ledger.Tenants(ctx)
	retired, retiredErr := backstage.Successors(s.ledger, ctx)
	report("", errors.Join(err, retiredErr))
	var group errgroup.Group
	group.SetLimit(max(j.atOnce, 1))
	for _, tenant := range tenants {
		if retired[tenant] == "" {
			group.Go(func() error {
				report(tenant, j.work(ctx, tenant))
				return nil
			})
		}
	}
	_ = group.Wait() // each has reported
	if !failed.Load() {
		s.metrics.upkeepDone.WithLabelValues(j.name).SetToCurrentTime()
	}
	return !failed.Load()
}

// watchForRestore lets a server that gets no requests see a loss, and so stop the other hosts.
func (s *server) watchForRestore(ctx context.Context) {
	wasStale := false
	repeat(ctx, time.Second, func() {
		err := backstage.Ping(s.ledger, ctx)
		isStale := errors.Is(err, record.ErrStale)
		if isStale && !wasStale {
			s.Log.Error("the ledger takes no event", "error", err)
		}
		wasStale = isStale
	})
}

// keepSigned tells the witnesses' job of each round of checkpoints. A slow witness holds up none.
func (s *server) keepSigned(ctx context.Context) {
	repeat(ctx, s.CheckpointInterval, func() {
		s.do(ctx, job{name: "checkpoint", work: s.checkpoint})
		select {
		case s.signed <- struct{}{}:
		default:
		}
	})
}

func (s *server) checkpoint(ctx context.Context, tenant string) error {
	// A little under the interval, or a server would find its own last one still fresh.
	_, err := s.ledger.Checkpoint(ctx, tenant, record.CheckpointOptions{MaxAge: s.CheckpointInterval * 9 / 10})
	return err
}

func (s *server) patience(run record.RunInfo) time.Duration {
	switch {
	case run.Finished:
		return s.Grace
	case run.Source == source.OTLP:
		return s.TraceIdle
	case source.IsLive(run.Source):
		return s.Idle
	}
	return s.Abandoned
}

// sealDue seals side by side, so that the seals share commits.
func (s *server) sealDue(ctx context.Context, tenant string) error {
	var group errgroup.Group
	group.SetLimit(64)
	for run, err := range s.ledger.Runs(ctx, tenant, record.RunFilter{OpenOnly: true}) {
		if err != nil {
			return errors.Join(err, group.Wait())
		}
		idle, handle := s.patience(run), s.ledger.Run(tenant, run.ID)
		// A stream of telemetry may never pause, and only a sealed run has a capsule.
		isTelemetry := source.KindOf(run.Source) == source.Telemetry
		tooOld := isTelemetry && time.Since(run.OpenedAt) >= s.Abandoned
		if isIdle := time.Since(run.LastAt) >= idle; run.Steps > 0 && (isIdle || tooOld) {
			group.Go(func() (err error) {
				sealed := false
				if isIdle {
					sealed, err = backstage.SealIfIdle(handle, ctx, idle)
				} else if _, err = handle.Seal(ctx, "max-age"); errors.Is(err, record.ErrSealed) {
					return nil
				}
				if sealed || !isIdle && err == nil {
					s.metrics.sealed.Inc()
				}
				return err
			})
		}
	}
	return group.Wait()
}
