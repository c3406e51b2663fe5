// Package recovery finds damage and loss in a ledger, and has the ways back: [Check], [Reindex],
// [Backup] and [Recover].
//
// A recovery has four stages, and each can be repeated after a crash:
//
//  1. Gather what is known of the tenants, from the caller's files, witnesses and tiles (input.go).
//  2. Put back the events that archives have beyond the database (replay.go).
//  3. Rebuild each tenant, and compare it with all that it is known to have signed (judge.go).
//  4. Retire tenants as asked, and let the ledger record if none is left in doubt (finish.go).
package recovery

import (
	"context"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/sys/hint"
	"github.com/deedlog/deedlog/internal/verifier/input"
	"github.com/deedlog/deedlog/record"
)

// The states of a [record.RecoveredTenant].
const (
	stateWhole   = "whole"
	stateBehind  = "behind"
	stateForked  = "forked"
	stateDamaged = "damaged"
	stateUnsure  = "unsure"
	stateRetired = "retired"
)

// A tenantState is what a recovery finds out about one tenant.
type tenantState struct {
	record.RecoveredTenant
	log     ledger.Log
	mark    keyring.Mark  // of the sound events in the database
	largest keyring.Claim // of the checkpoints that are known
	unmet   ledger.Shortfall
	forked  bool // also where it is damaged
}

// A recovery is one call of Recover.
type recovery struct {
	ledger *ledger.Ledger
	opts   record.RecoverOptions
	result record.Recovered

	public        *keyring.Public
	lostEventKeys []format.PublicKey
	archives      []*input.Container
	segments      map[string][]*segment       // by tenant
	notes         map[string][]*format.Note   // by tenant
	stored        map[string]ledger.Shortfall // as the last recovery, on any host, left them
	outside       outsideWord
	tenants       []*tenantState

	unsure    bool // whether anything may have been signed that nothing here knows of
	wasHalted bool // before this call
	halted    bool // by this call
}

// Recover is the way back from a restore. Until all tenants are whole or retired the ledger takes
// no event, so it never signs a second history.
func Recover(ctx context.Context, l *ledger.Ledger, opts record.RecoverOptions) (record.Recovered, error) {
	if err := l.CheckOutsideMutate(ctx); err != nil {
		return record.Recovered{}, err
	}
	unlock, err := l.Exclude(ctx, "recover")
	if err != nil {
		return record.Recovered{}, err
	}
	defer unlock()
	r := &recovery{ledger: l, opts: opts, segments: map[string][]*segment{}, notes: map[string][]*format.Note{}}
	defer r.closeArchives()
	err = r.run(ctx)
	for _, t := range r.tenants {
		r.result.Tenants = append(r.result.Tenants, t.RecoveredTenant)
	}
	return r.result, err
}

func (r *recovery) run(ctx context.Context) error {
	tenants, err := r.gather(ctx)
	if err != nil {
		return err
	}
	replayed, err := r.replayAll(ctx, tenants)
	if err != nil {
		return err
	}
	for _, tenant := range tenants {
		t := &tenantState{log: r.ledger.Log(tenant)}
		t.Tenant = tenant
		t.Replayed = replayed[tenant]
		if err := r.examine(ctx, t); err != nil {
			return err
		}
		r.tenants = append(r.tenants, t)
	}
	return r.finish(ctx)
}

func (r *recovery) closeArchives() {
	for _, archive := range r.archives {
		archive.Close()
	}
}

func (r *recovery) warn(text string, args ...any) {
	r.result.Warnings = append(r.result.Warnings, hint.Sprintf(text, args...))
}

// halt makes every host refuse writes until the recovery has finished.
func (r *recovery) halt(ctx context.Context) error {
	if r.halted {
		return nil
	}
	if err := r.ledger.Store.SetRecovering(ctx, true); err != nil {
		return err
	}
	r.halted = true
	return nil
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(hint.Text(err), "\n")
	return line
}
