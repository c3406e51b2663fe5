package record

import "time"

// The scopes of a token, each within its one tenant.
const (
	ScopeWrite   = "write"   // records, and lists nothing
	ScopeRelay   = "relay"   // does the same for others, as a collector does, so the steps are not its owner's
	ScopeRead    = "read"    // lists, and gets evidence
	ScopeAdmin   = "admin"   // records and reads, manages tokens, and gets salts and encrypted content
	ScopeConsole = "console" // only signs in to the console; a token with the role member has it
)

// The ways in which a token comes about.
const (
	OriginCreated = "created" // by an admin, or on the ledger's host
	OriginLogin   = "login"   // by its owner's sign-in. The server renews it while they have access
	OriginCI      = "ci"      // for the jobs of one repository, each of which gets a short-lived text of it
)

// TokenOptions describes a token to make.
type TokenOptions struct {
	Owner string `json:"owner"`
	// Scope is by default [ScopeWrite].
	Scope string `json:"scope,omitzero"`
	// Role, in place of a scope, makes a token that signs in to the console: "member", "reviewer" or "investigator".
	Role string `json:"role,omitzero"`
	// ExpiresAt, if set, ends the token even if it is in use.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// TokenInfo describes a token for the server.
type TokenInfo struct {
	// ID starts the actor of each event that the token sends.
	ID     string `json:"id"`
	Tenant string `json:"tenant"`
	Owner  string `json:"owner"`
	Scope  string `json:"scope"`
	// Role is set if the token was made with one.
	Role string `json:"role,omitzero"`
	// Origin is empty for a token that was made before tokens could lapse.
	Origin    string    `json:"origin,omitzero"`
	CreatedAt time.Time `json:"created_at"`
	UsedAt    time.Time `json:"used_at,omitzero"` // at most a minute before its last use
	// ExpiresAt is its end even if it is in use. For [OriginLogin] each renewal moves it on.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// LapsesAt is its end if it is neither used nor renewed from now on.
	LapsesAt time.Time `json:"lapses_at,omitzero"`
	// Lapsed says why it has lapsed, if it has, as in "it was not used for 90 days".
	Lapsed    string `json:"lapsed,omitzero"`
	RevokedBy uint64 `json:"revoked_by,omitzero"` // the seq of that event
}

// MayRecord reports whether the token's scope lets it record.
func (t TokenInfo) MayRecord() bool {
	return t.Scope == ScopeWrite || t.Scope == ScopeRelay || t.Scope == ScopeAdmin
}

// A Gateway is a model API that a server relays at /gateway/NAME.
type Gateway struct {
	Name string `json:"name"`
	// HoldsKey is set if the server has the provider's key, so that callers need none.
	HoldsKey bool `json:"holds_key"`
}
