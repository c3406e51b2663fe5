package deedlog

import (
	"context"
	"fmt"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/verifier/input"
)

// RecoverOptions says what is left of a ledger's lost events, and what to do without them.
type RecoverOptions struct {
	// Archives are the paths of exports or packages. Their events after the database's are put back.
	Archives []string
	// Checkpoints are notes that were handed out. The ledger remembers them from then on.
	Checkpoints [][]byte
	// Tiles are further places to which the ledger has published: folders, s3://BUCKET/PREFIX, or
	// the URLs at which those are served. The places that the keys know of are always read.
	Tiles []string
	// Trust is the newest trust file that was handed out. Keys from an older backup learn from it
	// which keys came later, so that they sign with none that was retired.
	Trust []byte
	// LostKey is the caller's word that no copy is left of the private keys that the folder lacks.
	// They are replaced, and each tenant records the loss of an event key.
	LostKey bool
	// Snapshot says that the ledger is a copy that [Ledger.Backup] did not make, so that it cannot
	// know. It is treated as a backup from then on.
	Snapshot bool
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
	// LostKeys has the role and the id of each key in use whose private half is missing.
	LostKeys []string `json:"lost_keys"`
	// TrustChanged is set if auditors need a new trust file.
	TrustChanged bool     `json:"trust_changed"`
	Warnings     []string `json:"warnings"`
}

// A RecoveredTenant is one tenant of a ledger after [Ledger.Recover].
type RecoveredTenant struct {
	Tenant string `json:"tenant"`
	// State is "whole"; "behind" what it is known to have recorded; "forked" from that;
	// "damaged"; "unsure", for want of [RecoverOptions.NothingLater]; or "retired".
	State     string `json:"state"`
	Events    uint64 `json:"events"`   // in the database
	Replayed  uint64 `json:"replayed"` // of those, by this call
	Reached   uint64 `json:"reached"`  // the most that it is known to have had
	Successor string `json:"successor,omitzero"`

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
	return r.result, err
}

func (r *recovery) run(ctx context.Context, tenants []string) error {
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

// halt makes every host refuse writes until the recovery has finished.
func (r *recovery) halt(ctx context.Context) (err error) {
	if !r.halted {
		err = r.store.SetRecovering(ctx, true)
		r.halted = err == nil
	}
	return err
}
