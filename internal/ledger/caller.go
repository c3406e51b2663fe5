package ledger

import (
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

// A Caller is who uses a tenant: [Host], a [Bearer] or a [Person]. The zero Caller is nobody, and is refused.
type Caller struct {
	isHost, isPerson bool
	token            record.TokenInfo
}

// Host returns the ledger's own host, which holds the keys and may speak for anyone.
func Host() Caller { return Caller{isHost: true} }

// Bearer returns whoever has shown a token that [Ledger.Authenticate] took.
func Bearer(token record.TokenInfo) Caller { return Caller{token: token} }

// Person returns someone who has signed in to a server's console, which has checked their role.
// token is the id of the token with which they did so, or "".
func Person(tenant, name, token string) Caller {
	return Caller{isPerson: true, token: record.TokenInfo{ID: token, Tenant: tenant, Owner: name}}
}

// sender says whose token asks, as a step records it. It is zero for the host.
func (c Caller) sender() format.Sender {
	return format.Sender{Owner: c.token.Owner, Relay: c.token.Scope == record.ScopeRelay}
}

// actor returns an actor as it is recorded. A missing one stays so, and is refused.
func (c Caller) actor(actor string) string {
	if c.token.ID == "" || actor == "" {
		return actor
	}
	return c.token.ID + "/" + actor
}
