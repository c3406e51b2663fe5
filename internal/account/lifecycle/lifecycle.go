// Package lifecycle sorts a session's transitions into the life cycles of its senders, in a
// ledger and in evidence alike.
//
// A session has one history, and a life cycle for each sender that has created it. So
// whoever takes a session's id first keeps nobody else from using it:
//
//	seq  sender  event     from     to
//	1    bo      created            created
//	2    ana     created            created
//	3    ana     launched  created  running
//
// Here the session is "created" for bo and "running" for ana. It is listed as running,
// since ana's life cycle leads.
package lifecycle

import (
	"strings"

	"github.com/deedlog/deedlog/internal/format"
)

const created = "created"

// A Cycle is one sender's life cycle of a session.
type Cycle struct {
	// Token is the id of the token that created it, or "" for the ledger's own host.
	Token string
	// Last is its newest transition, and Actor is that transition's.
	Last  format.Transition
	Actor string
}

// A Session holds the life cycles of one session. The zero value has none.
type Session struct {
	// Cycles are in the order in which they were created.
	Cycles []*Cycle

	bySender map[string]*Cycle
	leading  *Cycle
}

// Add takes the session's next transition. The sender is "" for the ledger's own host, and
// else the owner of the actor's [Token], or that token's id where its owner is not known.
func (s *Session) Add(sender, actor string, t format.Transition) {
	cycle := s.Of(sender)
	if cycle == nil && t.Event != created {
		cycle = s.Leading()
	}
	if cycle == nil {
		cycle = &Cycle{Token: Token(actor)}
		s.Cycles = append(s.Cycles, cycle)
		if s.bySender == nil {
			s.bySender = map[string]*Cycle{}
		}
		s.bySender[sender] = cycle
	}
	cycle.Last, cycle.Actor = t, actor
	if s.leading == nil && t.Event != created {
		s.leading = cycle
	}
}

// Of returns a sender's life cycle, or nil.
func (s *Session) Of(sender string) *Cycle { return s.bySender[sender] }

// Leading returns the life cycle that stands for the session: the first that got past
// "created", or else the first of all. It is nil if there is none. The host's transitions
// go to it for as long as the host has none of its own.
func (s *Session) Leading() *Cycle {
	if s.leading == nil && len(s.Cycles) > 0 {
		return s.Cycles[0]
	}
	return s.leading
}

// upkeepFor starts the actor of a transition that the ledger makes in a token's place.
const upkeepFor = "deedlog/"

// UpkeepActor returns the actor with which the ledger itself changes the life cycle of
// a token's owner, or with "" that of the host.
func UpkeepActor(token string) string {
	if token == "" {
		return format.Upkeep("").Actor
	}
	return upkeepFor + token
}

// Token returns the id of the token by which or for which a transition's actor acts, or "".
func Token(actor string) string {
	if token, isUpkeep := strings.CutPrefix(actor, upkeepFor); isUpkeep {
		return format.TokenOf(token + "/")
	}
	return format.TokenOf(actor)
}
