// Package turns lets only a few goroutines of each name go on at a time.
//
// It stands before something that all names share, such as a lock, a pool or the processor.
// However many goroutines one name has, the others then wait there behind only a few of them.
package turns

import (
	"context"
	"sync"
)

// Turns has a queue for each name that is in use. It is safe for concurrent use.
type Turns struct {
	atOnce int
	mu     sync.Mutex
	queues map[string]*queue
}

type queue struct {
	places chan struct{}
	users  int // that have a place, or wait for one
}

// New returns turns of which each name has so many at once.
func New(atOnce int) *Turns { return &Turns{atOnce: atOnce, queues: map[string]*queue{}} }

// Take waits for a turn, first come first served, or returns the cause of ctx's end. Call done once.
func (t *Turns) Take(ctx context.Context, name string) (done func(), err error) {
	q := t.join(name)
	select {
	case q.places <- struct{}{}:
		return func() {
			<-q.places
			t.leave(name, q)
		}, nil
	case <-ctx.Done():
		t.leave(name, q)
		return nil, context.Cause(ctx)
	}
}

func (t *Turns) join(name string) *queue {
	t.mu.Lock()
	defer t.mu.Unlock()
	q := t.queues[name]
	if q == nil {
		q = &queue{places: make(chan struct{}, t.atOnce)}
		t.queues[name] = q
	}
	q.users++
	return q
}

func (t *Turns) leave(name string, q *queue) {
	t.mu.Lock()
	defer t.mu.Unlock()
	q.users--
	if q.users == 0 {
		delete(t.queues, name)
	}
}

// Waiting returns how many wait for a turn of this name.
func (t *Turns) Waiting(name string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	q := t.queues[name]
	if q == nil {
		return 0
	}
	return max(q.users-t.atOnce, 0)
}
