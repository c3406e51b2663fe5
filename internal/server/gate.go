package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/deedlog/deedlog/internal/sys/turns"
	"github.com/deedlog/deedlog/internal/sys/wait"
)

var errOverloaded = refusal{http.StatusTooManyRequests, "overloaded",
	errors.New("the server is busy, and has recorded nothing of this; send it again")}

// strangers stands for a tenant while a request has shown no token that the server knows.
const strangers = ""

// A gate turns away what the server has no room for, and keeps room for every tenant.
// Nothing waits to get in, since a queue would only hold more memory.
type gate struct {
	now     func() time.Time
	heavy   *turns.Turns // by class and tenant
	delayed atomic.Int64 // refusals that wait to be sent

	mu     sync.Mutex
	places [exporting + 1]*share // by class
	memory *share
	claims []claim // oldest first
}

// Readers and the gateway have places of their own, so that they cannot keep a hook from recording.
func newGate(c Config, now func() time.Time) *gate {
	g := &gate{now: now, heavy: turns.New(heavyAtOnce()), memory: newShare(c.MaxMemory)}
	// Of 18, 5 and 3 places, one tenant gets 16, 4 and 2.
	limits := [...]int{writing: c.MaxRequests, relaying: c.MaxRequests, listing: 18, accounting: 18, proving: 5, loggingIn: 18, exporting: 3}
	for class, limit := range limits {
		g.places[class] = newShare(int64(limit))
	}
	return g
}

// A pass is one request's part of the gate.
type pass struct {
	class    class
	holder   string // a tenant, or strangers
	isInside bool
	held     int64  // of memory
	endTurn  func() // nil unless it has a turn
}

// enter takes one of a tenant's places, instead of any that the request has. leave must follow, even if it fails.
func (r *request) enter(c class, tenant string) error {
	g := r.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	if r.isInside {
		g.places[r.class].add(r.holder, -1)
	}
	r.class = c
	r.holder = tenant
	r.isInside = g.places[c].hasRoom(tenant, 1, 0)
	if !r.isInside {
		return errOverloaded
	}
	g.places[c].add(tenant, 1)
	return nil
}

// leave gives back all that the request has of the gate.
func (r *request) leave() {
	r.giveUpTurn()
	g := r.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	if r.isInside {
		g.places[r.class].add(r.holder, -1)
	}
	g.memory.add(r.holder, -counted(r.held))
}

// A request may hold this much without asking, so that large ones cannot starve hooks.
const allowance = 64 << 10

func counted(held int64) int64 { return max(held-allowance, 0) }

// reserve counts memory that a request is about to use, or below 0 has given up.
func (r *request) reserve(bytes int64) error {
	g := r.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	own := counted(r.held)
	more := counted(r.held+bytes) - own
	if more <= 0 || g.hasMemory(r.holder, own, more) {
		g.memory.add(r.holder, more)
		r.held += bytes
		return nil
	}
	// Given up at once, so that of several large requests one is left to finish.
	g.memory.add(r.holder, -own)
	wanted := max(r.held+bytes, r.ContentLength*costOfByte)
	g.noteClaim(r.holder, wanted)
	r.held = 0
	return errOverloaded
}

// expect refuses a request for which there is no room now, before any time is spent on reading it. It reserves nothing.
func (r *request) expect(bytes int64) error {
	if counted(bytes) == 0 {
		return nil
	}
	g := r.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.hasMemory(r.holder, 0, counted(bytes)) {
		return nil
	}
	g.noteClaim(r.holder, bytes)
	return errOverloaded
}

// hasMemory reports whether a request that has some memory may have more. One that is alone
// gets any amount, so that every request within the limits can be served at some time.
func (g *gate) hasMemory(tenant string, own, more int64) bool {
	claimed := g.claimedBefore(tenant)
	isAlone := g.memory.used == own && claimed == 0
	return isAlone || g.memory.hasRoom(tenant, more, claimed)
}

// A claim is the memory that a tenant was refused although it held none. For a while the others leave
// that much free as their requests end. Else a flood would take it again before the tenant's retry came.
type claim struct {
	tenant string
	bytes  int64
	until  time.Time
}

// claimTime outlasts the clients' longest pause between two tries.
const claimTime = 5 * time.Second

func (g *gate) noteClaim(tenant string, bytes int64) {
	if g.memory.held[tenant] > 0 {
		return
	}
	i := slices.IndexFunc(g.claims, func(c claim) bool { return c.tenant == tenant })
	if i >= 0 {
		g.claims[i].bytes = max(g.claims[i].bytes, bytes)
		return
	}
	g.claims = append(g.claims, claim{tenant, bytes, g.now().Add(claimTime)})
}

// claimedBefore returns what is set aside for claims that are older than any of this tenant's. That is at most half of all.
func (g *gate) claimedBefore(tenant string) (bytes int64) {
	g.claims = slices.DeleteFunc(g.claims, func(c claim) bool { return g.now().After(c.until) })
	for _, c := range g.claims {
		if c.tenant == tenant {
			break
		}
		bytes += max(c.bytes-g.memory.held[c.tenant], 0)
	}
	return min(bytes, g.memory.size/2)
}

// heavyAtOnce is enough for one tenant to use every core.
func heavyAtOnce() int { return max(runtime.GOMAXPROCS(0), 4) }

// takeTurn is for work that keeps a core busy. Go shares the cores among goroutines and not among tenants,
// so a hook would wait behind all of a flood's. The turn ends once the reply begins, which may be read slowly.
func (r *request) takeTurn() (err error) {
	r.endTurn, err = r.gate.heavy.Take(r.ctx, turnName(r.class, r.holder))
	return err
}

func turnName(c class, tenant string) string { return fmt.Sprint(c, " ", tenant) }

func (r *request) giveUpTurn() {
	if r.endTurn != nil {
		r.endTurn()
		r.endTurn = nil
	}
}

// The delay of a refusal, and how many may be delayed at once.
const (
	refusalDelay = 250 * time.Millisecond
	maxDelayed   = 4096
)

// delayRefusal slows a flood down. Its clients would else come back at once, and refusing them would fill the processor's queue.
func (g *gate) delayRefusal(ctx context.Context) {
	defer g.delayed.Add(-1)
	if g.delayed.Add(1) > maxDelayed {
		return
	}
	wait.For(ctx, refusalDelay)
}

func (g *gate) load() (requests, memory int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, places := range g.places {
		requests += places.used
	}
	return requests, g.memory.used
}
