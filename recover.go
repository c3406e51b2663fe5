package deedlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/chain"
	"github.com/deedlog/deedlog/internal/container"
	"github.com/deedlog/deedlog/internal/fault"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/keyring"
)

// RecoverOptions says what is left of a ledger's lost events, and what to do without them.
type RecoverOptions struct {
	// Archives are the paths of exports or packages. Their events after the database's are put back.
	Archives []string
	// Checkpoints are notes that were handed out. The ledger remembers them from then on.
	Checkpoints [][]byte
	// NothingLater is the caller's word that no checkpoint exists beyond those, the archives' and
	// what the keys know. It is needed after [Ledger.Backup], for the keys may be as old as that.
	NothingLater bool
	// NoOtherTenant is a part of that word, for a caller who retires every tenant instead: the ledger
	// never had a tenant that it does not know now and that Retire does not end.
	NoOtherTenant bool
	// Retire lists the tenants to end, each with the name of the new one that takes its place.
	Retire map[string]string
	// Progress, if set, is told how far each step has come.
	Progress func(done, total int64)
}

// Recovered describes a ledger after [Ledger.Recover].
type Recovered struct {
	// Recording is set if the ledger takes events.
	Recording bool              `json:"recording"`
	Tenants   []RecoveredTenant `json:"tenants"`
	Warnings  []string          `json:"warnings"`
}

// A RecoveredTenant is one tenant of a ledger after [Ledger.Recover].
type RecoveredTenant struct {
	Tenant string `json:"tenant"`
	// State is "whole"; "behind" a checkpoint or a rotation; "forked" from a checkpoint;
	// "damaged"; "unsure", for want of [RecoverOptions.NothingLater]; or "retired".
	State     string `json:"state"`
	Events    uint64 `json:"events"`   // in the database
	Replayed  uint64 `json:"replayed"` // of those, by this call
	Reached   uint64 `json:"reached"`  // the most that it is known to have had
	Successor string `json:"successor,omitzero"`

	mark    keyring.Mark // of the events in the database
	largest keyring.Claim
	endless bool // the keys remember that it was retired as unsure
}

const stateWhole, stateDamaged, stateRetired = "whole", "damaged", "retired"

// A recovery is one call of Recover.
type recovery struct {
	*Ledger
	RecoverOptions
	result   Recovered
	public   *keyring.Public
	archives []*container.Container
	segments map[string][]*segment
	notes    map[string][]*format.Note
	unsure   bool // whether anything may have been signed that nothing here knows of
	halted   bool
}

// Recover is the way back from a restore. It verifies the database, puts back what archives have
// beyond it, and compares each tenant with every checkpoint that is known. Until all tenants are whole
// or retired the ledger takes no event, so it never signs a second history. It can be called again.
//
// Stop all writers first. docs/recovery.md says what a replay does not bring back.
func (l *Ledger) Recover(ctx context.Context, opts RecoverOptions) (Recovered, error) {
	if l.withinMutate(ctx) {
		return Recovered{}, errWithinMutate
	}
	unlock, err := l.keys.LockWork(ctx, "recover")
	if err != nil {
		return Recovered{}, err
	}
	defer unlock()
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
	return r.result, err
}

func (r *recovery) run(ctx context.Context, tenants []string) error {
	// First, so that no later call can end the recovery in ignorance of them.
	for _, tenant := range tenants {
		if err := r.remember(ctx, tenant); err != nil {
			return err
		}
	}
	replayed, err := r.replayAll(ctx, tenants)
	if err != nil {
		return err
	}
	for _, tenant := range tenants {
		t := RecoveredTenant{Tenant: tenant, Replayed: replayed[tenant]}
		if err := r.examine(ctx, &t); err != nil {
			return err
		}
		r.result.Tenants = append(r.result.Tenants, t)
	}
	return r.finish(ctx)
}

func (r *recovery) warn(text string, args ...any) {
	r.result.Warnings = append(r.result.Warnings, fmt.Sprintf(text, args...))
}

// gather checks the input, and returns every tenant that the database, the keys or the input knows.
func (r *recovery) gather(ctx context.Context) (tenants []string, err error) {
	if r.public, err = r.keys.Read(); err != nil {
		return nil, err
	}
	for i, note := range r.Checkpoints {
		err = cmp.Or(err, r.addCheckpoint(i, note))
	}
	for i := 0; err == nil && i < len(r.Archives); i++ {
		err = r.addArchive(ctx, r.Archives[i])
	}
	tenants, tenantsErr := r.checkable(ctx)
	retired, retiredErr := r.retirements(ctx)
	database, databaseErr := r.store.Tenant(ctx, "")
	r.unsure = (database.FromBackup || r.keys.FromBackup()) && !r.NothingLater
	if err := cmp.Or(fault.Invalid.Mark(err), tenantsErr, retiredErr, databaseErr, r.checkNotMoved(), r.checkKeysAreNew(ctx)); err != nil {
		return nil, err
	}
	tenants = slices.AppendSeq(tenants, maps.Keys(r.notes))
	for _, key := range r.public.Trust.EventKeys {
		tenants = slices.AppendSeq(tenants, maps.Keys(key.LastSeq))
	}
	if r.unsure {
		tenants = slices.AppendSeq(tenants, maps.Keys(r.Retire)) // which may be younger than the backup
	}
	tenants = slices.Compact(slices.Sorted(slices.Values(tenants)))
	taken := slices.Clone(tenants)
	for tenant, successor := range r.Retire {
		switch err = cmp.Or(format.CheckName("tenant", tenant), format.CheckName("tenant", successor)); {
		case r.unsure && !r.NoOtherTenant:
			err = errors.New("a tenant that was started after the backup would begin a second history; retire each of those too, and add --no-other-tenant")
		case !slices.Contains(tenants, tenant):
			err = fmt.Errorf("there is no tenant %.80q to retire", tenant)
		case retired[tenant] == nil && slices.Contains(taken, successor):
			err = fmt.Errorf("tenant %s exists, so it cannot take the place of %s; choose a name that was never used", successor, tenant)
		}
		if taken = append(taken, successor); err != nil {
			return nil, fault.Invalid.Mark(err)
		}
	}
	return tenants, nil
}

func (r *recovery) addCheckpoint(i int, text []byte) error {
	note, err := chain.ParseSavedNote(i, text)
	if err != nil {
		return err
	}
	tenant := format.TenantOf(note.Origin)
	if _, f := (chain.Config{Tenant: tenant, Trust: &r.public.Trust}).CheckNote(note); f.Reason != "" {
		return fmt.Errorf("checkpoint %d is not this ledger's, or its key is newer than these keys: %s", i+1, f.Detail)
	}
	r.notes[tenant] = append(r.notes[tenant], note)
	return format.CheckName("tenant", tenant)
}

// halt makes every host refuse writes until the recovery has finished.
func (r *recovery) halt(ctx context.Context) (err error) {
	if !r.halted {
		err = r.store.SetRecovering(ctx, true)
		r.halted = err == nil
	}
	return err
}
