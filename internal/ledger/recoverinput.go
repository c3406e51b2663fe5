package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// gather checks the input, and returns every tenant that the database, the keys or the input knows.
func (r *recovery) gather(ctx context.Context) (tenants []string, err error) {
	r.public, err = r.keys.Read()
	if err := cmp.Or(err, r.checkNotMoved()); err != nil {
		return nil, err
	}
	if r.Snapshot {
		if err := r.store.SetFromBackup(ctx); err != nil {
			return nil, err
		}
		r.warn("The ledger is now treated as a backup, and takes no event until a recovery has ended. Leave out --snapshot from here on.")
	}
	if err := r.adoptTrust(ctx); err != nil {
		return nil, err
	}
	if r.LostKey {
		if err := r.adoptRotations(ctx); err != nil {
			return nil, err
		}
	}
	if err := r.readFiles(ctx); err != nil {
		return nil, err
	}
	if err := r.findLostKeys(ctx); err != nil {
		return nil, err
	}
	tenants, tenantsErr := r.checkable(ctx)
	retired, retiredErr := r.retirements(ctx)
	database, databaseErr := r.store.Tenant(ctx, "")
	r.lacking, err = r.storedShortfalls(ctx)
	if err := cmp.Or(err, tenantsErr, retiredErr, databaseErr, r.checkKeysAreNew(ctx)); err != nil {
		return nil, err
	}
	for _, tenant := range tenants {
		if why := r.missedKeyLoss(ctx, r.public, tenant); why != "" && retired[tenant] == nil && r.Retire[tenant] == "" {
			return nil, fmt.Errorf("%s. If nobody did, the database was tampered with; restore it from a backup", why)
		}
	}
	tenants = slices.AppendSeq(slices.AppendSeq(tenants, maps.Keys(r.notes)), maps.Keys(r.lacking))
	for _, key := range r.public.Trust.EventKeys {
		tenants = slices.AppendSeq(tenants, maps.Keys(key.LastSeq))
	}
	if r.unsure = (database.FromBackup || r.keys.FromBackup()) && !r.NothingLater; r.unsure {
		tenants = slices.AppendSeq(tenants, maps.Keys(r.Retire)) // which may be younger than the backup
	}
	if err := r.readOutside(ctx, slices.Compact(slices.Sorted(slices.Values(tenants)))); err != nil {
		return nil, err
	}
	tenants = slices.AppendSeq(slices.AppendSeq(tenants, maps.Keys(r.notes)), maps.Keys(r.outside.reported))
	tenants = slices.Compact(slices.Sorted(slices.Values(tenants)))
	r.wasHalted = database.Recovering
	return tenants, errkind.Invalid.Mark(r.checkRetire(tenants, retired))
}

// readFiles remembers each checkpoint even if another file is refused, so that no later
// call can end the recovery in ignorance of it.
func (r *recovery) readFiles(ctx context.Context) (err error) {
	for i, note := range r.Checkpoints {
		err = cmp.Or(err, r.addCheckpoint(i, note))
	}
	for i := 0; ctx.Err() == nil && i < len(r.Archives); i++ {
		err = cmp.Or(err, r.addArchive(ctx, r.Archives[i]))
	}
	if err := r.rememberAll(ctx); err != nil {
		return err
	}
	return cmp.Or(ctx.Err(), errkind.Invalid.Mark(err))
}

func (r *recovery) rememberAll(ctx context.Context) error {
	for tenant := range r.notes {
		if err := r.remember(context.WithoutCancel(ctx), tenant); err != nil {
			return err
		}
	}
	return nil
}

func (r *recovery) addCheckpoint(i int, text []byte) error {
	note, err := sequence.ParseSavedNote(i, text)
	if err != nil {
		return err
	}
	tenant := format.TenantOf(note.Origin)
	if _, f := (sequence.Config{Tenant: tenant, Trust: &r.public.Trust}).CheckNote(note); f.Reason != "" {
		return fmt.Errorf("checkpoint %d is not this ledger's, or its key is newer than these keys: %s\nIf a key was changed after this backup, add --trust with the newest trust file", i+1, f.Detail)
	} else if err := format.CheckName("tenant", tenant); err != nil {
		return err
	}
	r.notes[tenant] = append(r.notes[tenant], note)
	return nil
}

func (r *recovery) checkRetire(tenants []string, retired map[string]*retirement) error {
	taken := slices.Clone(tenants)
	for tenant, successor := range r.Retire {
		switch err := cmp.Or(format.CheckName("tenant", tenant), format.CheckName("tenant", successor)); {
		case err != nil:
			return err
		case !slices.Contains(tenants, tenant):
			return fmt.Errorf("there is no tenant %.80q to retire", tenant)
		case retired[tenant] == nil && slices.Contains(taken, successor):
			return fmt.Errorf("tenant %s exists, so it cannot take the place of %s; choose a name that was never used", successor, tenant)
		}
		taken = append(taken, successor)
	}
	// All at once, for a successor that this call makes would be unsure in the next.
	left := slices.DeleteFunc(slices.Clone(tenants), func(tenant string) bool { return retired[tenant] != nil || r.Retire[tenant] != "" })
	if r.unsure && len(r.Retire) > 0 && (!r.NoOtherTenant || len(left) > 0) {
		return errors.New("the ledger is a backup. If you have given the newest checkpoint of every tenant, or keys/ is the original and no copy, add --nothing-later.\n" +
			"Otherwise retire " + strings.Join(append(left, "each tenant that was started after the backup"), ", ") + " too, and add --no-other-tenant")
	}
	return nil
}
