package manage

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/deedlog/deedlog/internal/sys/errkind"
)

// background runs the work that outlives a request.
type background struct {
	ctx    context.Context
	cancel context.CancelFunc
	log    *slog.Logger

	mu      sync.Mutex // so that nothing starts once stop waits
	running sync.WaitGroup
}

func newBackground(ctx context.Context, log *slog.Logger) *background {
	b := &background{log: log}
	b.ctx, b.cancel = context.WithCancel(ctx)
	return b
}

// A task is some work, which waits for a free place in its queue. finish gets its outcome, whatever happens.
type task struct {
	name, tenant string
	queue        chan struct{}
	work         func(context.Context) error
	finish       func(error)
}

// start returns at once, with a function that ends the task early.
func (b *background) start(t task) context.CancelFunc {
	ctx, cancel := context.WithCancel(b.ctx)
	run := func() {
		defer cancel()
		err := t.run(ctx)
		if err != nil && ctx.Err() == nil && !isViewersOwn(err) {
			b.log.Error("the console's "+t.name+" has failed", "tenant", t.tenant, "error", err)
		}
		t.finish(err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ctx.Err() != nil {
		go run() // which only finishes it
	} else {
		b.running.Go(run)
	}
	return cancel
}

func (t task) run(ctx context.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // which would end a server that hooks depend on
			err = fmt.Errorf("deedlog has a bug: %v\n%s", cause, debug.Stack())
		}
	}()
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case t.queue <- struct{}{}:
	}
	defer func() { <-t.queue }()
	return t.work(ctx)
}

func (b *background) stop() {
	b.mu.Lock()
	b.cancel()
	b.mu.Unlock()
	b.running.Wait()
}

// isViewersOwn reports whether an error is about what was asked for. The viewer is then told all of it, and
// the log nothing, since it may name a person.
func isViewersOwn(err error) bool {
	kind := errkind.Of(err)
	return kind == errkind.Invalid || kind == errkind.NotFound || kind == errkind.Conflict
}

// A meter says how far some work has come. It is safe for concurrent use.
type meter struct{ percent atomic.Int64 }

func (m *meter) set(done, total int64) { m.percent.Store(min(100*done/max(total, 1), 100)) }
