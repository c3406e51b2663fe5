// Package upkeep does what a ledger needs from time to time: it seals idle runs, signs checkpoints,
// anchors them, publishes tiles, updates the index of the account and applies retention policies.
//
// A server runs the whole [Schedule], and a library may run [SignEvery]. Any number of hosts can do so,
// and none leads: what one has done, the others find done. A hook has no time of its own, so it
// calls [CheckpointIfDue] after its step.
package upkeep

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/deedlog/deedlog/internal/ledger"
)

// A job is work that is done for each tenant that is not retired.
type job struct {
	name string
	work func(context.Context, *ledger.Tenant) error
	// atOnce is for how many tenants, if for more than one.
	atOnce int
	// withRetired is for a job that is also done for those that are retired.
	withRetired bool
}

// A Watcher is told how jobs go. Its methods are called from several goroutines.
type Watcher interface {
	JobBegan(job string)
	// JobFailed has the tenant "" if the tenants could not be listed. The job is tried again.
	JobFailed(job, tenant string, err error)
	// JobSucceeded is called once a round has failed for no tenant.
	JobSucceeded(job string)
}

type scheduler struct {
	ledger  *ledger.Ledger
	watcher Watcher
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

func (s scheduler) every(ctx context.Context, interval time.Duration, j job) {
	repeat(ctx, interval, func() { s.round(ctx, j) })
}

// round does a job once for each tenant, and reports whether it failed for none.
func (s scheduler) round(ctx context.Context, j job) bool {
	s.watcher.JobBegan(j.name)
	var failed atomic.Bool
	report := func(tenant string, err error) {
		if err != nil && ctx.Err() == nil {
			failed.Store(true)
			s.watcher.JobFailed(j.name, tenant, err)
		}
	}
	list := s.ledger.LiveTenants
	if j.withRetired {
		list = s.ledger.Tenants
	}
	tenants, err := list(ctx)
	report("", err)
	var group errgroup.Group
	group.SetLimit(max(j.atOnce, 1))
	for _, name := range tenants {
		group.Go(func() error {
			report(name, s.do(ctx, j, name))
			return nil
		})
	}
	_ = group.Wait() // each has reported
	if failed.Load() {
		return false
	}
	s.watcher.JobSucceeded(j.name)
	return true
}

func (s scheduler) do(ctx context.Context, j job, tenant string) error {
	t, err := s.ledger.Tenant(tenant, ledger.Host())
	if err != nil {
		return err
	}
	return j.work(ctx, t)
}
