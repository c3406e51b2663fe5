package server

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestFloodsEndUpWithEqualShares(t *testing.T) {
	s := newShare(1024)
	flood := func(tenant string) {
		for s.hasRoom(tenant, 1, 0) {
			s.add(tenant, 1)
		}
	}
	flood("a")
	Equal(t, s.held["a"], 910, "what a lone tenant gets")
	// In each round one request of each flood ends, and each sends as many as it may.
	for range 1024 {
		for _, tenant := range []string{"a", "b", "c"} {
			flood(tenant)
			s.add(tenant, -1)
			flood(tenant)
		}
	}
	for _, tenant := range []string{"a", "b", "c"} {
		Equal(t, s.held[tenant]/10, 32, fmt.Sprint("the tens of ", tenant, " among ", s.held))
	}
	Equal(t, s.hasRoom("quiet", 32, 0), true, "there is room for a quiet tenant")
}

// A hall is a gate with 900 MiB, and a clock that stands still.
type hall struct {
	*server
	now time.Time
}

func newHall() *hall {
	h := &hall{server: new(server)}
	h.gate = newGate(Config{MaxRequests: 1024, MaxMemory: 900 << 20}, func() time.Time { return h.now })
	return h
}

// ask returns a request that holds so many MiB, or nil if it is refused.
func (h *hall) ask(tenant string, mib int64) *request {
	r := &request{server: h.server, Request: new(http.Request)}
	if r.enter(writing, tenant) != nil || r.reserve(mib<<20+allowance) != nil {
		r.leave()
		return nil
	}
	return r
}

// flood returns as many requests of 50 MiB as the tenant gets in.
func (h *hall) flood(tenant string) (inside []*request) {
	for r := h.ask(tenant, 50); r != nil; r = h.ask(tenant, 50) {
		inside = append(inside, r)
	}
	return inside
}

func leaveAll(requests []*request) {
	for _, r := range requests {
		r.leave()
	}
}

func TestAFloodMakesRoomForARequestThatWasRefused(t *testing.T) {
	h := newHall()
	flood := h.flood("flood")
	Equal(t, len(flood), 16, "the requests of a lone tenant")
	Equal(t, h.ask("quiet", 300) == nil, true, "a large request is refused at first")
	leaveAll(flood)
	flood = h.flood("flood")
	Equal(t, len(flood), 10, "the flood's requests after that")
	retry := h.ask("quiet", 300)
	Equal(t, retry != nil, true, "the retry is let in")

	leaveAll(append(flood, retry))
	h.now = h.now.Add(claimTime + time.Second)
	flood = h.flood("flood")
	Equal(t, len(flood), 16, "the flood's requests once the claim has lapsed")
	leaveAll(flood)
	requests, memory := h.gate.load()
	Equal(t, [3]int64{requests, memory, int64(len(h.gate.memory.held))}, [3]int64{}, "what is left: requests, memory and tenants")
}

func TestOversizedRequestsTakeTurnsAndLeaveANinth(t *testing.T) {
	h := newHall()
	first := h.ask("a", 2000)
	Equal(t, h.ask("a", 1) == nil, true, "the same tenant's next request is refused")
	small := h.ask("quiet", 100)
	Equal(t, small != nil, true, "another tenant's is let in")
	Equal(t, h.ask("b", 2000) == nil, true, "a second oversized one is refused")
	leaveAll([]*request{first, small})
	Equal(t, h.ask("a", 2000) == nil, true, "the first tenant is refused when it comes again")
	Equal(t, h.ask("b", 2000) != nil, true, "the second tenant's retry is let in")
}
