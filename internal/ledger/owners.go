package ledger

import (
	"context"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// tokenOwners says whose a tenant's tokens are, revoked ones too. It leaves out a
// token whose row was changed outside deedlog.
func (l *Ledger) tokenOwners(ctx context.Context, tenant string) (filter.Owners, error) {
	tokens, err := l.store.Tokens(ctx, tenant)
	if err != nil {
		return nil, err
	}
	owners := filter.Owners{}
	for _, t := range tokens {
		if l.store.CheckToken(t) == nil {
			owners[t.ID] = format.Sender{Owner: t.Owner, Relay: t.Scope == ScopeRelay}
		}
	}
	return owners, nil
}

// allTokenOwners is tokenOwners with what only the events up to head say: a recovery
// puts events back, and not the rows of tokens. It reads through the whole tenant.
func (l *Ledger) allTokenOwners(ctx context.Context, tenant string, head uint64) (filter.Owners, error) {
	owners, err := l.tokenOwners(ctx, tenant)
	if err != nil {
		return nil, err
	}
	events, err := l.store.TokenEvents(ctx, tenant, head)
	if err != nil {
		return nil, err
	}
	for _, e := range events {
		sender, known := owners[e.TargetID]
		var meta tokenMeta
		if !known && format.DecodeMeta(e.Meta, &meta) == nil {
			sender = format.Sender{Owner: meta.Owner, Relay: meta.Scope == ScopeRelay}
		}
		if e.Action == store.ActionTokenRelay {
			sender.Relay = true
		}
		owners[e.TargetID] = sender
	}
	return owners, nil
}
