package recovery

import (
	"context"
	"errors"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/record"
)

func claimOf(note *format.Note) keyring.Claim { return keyring.Claim{Size: note.Size, Root: note.Root} }

// extends reports whether the stored log has a signed state as its start.
func extends(ctx context.Context, log ledger.Log, c keyring.Claim) bool {
	tree, err := log.Tree(ctx).Frontier(c.Size)
	return err == nil && tree.Root() == c.Root
}

// examine rebuilds what is derived from a tenant's events, and finds its state.
func (r *recovery) examine(ctx context.Context, t *tenantState) error {
	retired, err := t.log.Retirement(ctx)
	if err != nil {
		return err
	}
	if err := repeatErasuresByHeirs(ctx, t.log); err != nil {
		return err
	}
	p := newProjection(t.log)
	err = p.rebuild(ctx, r.opts.Progress)
	t.mark = p.mark
	switch {
	case err == nil:
		t.State = stateWhole
	case errors.Is(err, record.ErrDamaged):
		t.State = stateDamaged
		r.warn("%s", firstLine(err))
	default:
		return err
	}
	if err := r.judge(ctx, t); err != nil {
		return err
	}
	if retired != nil {
		r.warnOfRetired(t, retired)
		t.State = stateRetired
	}
	return nil
}

// repeatErasuresByHeirs erases again what a restore has brought back of a retired tenant.
func repeatErasuresByHeirs(ctx context.Context, log ledger.Log) error {
	erasures, err := log.ErasuresByHeirs(ctx)
	if err != nil {
		return err
	}
	for _, row := range erasures {
		if err := log.Ledger.Store.RepeatRetiredErasure(ctx, row); err != nil {
			return err
		}
	}
	return nil
}

func (r *recovery) warnOfRetired(t *tenantState, retired *ledger.Retirement) {
	if t.mark.Tree.Size() < retired.KeptSeq && t.State != stateDamaged {
		r.warn("The retired tenant %s has %d of the %d events that it was left with.", t.Tenant, t.mark.Tree.Size(), retired.KeptSeq)
	}
	switch {
	case t.largest.Size > retired.Size:
		r.warn("A checkpoint of %d events of the retired tenant %s was signed, and its successor records only %d. Tell the auditor.",
			t.largest.Size, t.Tenant, retired.Size)
	case t.State == stateForked:
		r.warn("The retired tenant %s has other events than a checkpoint covers. Tell the auditor.", t.Tenant)
	}
}

// judge compares a tenant, whose tree has just been rebuilt, with all that it is known to have signed.
func (r *recovery) judge(ctx context.Context, t *tenantState) error {
	mark, err := r.ledger.Keyring.Mark(t.Tenant)
	if err != nil {
		return err
	}
	stored := r.stored[t.Tenant]
	r.compareClaims(ctx, t, mark)
	if err := r.compareHeads(ctx, t); err != nil {
		return err
	}
	rotatedAt, keyIsEndless := r.public.Reached(t.Tenant)
	t.unmet.Reached = max(t.unmet.Reached, rotatedAt, stored.Reached, t.largest.Size)
	t.unmet.Retired = mark.Retired || stored.Retired
	t.unmet.Endless = keyIsEndless || mark.Endless || stored.Endless
	if err := r.compareWitnesses(ctx, t, mark); err != nil {
		return err
	}
	t.Reached = max(t.unmet.Reached, r.outside.reported[t.Tenant])
	for _, size := range t.unmet.Cosigned {
		t.Reached = max(t.Reached, size)
	}

	lacksEvents := t.mark.Tree.Size() < t.Reached || t.unmet.Endless || t.unmet.Retired
	// Another host may have given a later checkpoint to someone who is silent now.
	isUnconfirmed := r.wasHalted && len(r.outside.silent) > 0 && !r.opts.NothingLater
	switch {
	case t.State == stateDamaged:
	case t.forked:
		t.State = stateForked
	case lacksEvents:
		t.State = stateBehind
	case r.unsure || isUnconfirmed:
		t.State = stateUnsure
	}
	return ctx.Err() // which would have made a whole tenant look forked
}

// compareClaims finds the checkpoints that the tenant does not extend.
func (r *recovery) compareClaims(ctx context.Context, t *tenantState, mark keyring.Mark) {
	claims := slices.Concat(mark.Claims, r.stored[t.Tenant].Claims)
	for _, note := range r.notes[t.Tenant] {
		claims = append(claims, claimOf(note))
	}
	if mark.Tree.Size() > 0 {
		claims = append(claims, keyring.Claim{Size: mark.Tree.Size(), Root: mark.Tree.Root()})
	}
	for _, c := range claims {
		if c.Size > t.largest.Size {
			t.largest = c
		}
		isWithin := c.Size <= t.mark.Tree.Size()
		if isWithin && extends(ctx, t.log, c) {
			continue
		}
		t.unmet.AddClaim(c)
		if isWithin {
			t.forked = true
		}
	}
}

// compareHeads finds the events that a host has acknowledged, and that the tenant does not have.
func (r *recovery) compareHeads(ctx context.Context, t *tenantState) error {
	own, err := r.ledger.Keyring.Head(t.Tenant)
	if err != nil {
		return err
	}
	for _, head := range append([]keyring.Head{own}, r.stored[t.Tenant].Heads...) {
		lost, err := t.log.HasLost(ctx, head)
		if err != nil {
			return err
		}
		if !lost {
			continue
		}
		t.unmet.AddHead(head)
		if head.Seq <= t.mark.Tree.Size() {
			t.forked = true
		}
	}
	return nil
}

// compareWitnesses finds how far the trust file's witnesses say that the tenant went, earlier or now.
func (r *recovery) compareWitnesses(ctx context.Context, t *tenantState, mark keyring.Mark) error {
	t.unmet.Cosigned = map[string]uint64{}
	for _, w := range r.public.Trust.Witnesses {
		if size := r.stored[t.Tenant].Cosigned[w.Key.String()]; size > 0 {
			t.unmet.Cosigned[w.Key.String()] = size
		}
	}
	hasStateToOffer := t.State == stateWhole && !t.forked && t.mark.Tree.Size() > 0
	if !hasStateToOffer || mark.Retired {
		return nil
	}
	return r.probeWitnesses(ctx, t)
}
