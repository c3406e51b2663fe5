package retention

import (
	"context"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/record"
)

// A carrier picks the pruned events that stay in the database, since what comes after them needs them.
// They are in the archive too, and have lost their details. Each pruning picks anew.
type carrier struct {
	log ledger.Log
	to  uint64
	// These say of each whether it goes on.
	tokens, sessions map[string]bool
	runs             map[uint64]bool
	// erasures are those that account for the details of carried events.
	erasures map[uint64]bool
}

// carriedPast returns the events to carry past a seq, which was recorded at a time.
func carriedPast(ctx context.Context, t *ledger.Tenant, to uint64, at string) (carried format.Ranges, err error) {
	c := &carrier{log: t.Log(), to: to, sessions: map[string]bool{}, runs: map[uint64]bool{}, erasures: map[uint64]bool{}}
	if err := c.readTokens(ctx, t, at); err != nil {
		return nil, err
	}
	for row, err := range c.log.Events(ctx, store.Query{Span: format.Span{From: 1, To: to}}) {
		if err != nil {
			return nil, err
		}
		isNeeded, err := c.needs(ctx, &row.Event)
		if err != nil {
			return nil, err
		}
		if isNeeded {
			carried.Add(row.Seq)
			c.erasures[row.ErasedBy] = true
		}
	}
	return carried, nil
}

// readTokens lets go of those that were revoked or had lapsed by the cut.
func (c *carrier) readTokens(ctx context.Context, t *ledger.Tenant, at string) error {
	tokens, err := t.Tokens(ctx)
	c.tokens = map[string]bool{}
	for _, token := range tokens {
		wasRevoked := token.RevokedBy != 0 && token.RevokedBy <= c.to
		hadLapsed := token.Lapsed != "" && format.Timestamp(token.LapsesAt) < at
		// A job's token has the same id each time, so only its revocation keeps it from being made again.
		c.tokens[token.ID] = token.Origin == record.OriginCI || !wasRevoked && !hadLapsed
	}
	return err
}

func (c *carrier) needs(ctx context.Context, e *format.Event) (bool, error) {
	database := c.log.Ledger.Store
	switch {
	case e.InRun():
		return remembered(c.runs, e.Run(), func() (bool, error) { return database.RunGoesOn(ctx, c.log.Tenant, e.Run(), c.to) })
	case strings.HasPrefix(e.Action, format.SessionPrefix):
		return remembered(c.sessions, e.TargetID, func() (bool, error) { return database.SessionGoesOn(ctx, c.log.Tenant, e.TargetID, c.to) })
	}
	switch e.Action {
	case format.ActionKeyRotation, format.ActionKeyLoss, format.ActionSuccession, format.ActionRetiredErasure:
		return true, nil
	case format.ActionTokenCreate, format.ActionTokenRelay, store.ActionTokenRevoke:
		return c.tokens[e.TargetID], nil
	case store.ActionHoldLift:
		// A retired tenant is never pruned, so a hold that it placed would be in force again.
		return erase.IsForRetired(e), nil
	}
	return c.erasures[e.Seq], nil
}

func remembered[K comparable](answers map[K]bool, key K, ask func() (bool, error)) (answer bool, err error) {
	answer, isKnown := answers[key]
	if !isKnown {
		answer, err = ask()
		answers[key] = answer
	}
	return answer, err
}
