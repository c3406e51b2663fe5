package ledger

import (
	"context"
	"fmt"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/verifier/input"
)

// A tenantState is what a recovery finds out about one tenant.
type tenantState struct {
	RecoveredTenant
	mark    keyring.Mark // of the events in the database
	largest keyring.Claim
	unmet   shortfall
	forked  bool // also where it is damaged
}

// The states of a [RecoveredTenant].
const (
	stateWhole   = "whole"
	stateBehind  = "behind"
	stateForked  = "forked"
	stateDamaged = "damaged"
	stateUnsure  = "unsure"
	stateRetired = "retired"
)

// A recovery is one call of Recover.
type recovery struct {
	*Ledger
	RecoverOptions
	result        Recovered
	tenants       []tenantState
	public        *keyring.Public
	archives      []*input.Container
	segments      map[string][]*segment
	notes         map[string][]*format.Note
	lacking       map[string]shortfall // as the last recovery, on any host, left it
	unsure        bool                 // whether anything may have been signed that nothing here knows of
	outside       outsideWord
	lostEventKeys []format.PublicKey
	wasHalted     bool // before this call
	halted        bool // by this call
}

// Recover is the way back from a restore. It verifies the database, puts back what archives have
// beyond it, and compares each tenant with every checkpoint that is known. It asks the ledger's witnesses,
// and reads the places to which it has published or exported. Until all tenants are whole
// or retired the ledger takes no event, so it never signs a second history. It can be called again.
//
// Stop all writers first. docs/reference/recovery.md says what a replay does not bring back.
func (l *Ledger) Recover(ctx context.Context, opts RecoverOptions) (Recovered, error) {
	if l.withinMutate(ctx) {
		return Recovered{}, errWithinMutate
	}
	unlock, err := l.keys.LockWork(ctx, "recover")
	if err != nil {
		return Recovered{}, err
	}
	defer unlock()
	release, err := l.store.ExcludeAround(ctx, "recover")
	if err != nil {
		return Recovered{}, err
	}
	defer release()
	r := &recovery{Ledger: l, RecoverOptions: opts, segments: map[string][]*segment{}, notes: map[string][]*format.Note{}}
	defer func() {
		for _, c := range r.archives {
			c.Close()
		}
	}()
	tenants, err := r.gather(ctx)
	if err == nil {
		err = r.run(ctx, tenants)
	}
	for _, t := range r.tenants {
		r.result.Tenants = append(r.result.Tenants, t.RecoveredTenant)
	}
	return r.result, err
}

func (r *recovery) run(ctx context.Context, tenants []string) error {
	replayed, err := r.replayAll(ctx, tenants)
	if err != nil {
		return err
	}
	for _, tenant := range tenants {
		t := tenantState{RecoveredTenant: RecoveredTenant{Tenant: tenant, Replayed: replayed[tenant]}}
		if err := r.examine(ctx, &t); err != nil {
			return err
		}
		r.tenants = append(r.tenants, t)
	}
	return r.finish(ctx)
}

func (r *recovery) warn(text string, args ...any) {
	r.result.Warnings = append(r.result.Warnings, fmt.Sprintf(text, args...))
}

// halt makes every host refuse writes until the recovery has finished.
func (r *recovery) halt(ctx context.Context) (err error) {
	if !r.halted {
		err = r.store.SetRecovering(ctx, true)
		r.halted = err == nil
	}
	return err
}
