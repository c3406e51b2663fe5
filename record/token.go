package record

import "time"

// The scopes of a token, each within its one tenant.
const (
	ScopeWrite = "write" // records, and lists nothing
	ScopeRelay = "relay" // does the same for others, as a collector does, so the steps are not its owner's
	ScopeRead  = "read"  // lists, and gets evidence
	ScopeAdmin = "admin" // records and reads, manages tokens, and gets salts and encrypted content
)

// TokenInfo describes a token for the server.
type TokenInfo struct {
	// ID starts the actor of each event that the token sends.
	ID        string    `json:"id"`
	Tenant    string    `json:"tenant"`
	Owner     string    `json:"owner"`
	Scope     string    `json:"scope"`
	CreatedAt time.Time `json:"created_at"`
	UsedAt    time.Time `json:"used_at,omitzero"`    // at most a minute before its last use
	RevokedBy uint64    `json:"revoked_by,omitzero"` // the seq of that event
}
