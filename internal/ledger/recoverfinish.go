package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// finish retires tenants, and lets the ledger record if none is left in doubt.
func (r *recovery) finish(ctx context.Context) error {
	// Without an event key nothing can be recorded, and a new one is made only if the ledger can go on.
	needsKey := len(r.lostEventKeys) > 0
	canSign := !needsKey || r.LostKey && !r.leavesDoubt(stateWhole)
	if !canSign {
		if r.LostKey || len(r.Retire) > 0 {
			r.warn("No tenant is retired, and the event key is not replaced, until one call has --lost-key and leaves every tenant whole or retired.")
		}
		r.Retire = nil
	} else if needsKey {
		if err := r.beginLostKey(ctx); err != nil {
			return err
		}
	}
	if len(r.Retire) > 0 && r.keys.FromBackup() && r.RecoverOptions.Trust == nil && !needsKey {
		r.warn("These keys are a backup's, and their event key is %s. If the auditor's trust file has a later one, the successor fails under it; "+
			"then run `deedlog recover --lost-key --trust FILE` with that file.", r.public.Current())
	}
	if err := r.startTenantsWithNewestKey(ctx); err != nil {
		return err
	}
	for i := range r.tenants {
		if err := r.conclude(ctx, &r.tenants[i]); err != nil {
			return err
		}
	}
	if err := r.recordShortfalls(ctx); err != nil {
		return err
	}
	r.marksHold.Store(false)
	switch {
	case r.leavesDoubt(stateWhole, stateDamaged):
		return r.halt(ctx)
	case !canSign:
		return nil
	case r.leavesDoubt(stateWhole):
		// Damage is no sign of a restore, so it stops no ledger that was recording.
		r.result.Recording = r.maySign(ctx) == nil
		return nil
	case needsKey:
		if err := r.finishLostKey(ctx); err != nil {
			return err
		}
	}
	return r.resume(ctx)
}

// leavesDoubt reports whether a tenant has another state than these, and is neither retired nor about to be.
func (r *recovery) leavesDoubt(states ...string) bool {
	inDoubt := func(t tenantState) bool {
		return !slices.Contains(states, t.State) && t.State != stateRetired && r.Retire[t.Tenant] == ""
	}
	return slices.ContainsFunc(r.tenants, inDoubt) || r.unsure && !r.NoOtherTenant
}

// startTenantsWithNewestKey keeps a tenant from starting with a key that a restore has brought back.
func (r *recovery) startTenantsWithNewestKey(ctx context.Context) error {
	newest := cmp.Or(r.public.Next, r.public.Current())
	starting, err := r.store.Tenant(ctx, "")
	if err != nil || starting.Key == newest {
		return err
	}
	return r.store.StartTenantsWith(ctx, starting.Key, newest)
}

// resume lets every host record again.
func (r *recovery) resume(ctx context.Context) error {
	// A crash between these two leaves the database refusing, and the next call finds all whole.
	if err := r.keys.Recovered(); err != nil {
		return err
	}
	if err := r.store.SetRecovering(ctx, false); err != nil {
		return err
	}
	r.result.Recording = true
	retired, err := r.retirements(ctx)
	for _, tenant := range slices.Sorted(maps.Keys(retired)) {
		if _, err := r.coverUpTo(ctx, retired[tenant].successor, 1, nil); err != nil {
			r.warn("No checkpoint covers the retirement of tenant %s yet: %v", tenant, err)
		}
	}
	if err == nil {
		_, err = r.Scrub(ctx)
	}
	return err
}

// recordShortfalls stores which events are missing. Without that, a host with older marks would think the database complete.
func (r *recovery) recordShortfalls(ctx context.Context) error {
	lacking := map[string]shortfall{}
	for _, t := range r.tenants {
		if t.State != stateWhole && t.State != stateRetired {
			lacking[t.Tenant] = t.unmet
		}
	}
	if len(lacking)+len(r.lacking) == 0 {
		return nil
	}
	return r.store.SetLacking(ctx, format.Encode(lacking))
}

