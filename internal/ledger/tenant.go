package ledger

import (
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/vault"
)

// A Tenant is one tenant of a ledger, as one caller may use it. It is safe for concurrent use.
type Tenant struct {
	ledger  *Ledger
	name    string
	caller  Caller
	request Request
	// inPerson is set by [Tenant.InPerson].
	inPerson bool
	// gateway is set by [Tenant.Gateway].
	gateway string
}

var errNoCaller = errkind.Forbidden.Errorf("the call does not say who makes it")

// Tenant returns a handle on a tenant, which need not have events yet.
func (l *Ledger) Tenant(name string, by Caller) (*Tenant, error) {
	if !by.isHost && !by.isPerson && by.token.ID == "" {
		return nil, errNoCaller
	}
	if err := format.CheckName("tenant", name); err != nil {
		return nil, errkind.Invalid.Mark(err)
	}
	if !by.isHost && by.token.Tenant != name {
		return nil, errkind.Forbidden.Errorf("the token is of the tenant %s, and not of %.70q", by.token.Tenant, name)
	}
	return &Tenant{ledger: l, name: name, caller: by}, nil
}

// Name returns the tenant's name.
func (t *Tenant) Name() string { return t.name }

// Log returns the tenant's history.
func (t *Tenant) Log() Log { return t.ledger.Log(t.name) }

// A Request describes one write that its sender may repeat.
type Request struct {
	// Key, if set, is the idempotency key, and Digest is of what was asked.
	Key    string
	Digest [32]byte
	// Refusal, if set, is the answer unless the write has been made already.
	Refusal error
	// OnlyCommandsEncrypted is the sender's word that what it has encrypted of each step is the command alone.
	OnlyCommandsEncrypted bool
	// Vault, if set, is what [Ledger.VaultFor] has just returned for the request's steps.
	Vault *vault.Setting
}

// For returns the tenant for the one write of a request.
func (t *Tenant) For(r Request) *Tenant {
	with := *t
	with.request = r
	return &with
}

// CheckIsHost refuses a token, for work that only the ledger's own host may do.
func (t *Tenant) CheckIsHost() error {
	if !t.caller.isHost {
		return errkind.Forbidden.Errorf("only the ledger's own host can do this")
	}
	return nil
}

// Caller returns who uses the tenant.
func (t *Tenant) Caller() Caller { return t.caller }
