package manage

import (
	"context"
	"sync"
	"time"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/recovery"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/wait"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

// checks has the latest full check of each tenant. A check starts only when someone looks, and one runs at a time.
type checks struct {
	background *background
	queue      chan struct{}
	now        func() time.Time

	mu       sync.Mutex
	byTenant map[string]*checking
}

// A checking is where the checks of one tenant stand.
type checking struct {
	last *checked // nil before the first has ended
	// running is nil unless one is under way. done is closed when that ends.
	running *meter
	done    chan struct{}
}

// checked is the outcome of a check: a report or an error.
type checked struct {
	report       *verify.Report
	err          error
	size, upTo   uint64 // the events that there were before it, and that it has checked
	began, ended time.Time
}

func newChecks(b *background) *checks {
	return &checks{background: b, queue: make(chan struct{}, 1), now: time.Now, byTenant: map[string]*checking{}}
}

// isDue keeps checks to a tenth of the time, however often the page is loaded.
func (c *checked) isDue(now time.Time) bool {
	pause := max(time.Minute, 9*c.ended.Sub(c.began))
	return now.Sub(c.ended) >= pause
}

// of returns where a tenant's checks stand, and starts one if that is due.
func (c *checks) of(ctx context.Context, log ledger.Log) (checking, error) {
	c.mu.Lock()
	state := c.byTenant[log.Tenant]
	if state == nil {
		state = new(checking)
		c.byTenant[log.Tenant] = state
	}
	last := state.last
	c.mu.Unlock()

	// The head is read after the last check has ended, so that it cannot be behind that check by a race.
	head, err := log.Head(ctx)
	if err != nil {
		return checking{}, err
	}
	if done := c.startIfDue(log, state, last, head.Seq); done != nil {
		const glance = 100 * time.Millisecond // in which a small ledger is checked
		select {
		case <-done:
		case <-time.After(glance):
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return *state, nil
}

// startIfDue returns nil unless it starts a check. last is what the state had before the tenant had size events.
func (c *checks) startIfDue(log ledger.Log, state *checking, last *checked, size uint64) (done chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last != nil && last == state.last && last.isContradictedBy(size) {
		state.last = nil
	}
	if state.running != nil || state.last != nil && !state.last.isDue(c.now()) {
		return nil
	}
	progress := new(meter)
	state.running = progress
	state.done = make(chan struct{})
	result := &checked{size: size, began: c.now()}
	c.background.start(task{
		name:   "check of the ledger",
		tenant: log.Tenant,
		queue:  c.queue,
		work: func(ctx context.Context) (err error) {
			result.began = c.now()
			opts := record.CheckOptions{Tenants: []string{log.Tenant}, Progress: paced(ctx, progress)}
			result.report, err = recovery.Check(ctx, log.Ledger, opts)
			return err
		},
		finish: func(err error) {
			result.err = err
			result.ended = c.now()
			if err == nil {
				result.upTo = result.report.Ranges[log.Tenant].ToSeq
			}
			c.mu.Lock()
			defer c.mu.Unlock()
			state.last = result
			state.running = nil
			close(state.done)
		},
	})
	return state.done
}

func (c *checked) isIntact() bool { return c.err == nil && c.report.Verdict == verify.Verified }

func (c *checked) foundNoEvents() bool { return errkind.Of(c.err) == errkind.NotFound }

// isContradictedBy reports whether the tenant has since lost events, or has got its first.
func (c *checked) isContradictedBy(size uint64) bool {
	return c.isIntact() && size < c.upTo || c.foundNoEvents() && size > 0 && c.size == 0
}

// paced makes a check rest twice as long as it works, which leaves the cores and the database to the writers.
// It holds no lock and no transaction meanwhile.
func paced(ctx context.Context, m *meter) func(done, total int64) {
	const headStart, longestRest = 500 * time.Millisecond, time.Second
	awake := time.Now().Add(headStart)
	return func(done, total int64) {
		m.set(done, total)
		worked := time.Since(awake)
		if worked <= 0 {
			return
		}
		wait.For(ctx, min(2*worked, longestRest))
		awake = time.Now()
	}
}
