package ledger

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A Gateway records what the server has seen pass between a token's bearer and a model.
// Its steps get a mark, and its keys are apart from any that a caller can give.
type Gateway struct{ tenant *Tenant }

// Gateway returns the recorder for the provider that the operator has given this name.
func (t *Tenant) Gateway(name string) Gateway {
	marked := *t
	marked.gateway = name
	return Gateway{&marked}
}

// attest returns what the server says of a step.
func (t *Tenant) attest(s record.Step) format.Attestation {
	a := format.Attestation{Gateway: t.gateway, CI: t.caller.token.Origin == record.OriginCI}
	if t.caller.token.Owner != "" && s.CommandDigest != (format.Hash{}) {
		a.CommandMAC = t.ownersMAC("command", s.CommandDigest)
		for _, digest := range s.CdDigests[:min(len(s.CdDigests), source.MaxCdDigests)] {
			a.CdMACs = append(a.CdMACs, t.ownersMAC("command", digest))
		}
	}
	return a
}

// ownersMAC covers the owner, so that nobody can have the server test a guess at another's digest.
func (t *Tenant) ownersMAC(purpose string, digest format.Hash) string {
	mac := t.ledger.Store.OwnersMAC(purpose, t.name, filter.Folded(t.caller.token.Owner), digest)
	return hex.EncodeToString(mac[:16])
}

// Record adds steps to a session, all or none, and returns once they are durable.
func (g Gateway) Record(ctx context.Context, session string, steps []record.Step) error {
	_, _, err := g.tenant.Record(ctx, record.RunOptions{Source: source.ModelGateway, Session: session}, steps...)
	return err
}

// Find returns the seq of the step for each of the keys that is recorded. It writes nothing.
func (g Gateway) Find(ctx context.Context, keys ...string) (map[string]uint64, error) {
	t := g.tenant
	return t.ledger.Store.FindGatewayKeys(ctx, t.name, t.caller.token.Owner, keys)
}

// SessionOf returns the session of a step that [Gateway.Find] has found, or "" if the ledger has lost or pruned that.
func (g Gateway) SessionOf(ctx context.Context, seq uint64) (string, error) {
	log := g.tenant.Log()
	row, err := log.Step(ctx, seq)
	if row == nil {
		return "", err
	}
	run, err := log.Run(ctx, row.Run())
	if errors.Is(err, record.ErrPruned) {
		return "", nil
	}
	return run.Session, err
}

// SessionFor returns an id for the conversation that opens with what has this digest. It gives nothing of that away.
func (g Gateway) SessionFor(opening format.Hash) string {
	return g.tenant.ownersMAC("conversation", opening)
}

// hooksCountFor is how many whole weeks an owner is taken to have hooks after they last began a run.
const hooksCountFor = 4

const week = 7 * 24 * time.Hour

func hooksKey(hookSource string, at time.Time) string {
	return fmt.Sprint("hooks ", hookSource, " ", at.Truncate(week).Unix())
}

// noteHooks remembers that an owner has hooks, as they open a run.
func noteHooks(tx *store.Tx, by Caller, run store.Run) error {
	if by.token.Owner == "" || source.KindOf(run.Source) != source.Hook {
		return nil
	}
	openedAt, err := format.ParseTimestamp(run.OpenedAt)
	if err != nil {
		return err
	}
	keys, err := tx.GatewayKeys(by.token.Owner, nil)
	if err != nil {
		return err
	}
	keys.Remember(store.StepKey{Key: hooksKey(run.Source, openedAt)}, run.ID)
	return nil
}

// HasHooks reports whether the owner has lately sent steps from the hooks that have this source.
func (g Gateway) HasHooks(ctx context.Context, hookSource string) (bool, error) {
	now := g.tenant.ledger.Now()
	var keys []string
	for back := range time.Duration(hooksCountFor + 1) {
		keys = append(keys, hooksKey(hookSource, now.Add(-back*week)))
	}
	found, err := g.Find(ctx, keys...)
	return len(found) > 0, err
}
