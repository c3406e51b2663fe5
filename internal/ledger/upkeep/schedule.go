package upkeep

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/anchoring"
	"github.com/deedlog/deedlog/internal/ledger/export"
	"github.com/deedlog/deedlog/record"
)

// A Schedule says how often a server does each job. Every duration must be positive.
type Schedule struct {
	// CheckpointInterval is how often a tenant with new events gets a checkpoint.
	CheckpointInterval time.Duration
	// Anchors, at most one of each type, get a tenant's new events every AnchorInterval.
	// Witnesses get each checkpoint instead.
	Anchors        []anchoring.Service
	AnchorInterval time.Duration
	// Publish, if set, is where tiles go, as often as checkpoints are signed.
	Publish string
	// Owner, if set, is the same ledger as the role that owns PostgreSQL's tables. It applies the retention policies.
	Owner *ledger.Ledger
	// A run is sealed once it has had no step for one of these times.
	Grace     time.Duration // a trace whose root has come
	TraceIdle time.Duration // any other trace
	Idle      time.Duration // a run of hooks, MCP or a client's log events
	Abandoned time.Duration // any other run, which a program may still hold
}

// DefaultSchedule returns that of a server that is given no other.
func DefaultSchedule() Schedule {
	return Schedule{
		CheckpointInterval: time.Minute,
		AnchorInterval:     time.Hour,
		Grace:              30 * time.Second,
		TraceIdle:          10 * time.Minute,
		Idle:               30 * time.Minute,
		Abandoned:          24 * time.Hour,
	}
}

// A Monitor is told what a schedule's jobs do.
type Monitor interface {
	Watcher
	RunSealed()
	Anchored(tenant string, a *record.Anchored)
	// WitnessFailed is for one that did not cosign where the rest made the quorum.
	WitnessFailed(tenant, warning string)
	// AnchorsMeasured says how far one type of anchor has kept up with a tenant.
	AnchorsMeasured(tenant string, state record.AnchorState)
	// AnchorsEnded says that there is no longer a service of a type to ask.
	AnchorsEnded(kind string)
	// SilentHostsCounted gives the number of hosts, in all tenants, that are silent and whose finding has no review.
	SilentHostsCounted(n int)
	// Retained is called once a tenant's policy has been applied, also with an error.
	Retained(tenant string, done record.Retained)
	// BecameStale is called when the ledger starts to refuse events, since it has lost some.
	BecameStale(err error)
}

// A keeper runs one schedule.
type keeper struct {
	Schedule
	scheduler
	monitor Monitor
	signed  chan struct{} // has a value once checkpoints may wait for the witnesses
}

// Run does the schedule's jobs until ctx ends, and returns once they have stopped.
func (s Schedule) Run(ctx context.Context, l *ledger.Ledger, monitor Monitor) {
	k := &keeper{Schedule: s, scheduler: scheduler{l, monitor}, monitor: monitor, signed: make(chan struct{}, 1)}
	var jobs sync.WaitGroup
	jobs.Go(func() { k.watchForRestore(ctx) })
	jobs.Go(func() { k.keepVaultInStep(ctx) })
	jobs.Go(func() { k.keepSealed(ctx) })
	jobs.Go(func() { k.keepSigned(ctx) })
	jobs.Go(func() { k.keepIndexed(ctx) })
	jobs.Go(func() { k.keepRetention(ctx) })
	for _, service := range s.Anchors {
		jobs.Go(func() { k.keepAnchored(ctx, service) })
	}
	if s.Publish != "" {
		jobs.Go(func() { k.every(ctx, s.CheckpointInterval, job{name: "publish", work: k.publish}) })
	}
	jobs.Wait()
}

// watchForRestore lets a server that gets no requests see a loss, and so stop the other hosts.
func (k *keeper) watchForRestore(ctx context.Context) {
	wasStale := false
	repeat(ctx, time.Second, func() {
		err := k.ledger.Ping(ctx)
		isStale := errors.Is(err, record.ErrStale)
		if isStale && !wasStale {
			k.monitor.BecameStale(err)
		}
		wasStale = isStale
	})
}

func (k *keeper) publish(ctx context.Context, t *ledger.Tenant) error {
	published, err := export.Publish(ctx, t, k.Publish, record.PublishOptions{})
	for _, warning := range published.Warnings {
		k.monitor.WitnessFailed(t.Name(), warning)
	}
	return err
}