func (r *recovery) conclude(ctx context.Context, t *tenantState) error {
	if t.State == stateWhole {
		// The database extends every claim, so a mark of all its events says as much as they do.
		err := r.keys.ChangeMark(ctx, t.Tenant, func(mark *keyring.Mark) {
			if len(mark.Claims) > 0 {
				*mark = t.mark
			}
		})
		if err != nil {
			return err
		}
	}
	if successor := r.Retire[t.Tenant]; successor != "" && t.State != stateRetired {
		if err := r.retire(ctx, t, successor); err != nil {
			return err
		}
	}
	head, headErr := r.store.Head(ctx, t.Tenant)
	end, err := r.retirement(ctx, t.Tenant)
	if end != nil {
		t.State, t.Successor, t.Reached = stateRetired, end.successor, max(end.LastSeq, t.largest.Size)
		// From here on a restore cannot bring the tenant back to life.
		err = r.keys.ChangeMark(ctx, t.Tenant, func(mark *keyring.Mark) {
			mark.End = keyring.End{Retired: true, Endless: mark.Endless || end.Unsure}
		})
	} else if t.unmet.Retired {
		r.warn("Tenant %s was retired, and the event that says so is lost. Name an archive of its successor, or retire it again.", t.Tenant)
	}
	t.Events, t.Reached = head.Seq, max(t.Reached, head.Seq)
	return cmp.Or(headErr, err)
}

func (r *recovery) retire(ctx context.Context, t *tenantState, successor string) error {
	// A tenant that is retired by choice, in a ledger that records, keeps all its evidence.
	if t.State == stateWhole && r.maySign(ctx) == nil {
		// With no heartbeat first: should this be a snapshot after all, that would be a second history.
		news, err := r.store.LastNews(ctx, t.Tenant)
		if news != nil {
			_, err = r.evidenceCover(ctx, t.Tenant, news.Seq, nil)
		}
		if err != nil {
			return err
		}
	}
	return r.store.Succeed(ctx, t.Tenant, successor, func() (format.Succession, error) { return r.describe(ctx, t) })
}

// describe says how far a tenant had come, and what is left of it.
func (r *recovery) describe(ctx context.Context, t *tenantState) (format.Succession, error) {
	s := format.Succession{
		Size: t.largest.Size, Root: t.largest.Root,
		Unsure:  r.unsure || t.State == stateUnsure || t.unmet.Endless,
		Damaged: t.State == stateDamaged, Forked: t.forked,
	}
	cover, err := r.lastCover(ctx, t)
	if err != nil {
		return s, err
	}
	if cover != nil {
		s.Checkpoint, s.KeptSeq = cover.Text, cover.Size
		if cover.Size > s.Size {
			s.Size, s.Root = cover.Size, cover.Root
		}
	}
	// A checkpoint's own event is in no export, so a later replay could not bring it back.
	kept, err := r.store.LastNews(ctx, t.Tenant)
	if err == nil && kept != nil && kept.Seq < s.KeptSeq {
		kept, err = r.store.Event(ctx, t.Tenant, s.KeptSeq)
	}
	if err == nil && kept != nil {
		s.KeptSeq, s.KeptHash = kept.Seq, kept.Hash
	}
	s.LastSeq = max(t.Reached, s.KeptSeq)
	return s, err
}

// lastCover is bestCover. For a damaged tenant it signs one of all that precedes the damage, if that is more.
func (r *recovery) lastCover(ctx context.Context, t *tenantState) (*format.Note, error) {
	best, sound := r.bestCover(ctx, t.Tenant), t.mark.Tree.Size()
	coversAll := sound == 0 || best != nil && best.Size >= sound
	if t.State != stateDamaged || t.forked || coversAll {
		return best, nil
	}
	text, err := r.signAgain(ctx, r.checkpointOf(t.Tenant, t.mark), nil)
	if err != nil {
		return nil, err
	}
	return format.ParseNote(text)
}

// bestCover returns the largest known checkpoint of what the database has, or nil. Of two
// with one size it prefers one that meets the trust file's requirements.
func (r *recovery) bestCover(ctx context.Context, tenant string) (best *format.Note) {
	notes := slices.Clone(r.notes[tenant])
	signed, _ := r.store.NewestCheckpoint(ctx, tenant) // damage only leaves fewer to choose from
	witnessed, _ := r.store.NewestAnchor(ctx, tenant, format.AnchorWitness)
	for _, row := range []*store.Row{signed, witnessed} {
		if row != nil && isOwn(r.public, row) {
			if _, note, err := format.ParseCheckpointMeta(row.Meta); err == nil {
				notes = append(notes, note)
			}
		}
	}
	for _, note := range notes {
		isBetter := best == nil || note.Size > best.Size || note.Size == best.Size && meets(tenant, note, &r.public.Trust)
		if isBetter && len(note.Text) < format.MaxMeta/2 && r.extends(ctx, tenant, claimOf(note.Checkpoint)) {
			best = note
		}
	}
	return best
}
