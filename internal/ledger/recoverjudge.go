package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
)

func claimOf(c format.Checkpoint) keyring.Claim { return keyring.Claim{Size: c.Size, Root: c.Root} }

// remember adds to a tenant's mark the checkpoints that it does not vouch for.
func (r *recovery) remember(ctx context.Context, tenant string) error {
	return r.keys.ChangeMark(ctx, tenant, func(mark *keyring.Mark) {
		for _, note := range r.notes[tenant] {
			if c := claimOf(note.Checkpoint); !slices.Contains(mark.Claims, c) && (c.Size > mark.Tree.Size() || !r.extends(ctx, tenant, c)) {
				mark.Claims = append(mark.Claims, c)
			}
		}
	})
}

func (r *recovery) extends(ctx context.Context, tenant string, c keyring.Claim) bool {
	tree, err := r.store.Tree(ctx, tenant).Frontier(c.Size)
	return err == nil && tree.Root() == c.Root
}

// examine rebuilds what is derived from a tenant's events, and finds its state.
func (r *recovery) examine(ctx context.Context, t *tenantState) error {
	retired, retiredErr := r.retirement(ctx, t.Tenant)
	erasures, err := r.store.RetiredErasures(ctx, t.Tenant)
	for _, row := range erasures {
		if err == nil && isOwn(r.public, row) {
			err = r.store.RepeatRetiredErasure(ctx, row)
		}
	}
	if err := cmp.Or(retiredErr, err); err != nil {
		return err
	}
	p, err := r.reindex(ctx, t.Tenant, r.Progress)
	if t.State, t.mark = stateWhole, p.mark; errors.Is(err, ErrDamaged) {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		t.State = stateDamaged
		r.warn("%s", cause)
	} else if err != nil {
		return err
	}
	if err := r.judge(ctx, t); err != nil || retired == nil {
		return err
	}
	if t.mark.Tree.Size() < retired.KeptSeq && t.State != stateDamaged {
		r.warn("The retired tenant %s has %d of the %d events that it was left with.", t.Tenant, t.mark.Tree.Size(), retired.KeptSeq)
	}
	if t.largest.Size > retired.Size {
		r.warn("A checkpoint of %d events of the retired tenant %s was signed, and its successor records only %d. Tell the auditor.", t.largest.Size, t.Tenant, retired.Size)
	} else if t.State == stateForked {
		r.warn("The retired tenant %s has other events than a checkpoint covers. Tell the auditor.", t.Tenant)
	}
	t.State = stateRetired
	return nil
}

// judge compares a tenant, whose tree has just been rebuilt, with all that it is known to have signed.
func (r *recovery) judge(ctx context.Context, t *tenantState) error {
	mark, err := r.keys.Mark(t.Tenant)
	if err != nil {
		return err
	}
	known := r.lacking[t.Tenant]
	r.compareClaims(ctx, t, mark)
	if err := r.compareHeads(ctx, t); err != nil {
		return err
	}
	rotated, endless := r.public.Reached(t.Tenant)
	t.Reached = max(t.Reached, rotated, known.Reached, t.largest.Size)
	t.unmet.Reached = t.Reached
	t.unmet.Cosigned = map[string]uint64{}
	for _, w := range r.public.Trust.Witnesses {
		if size := known.Cosigned[w.Key.String()]; size > 0 {
			t.unmet.Cosigned[w.Key.String()] = size
		}
	}
	isSound := t.State == stateWhole && !t.forked && t.mark.Tree.Size() > 0
	if isSound && !mark.Retired {
		if err := r.probeWitnesses(ctx, t); err != nil {
			return err
		}
	}
	t.Reached = max(t.Reached, r.outside.reported[t.Tenant])
	for _, size := range t.unmet.Cosigned {
		t.Reached = max(t.Reached, size)
	}
	// Another host may have given a later checkpoint to one that is silent.
	isUnconfirmed := r.wasHalted && len(r.outside.silent) > 0 && !r.NothingLater
	t.unmet.End = keyring.End{Retired: mark.Retired || known.Retired, Endless: endless || mark.Endless || known.Endless}
	switch {
	case t.State != stateWhole:
	case t.forked:
		t.State = stateForked
	case t.mark.Tree.Size() < t.Reached || t.unmet.Endless || t.unmet.Retired:
		t.State = stateBehind
	case r.unsure || isUnconfirmed:
		t.State = stateUnsure
	}
	return ctx.Err() // which would have made a whole tenant look forked
}

// compareClaims finds the checkpoints that the tenant does not extend.
func (r *recovery) compareClaims(ctx context.Context, t *tenantState, mark keyring.Mark) {
	claims := slices.Concat(mark.Claims, r.lacking[t.Tenant].Claims)
	for _, note := range r.notes[t.Tenant] {
		claims = append(claims, claimOf(note.Checkpoint))
	}
	if mark.Tree.Size() > 0 {
		claims = append(claims, keyring.Claim{Size: mark.Tree.Size(), Root: mark.Tree.Root()})
	}
	for _, c := range claims {
		if c.Size > t.largest.Size {
			t.largest = c
		}
		isWithin := c.Size <= t.mark.Tree.Size()
		if isWithin && r.extends(ctx, t.Tenant, c) {
			continue
		}
		t.unmet.Claims = addOnce(t.unmet.Claims, c)
		t.forked = t.forked || isWithin
	}
}

// compareHeads finds the events that a host has acknowledged, and that the tenant does not have.
func (r *recovery) compareHeads(ctx context.Context, t *tenantState) error {
	own, err := r.keys.Head(t.Tenant)
	if err != nil {
		return err
	}
	for _, head := range append([]keyring.Head{own}, r.lacking[t.Tenant].Heads...) {
		lost, err := r.hasLost(ctx, t.Tenant, head)
		if err != nil {
			return err
		}
		if lost {
			t.unmet.Heads = addOnce(t.unmet.Heads, head)
			t.forked = t.forked || head.Seq <= t.mark.Tree.Size()
			t.Reached = max(t.Reached, head.Seq)
		}
	}
	return nil
}
