// Package imported has the two questions that an import asks about the steps that its own
// sender has recorded, in order to notice that a transcript has changed since.
//
// A sender is a token's owner, or the ledger's host. The answers have salts, with which
// a guess at content can be tested, so nobody is told about another sender's steps.
// Erased steps are in no answer.
package imported

import (
	"context"

	"github.com/deedlog/deedlog/internal/format"
)

// A History answers the questions for one tenant and one sender.
type History interface {
	FindImported(context.Context, Keys) (Found, error)
	OutlineImported(context.Context, Range) (Outline, error)
}

// Keys asks for steps by their de-duplication keys. With none, it asks only for the size.
type Keys struct {
	Source  string   `json:"source,omitzero"`
	Session string   `json:"session,omitzero"`
	Keys    []string `json:"keys"`
}

// Found has a step for each key, in order.
type Found struct {
	Size  uint64 `json:"size"` // of the tenant
	Steps []Step `json:"steps"`
}

// A Step is what a transcript's step can be compared with.
type Step struct {
	Seq         uint64                `json:"seq"` // 0 if the key is not recorded
	Commitments map[string]Commitment `json:"commitments,omitempty"`
	Tokens      map[string]uint32     `json:"tokens,omitempty"` // by attr
}

// A Commitment is a salted hash of content.
type Commitment struct {
	Hash format.Hash `json:"hash"`
	Salt format.Hash `json:"salt"`
}

// CommitsTo reports whether the step has this content in a role.
func (s Step) CommitsTo(role string, content []byte) bool {
	c, has := s.Commitments[role]
	return has && format.Commit(c.Salt, content) == c.Hash
}

// A Range asks for a session's steps up to a seq.
type Range struct {
	Source  string `json:"source"`
	Session string `json:"session"`
	To      uint64 `json:"to_seq"`
	From    Place  `json:"from,omitzero"` // the Next of the page before
}

// A Place is a step's run and seq.
type Place struct {
	Run uint64 `json:"run"`
	Seq uint64 `json:"seq"`
}

// An Outline lists, run by run, the steps that can still be compared with a line.
type Outline struct {
	Entries []Entry `json:"steps"`
	Next    Place   `json:"next,omitzero"` // zero on the last page
}

// An Entry says where a step stands in a session, and not what the agent did.
type Entry struct {
	Place
	Agent string `json:"agent,omitzero"`
	Label string `json:"label,omitzero"`
}

// Label tells apart the steps that give a session its structure. It is empty for a deed.
func Label(kind, name, status string) string {
	switch kind {
	case "other":
		return name
	case "subagent":
		return status
	}
	return ""
}
