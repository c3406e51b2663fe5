package recovery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// gather checks the input, and returns every tenant that the database, the keys, the input or
// someone outside knows.
func (r *recovery) gather(ctx context.Context) ([]string, error) {
	if err := r.takeInput(ctx); err != nil {
		return nil, err
	}
	tenants, err := knownTenants(ctx, r.ledger)
	if err != nil {
		return nil, err
	}
	retired, err := r.ledger.Retirements(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.readDatabaseState(ctx); err != nil {
		return nil, err
	}
	if err := r.checkKnowsKeys(ctx, tenants, retired); err != nil {
		return nil, err
	}

	tenants = slices.Concat(tenants, namesOf(r.notes), namesOf(r.stored))
	for _, key := range r.public.Trust.EventKeys {
		tenants = append(tenants, namesOf(key.LastSeq)...)
	}
	if r.unsure {
		tenants = append(tenants, namesOf(r.opts.Retire)...) // which may be younger than the backup
	}
	if err := r.readOutside(ctx, sortedSet(tenants)); err != nil {
		return nil, err
	}
	tenants = sortedSet(slices.Concat(tenants, namesOf(r.notes), namesOf(r.outside.reported)))
	return tenants, errkind.Invalid.Mark(r.checkRetire(tenants, retired))
}

// takeInput brings the keys up to date, and reads the caller's files under them.
func (r *recovery) takeInput(ctx context.Context) (err error) {
	r.public, err = r.ledger.Keyring.Read()
	if err != nil {
		return err
	}
	if err := r.ledger.CheckNotMoved(); err != nil {
		return err
	}
	if r.opts.Snapshot {
		if err := r.ledger.Store.SetFromBackup(ctx); err != nil {
			return err
		}
		r.warn("The ledger is now treated as a backup, and takes no event until a recovery has ended. Leave out --snapshot from here on.")
	}
	if r.opts.Trust != nil {
		if err := r.adoptTrust(ctx); err != nil {
			return err
		}
	}
	if r.opts.LostKey {
		if err := r.adoptRotations(ctx); err != nil {
			return err
		}
	}
	if err := r.readFiles(ctx); err != nil {
		return err
	}
	return r.findLostKeys(ctx)
}

func (r *recovery) readDatabaseState(ctx context.Context) error {
	state, err := r.ledger.Store.State(ctx)
	if err != nil {
		return err
	}
	isBackup := state.FromBackup || r.ledger.Keyring.FromBackup()
	r.unsure = isBackup && !r.opts.NothingLater
	r.wasHalted = state.Recovering
	r.stored, err = r.ledger.StoredShortfalls(ctx)
	return err
}

// checkKnowsKeys refuses a database whose keys have changed in a way that this key folder has not followed.
func (r *recovery) checkKnowsKeys(ctx context.Context, tenants []string, retired map[string]*ledger.Retirement) error {
	if err := r.ledger.CheckKeysAreNew(ctx); err != nil {
		return err
	}
	for _, tenant := range tenants {
		if retired[tenant] != nil || r.opts.Retire[tenant] != "" {
			continue
		}
		if why := r.ledger.Log(tenant).MissedKeyLoss(ctx, r.public); why != nil {
			return fmt.Errorf("%w. If nobody did, the database was tampered with; restore it from a backup", why)
		}
	}
	return nil
}

// readFiles remembers each checkpoint even if another file is refused, so that no later
// call can end the recovery in ignorance of it.
func (r *recovery) readFiles(ctx context.Context) error {
	var refusal firstError
	for i, note := range r.opts.Checkpoints {
		refusal.note(r.addCheckpoint(i, note))
	}
	for _, name := range r.opts.Archives {
		if ctx.Err() == nil {
			refusal.note(r.addArchive(ctx, name))
		}
	}
	if err := r.rememberAll(ctx); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return errkind.Invalid.Mark(refusal.err)
}

// A firstError lets work go on after a failure, and keeps the first.
type firstError struct{ err error }

func (f *firstError) note(err error) {
	if f.err == nil {
		f.err = err
	}
}

func (r *recovery) addCheckpoint(i int, text []byte) error {
	note, err := sequence.ParseSavedNote(i, text)
	if err != nil {
		return err
	}
	tenant := format.TenantOf(note.Origin)
	config := sequence.Config{Tenant: tenant, Trust: &r.public.Trust}
	if _, finding := config.CheckNote(note); finding.Reason != "" {
		err := fmt.Errorf("checkpoint %d is not this ledger's, or its key is newer than these keys: %s", i+1, finding.Detail)
		return remedy.GiveNewestTrust.For(err)
	}
	if err := format.CheckName("tenant", tenant); err != nil {
		return err
	}
	r.notes[tenant] = append(r.notes[tenant], note)
	return nil
}

// rememberAll adds to each tenant's mark the checkpoints that it does not vouch for. From then on
// this host refuses to write until the database extends them.
func (r *recovery) rememberAll(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	for tenant, notes := range r.notes {
		err := r.ledger.Keyring.ChangeMark(ctx, tenant, func(mark *keyring.Mark) {
			for _, note := range notes {
				c := claimOf(note)
				if slices.Contains(mark.Claims, c) {
					continue
				}
				isVouchedFor := c.Size <= mark.Tree.Size() && extends(ctx, r.ledger.Log(tenant), c)
				if !isVouchedFor {
					mark.Claims = append(mark.Claims, c)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *recovery) checkRetire(tenants []string, retired map[string]*ledger.Retirement) error {
	taken := slices.Clone(tenants)
	for tenant, successor := range r.opts.Retire {
		if err := format.CheckName("tenant", tenant); err != nil {
			return err
		}
		if err := format.CheckName("tenant", successor); err != nil {
			return err
		}
		if !slices.Contains(tenants, tenant) {
			return fmt.Errorf("there is no tenant %.80q to retire", tenant)
		}
		if retired[tenant] == nil && slices.Contains(taken, successor) {
			return fmt.Errorf("tenant %s exists, so it cannot take the place of %s; choose a name that was never used", successor, tenant)
		}
		taken = append(taken, successor)
	}
	if !r.unsure || len(r.opts.Retire) == 0 {
		return nil
	}
	// All at once, for a successor that this call makes would be unsure in the next.
	ends := func(tenant string) bool { return retired[tenant] != nil || r.opts.Retire[tenant] != "" }
	left := slices.DeleteFunc(slices.Clone(tenants), ends)
	if r.opts.NoOtherTenant && len(left) == 0 {
		return nil
	}
	others := strings.Join(append(left, "each tenant that was started after the backup"), ", ")
	err := errors.New("the ledger is a backup, so its tenants can only be retired all at once")
	return remedy.ConfirmOrRetireAll.For(err, others)
}
