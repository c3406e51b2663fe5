package ledger

import (
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

// A Caller is who uses a tenant: [Host], or a [Bearer]. The zero Caller is nobody, and is refused.
type Caller struct {
	isHost bool
	token  record.TokenInfo
}

// Host returns the ledger's own host, which holds the keys and may speak for anyone.
func Host() Caller { return Caller{isHost: true} }

// Bearer returns whoever has shown a token that [Ledger.Authenticate] took.
func Bearer(token record.TokenInfo) Caller { return Caller{token: token} }

// sender says whose token asks, as a step records it. It is zero for the host.
func (c Caller) sender() format.Sender {
	return format.Sender{Owner: c.token.Owner, Relay: c.token.Scope == record.ScopeRelay}
}

// actor returns an actor as it is recorded. A missing one stays so, and is refused.
func (c Caller) actor(actor string) string {
	if c.isHost || actor == "" {
		return actor
	}
	return c.token.ID + "/" + actor
}
