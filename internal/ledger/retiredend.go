package ledger

import (
	"context"
	"fmt"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// This file gives the checkpoint at which a retired tenant's evidence ends. The successor's first
// event names the last event that is left, so there is only one such state. It can be signed
// again, with the keys of the day, and no second history comes of that.

// recordedCover returns the checkpoint that the successor's first event holds, or nil.
func (r *Retirement) recordedCover() *format.Note {
	note, err := format.ParseNote(r.Checkpoint)
	if err != nil {
		return nil
	}
	return note
}

// evidenceEnd returns the seq at which the tenant's evidence ends. That is the last event that
// is left, unless the tenant is damaged or forked: then it is the end of the recorded cover.
func (r *Retirement) evidenceEnd(ctx context.Context) (uint64, error) {
	noEvidence := fmt.Errorf("tenant %s %w, and no checkpoint covers what is left of it, so it gives no evidence",
		r.log.Tenant, store.ErrRetired)
	if r.KeptSeq == 0 {
		return 0, noEvidence
	}
	kept, err := r.log.Event(ctx, r.KeptSeq)
	if err != nil {
		return 0, err
	}
	if kept.Hash != r.KeptHash {
		return 0, r.errNotKept()
	}
	isSound := !r.Damaged && !r.Forked
	if isSound && 0 < r.Size && r.Size <= r.KeptSeq { // a succession of version 1 does not say that it forked
		tree, err := r.log.Tree(ctx).Frontier(r.Size)
		if err != nil {
			return 0, err
		}
		isSound = tree.Root() == r.Root
	}
	if isSound {
		return r.KeptSeq, nil
	}
	if recorded := r.recordedCover(); recorded != nil {
		return recorded.Size, nil
	}
	return 0, noEvidence
}

func (r *Retirement) errNotKept() error {
	return Damage("no evidence is made", sequence.Finding{
		Reason: sequence.LogInconsistent,
		Tenant: r.log.Tenant,
		Seq:    r.KeptSeq,
		Detail: "it is not the event that the successor names",
	})
}

// lastTree returns the log at the end of its evidence. It verifies the events that
// follow the recorded cover, and trusts no stored node.
func (r *Retirement) lastTree(ctx context.Context) (merkle.Frontier, error) {
	end, err := r.evidenceEnd(ctx)
	if err != nil {
		return merkle.Frontier{}, err
	}
	start := keyring.Mark{Tree: merkle.SHA256.Empty()}
	if recorded := r.recordedCover(); recorded != nil {
		start.Tree, _, err = r.log.Prefix(ctx, recorded.Size, recorded.Checkpoint)
		if err != nil || recorded.Size == end {
			return start.Tree, err
		}
		last, err := r.log.Event(ctx, recorded.Size)
		if err != nil {
			return merkle.Frontier{}, err
		}
		start.Last = last.Hash
	}
	reached, err := r.log.verifyAfter(ctx, start, end, nil)
	if err != nil {
		return merkle.Frontier{}, err
	}
	if reached.Last != r.KeptHash {
		return merkle.Frontier{}, r.errNotKept()
	}
	return reached.Tree, nil
}

// evidenceHead is [Log.EvidenceHead] for a retired tenant.
func (r *Retirement) evidenceHead(ctx context.Context) (store.Head, format.PrivateKey, error) {
	end, err := r.evidenceEnd(ctx)
	if err != nil {
		return store.Head{}, nil, err
	}
	// A manifest may be signed by the newest key.
	state, err := r.log.Ledger.Store.State(ctx)
	if err != nil {
		return store.Head{}, nil, err
	}
	key, err := r.log.Ledger.EventKey(state.Key)
	return store.Head{Seq: end}, key, err
}

// lastCheckpoint is [Log.Cover] for a retired tenant. It records nothing.
func (r *Retirement) lastCheckpoint(ctx context.Context, serves func(*Checkpoint) bool) (*Checkpoint, error) {
	tree, err := r.lastTree(ctx)
	if err != nil {
		return nil, err
	}
	c := &Checkpoint{Checkpoint: r.log.CheckpointOf(tree)}
	if !serves(c) {
		return nil, fmt.Errorf("tenant %s %w, so its evidence ends at event %d", r.log.Tenant, store.ErrRetired, c.Size)
	}
	c.Note, err = r.log.SignAgain(ctx, c.Checkpoint, r.recordedCover())
	return c, err
}
