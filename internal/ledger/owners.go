package ledger

import (
	"context"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

// TokenOwners says whose the tenant's tokens are, revoked ones too. It leaves out a
// token whose row was changed outside deedlog.
func (g Log) TokenOwners(ctx context.Context) (filter.Owners, error) {
	tokens, err := g.Ledger.Store.Tokens(ctx, g.Tenant)
	if err != nil {
		return nil, err
	}
	owners := filter.Owners{}
	for _, t := range tokens {
		if g.Ledger.Store.CheckToken(t) == nil {
			owners[t.ID] = format.Sender{Owner: t.Owner, Relay: t.Scope == record.ScopeRelay}
		}
	}
	return owners, nil
}

// AllTokenOwners is TokenOwners with what only the events up to head say: a recovery
// puts events back, and not the rows of tokens.
func (g Log) AllTokenOwners(ctx context.Context, head uint64) (filter.Owners, error) {
	owners, err := g.TokenOwners(ctx)
	if err != nil {
		return nil, err
	}
	events, err := g.Ledger.Store.TokenEvents(ctx, g.Tenant, head)
	if err != nil {
		return nil, err
	}
	for _, e := range events {
		sender, known := owners[e.TargetID]
		var meta format.TokenMeta
		if !known && format.DecodeMeta(e.Meta, &meta) == nil {
			sender = format.Sender{Owner: meta.Owner, Relay: meta.Scope == record.ScopeRelay}
		}
		if e.Action == format.ActionTokenRelay {
			sender.Relay = true
		}
		owners[e.TargetID] = sender
	}
	return owners, nil
}
