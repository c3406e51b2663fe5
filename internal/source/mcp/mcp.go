// Package mcp turns the messages between an MCP client and server into steps. It
// sees no headers and no environment. docs/reference/mcp.md says what becomes which step.
package mcp

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A Side is who sent a message.
type Side string

// The two sides.
const (
	Client Side = "client"
	Server Side = "server"
)

// A Route says how a message came.
type Route struct {
	From Side
	// Exchange tells HTTP requests apart, whose clients may use the same ids. On stdio it is 0.
	Exchange uint64
}

// A Session is one conversation. It is safe for concurrent use.
type Session struct {
	id   string
	keep func(source.Observation) error

	mu       sync.Mutex
	name     Name
	messages int
	recorded bool
	pending  map[requestID][]*request
	tasks    map[text]*request // the calls that go on as tasks, by task id
}

// A Name says what to call a server: Given, or else what it calls itself, or else Fallback.
type Name struct {
	Given, Fallback string
	own             text
}

type requestID struct {
	from Side
	id   string
}

// A request is one that awaits its response.
type request struct {
	requestID
	exchange     uint64
	number       int
	method, name text
	callID       string
	conversation text // the client's session
	task         text // that it asks about
}

// NewSession returns a session with a new id, whose observations go to keep.
func NewSession(name Name, keep func(source.Observation) error) *Session {
	return &Session{
		id: "mcp-" + strings.ToLower(rand.Text()[:16]), name: name, keep: keep,
		pending: map[requestID][]*request{}, tasks: map[text]*request{},
	}
}

// Record records a line or a body, and returns once that is durable. If it fails,
// no response to a request in raw is awaited.
func (s *Session) Record(route Route, raw []byte) error {
	messages, _ := parse(raw)
	if route.Exchange == 0 {
		messages = append(messages, behindCR(raw, messages)...)
	}
	if len(messages) > maxBatch {
		return errors.Join(errLongBatch, s.Oversized(route.From))
	}
	s.mu.Lock()
	first := s.messages + 1
	var steps []source.Step
	for _, m := range messages {
		steps = append(steps, s.convert(route, m)...)
	}
	last := s.messages
	s.mu.Unlock()
	isHeldBack := route.From == Client || slices.ContainsFunc(messages, message.isRequest)
	err := s.observe(source.Observation{Steps: steps, IsHeldBack: isHeldBack})
	if err != nil {
		s.take(func(r *request) bool { return first <= r.number && r.number <= last })
	}
	return err
}

// Note records something of a side's that has no bytes to commit to.
func (s *Session) Note(from Side, name, status string) error {
	s.mu.Lock()
	s.messages++
	step := s.step(from, text(name))
	s.mu.Unlock()
	step.Status = status
	return s.observe(source.Observation{Steps: []source.Step{step}})
}

// Oversized records that a message was past the limit.
func (s *Session) Oversized(from Side) error { return s.Note(from, "oversized_message", "error") }

// Abandon lists the client's requests of an exchange that can get no response now.
// status is the exchange's in HTTP, or 0 if there was none.
func (s *Session) Abandon(exchange uint64, status int) error {
	steps := s.unanswered(func(r *request) bool { return r.from == Client && r.exchange == exchange })
	for i := range steps {
		if status != 0 {
			steps[i].Attrs["http_status"] = status
		}
		if status == 401 || status == 403 {
			steps[i].Denied("server")
		}
	}
	return s.observe(source.Observation{Steps: steps})
}

// End lists the requests that had no response, and ends the session with a code of
// the ledger. exitCode is the server's, or nil.
func (s *Session) End(code string, failed bool, exitCode *int) error {
	steps := s.unanswered(func(*request) bool { return true })
	s.mu.Lock()
	end := s.step("", "session_end")
	s.mu.Unlock()
	if exitCode != nil {
		end.Attrs["exit_code"] = *exitCode
	}
	if failed {
		end.Status = "error"
	}
	return s.observe(source.Observation{Steps: append(steps, end), End: code, Failed: failed})
}

// Recorded reports whether the ledger has anything of the session.
func (s *Session) Recorded() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.recorded
}

// Name returns the server's name as far as it is known.
func (s *Session) Name() Name {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.name
}

// Learn takes the name that the server gave in another session.
func (s *Session) Learn(name Name) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.name.own = cmp.Or(name.own, s.name.own)
}

func (s *Session) observe(o source.Observation) error {
	if len(o.Steps) == 0 {
		return nil
	}
	s.mu.Lock()
	o.Source, o.Session = source.MCP, s.id
	if !s.recorded {
		o.Start = "startup"
	}
	s.mu.Unlock()
	err := s.keep(o)
	s.mu.Lock()
	s.recorded = s.recorded || err == nil
	s.mu.Unlock()
	return err
}

// take removes pending requests, and returns them in order.
func (s *Session) take(wanted func(*request) bool) (taken []*request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, requests := range s.pending {
		for _, r := range requests {
			if wanted(r) {
				taken = append(taken, r)
			}
		}
	}
	for _, r := range taken {
		s.forget(r)
	}
	slices.SortFunc(taken, func(a, b *request) int { return a.number - b.number })
	return taken
}

func (s *Session) forget(r *request) {
	rest := slices.DeleteFunc(s.pending[r.requestID], func(other *request) bool { return other == r })
	if len(rest) == 0 {
		delete(s.pending, r.requestID)
	} else {
		s.pending[r.requestID] = rest
	}
}

// awaiting returns a side's pending requests with an id, or else those with that id in the other type.
// Some servers answer 1 as "1", and clients accept that.
func (s *Session) awaiting(asker Side, id jsontext.Value) []*request {
	if requests := s.pending[requestID{asker, idKey(id)}]; len(requests) > 0 {
		return requests
	}
	return s.pending[requestID{asker, otherTypeKey(id)}]
}

// answered takes the request that a message refers to: the one of the same
// exchange, or else the oldest with that id, as when a stream was resumed.
func (s *Session) answered(asker Side, id jsontext.Value, exchange uint64) *request {
	requests := s.awaiting(asker, id)
	if len(requests) == 0 {
		return nil
	}
	r := requests[0]
	if i := slices.IndexFunc(requests, func(r *request) bool { return r.exchange == exchange }); i >= 0 {
		r = requests[i]
	}
	s.forget(r)
	return r
}

func (s *Session) unanswered(wanted func(*request) bool) (steps []source.Step) {
	requests := s.take(wanted)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range requests {
		step := s.step("", r.name)
		step.CallID, step.Status = r.callID, "unanswered"
		steps = append(steps, step)
	}
	return steps
}

// step starts a step. That of a message has its number, so that a gap shows.
func (s *Session) step(from Side, name text) source.Step {
	step := source.NewStep(record.Other, name)
	step.Set("server", cmp.Or(text(s.name.Given), s.name.own, text(s.name.Fallback)))
	if from != "" {
		step.Attrs["from"], step.Attrs["message"] = string(from), s.messages
	}
	return step
}

// callID is unique in the ledger, and has nothing in it that a peer chose.
func (s *Session) callID() string { return fmt.Sprintf("%s/%d", s.id, s.messages) }
