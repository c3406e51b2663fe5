package server

import (
	"errors"
	"net/http"
	"sync"
)

var errOverloaded = refusal{http.StatusTooManyRequests, "overloaded",
	errors.New("the server is busy, and has recorded nothing of this; send it again")}

// A gate turns away what the server has no room for. Nothing waits at it, since a
// queue would only hold more memory.
type gate struct {
	mu        sync.Mutex
	inside    [exporting + 1]int
	limits    [exporting + 1]int
	memory    int64
	maxMemory int64
}

// Readers and the gateway have places of their own, so that they cannot keep a hook from recording.
func newGate(c Config) *gate {
	limits := [...]int{writing: c.MaxRequests, relaying: c.MaxRequests, listing: 16, accounting: 16, proving: 4, loggingIn: 16, exporting: 2}
	return &gate{limits: limits, maxMemory: c.MaxMemory}
}

func (g *gate) enter(c class) (leave func(), err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.inside[c] >= g.limits[c] {
		return nil, errOverloaded
	}
	g.inside[c]++
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.inside[c]--
	}, nil
}

// A request may hold this much without asking, so that large ones cannot starve hooks.
const allowance = 64 << 10

func counted(held int64) int64 { return max(held-allowance, 0) }

// reserve counts memory that a request is about to use, or below 0 has given up. One that is alone
// always gets it, so that every request within the limits can be served at some time.
func (r *request) reserve(bytes int64) error {
	g := r.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	others := g.memory - counted(r.held)
	own := counted(r.held + bytes)
	if bytes > 0 && own > 0 && others > 0 && others+own > g.maxMemory {
		// Given up at once, so that of several large requests one is left to finish.
		g.memory = others
		r.held = 0
		return errOverloaded
	}
	g.memory = others + own
	r.held += bytes
	return nil
}

func (g *gate) release(held int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.memory -= counted(held)
}

func (g *gate) load() (requests int, memory int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, n := range g.inside {
		requests += n
	}
	return requests, g.memory
}
