package ledger

import (
	"context"
	"fmt"
	"strings"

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
func (r *retirement) recordedCover() *checkpoint {
	note, err := format.ParseNote(r.Checkpoint)
	if err != nil {
		return nil
	}
	return &checkpoint{Checkpoint: note.Checkpoint, note: note.Text}
}

// evidenceEnd returns the seq at which a retired tenant's evidence ends. That is the last event that
// is left, unless the tenant is damaged or forked: then it is the end of the recorded cover.
func (l *Ledger) evidenceEnd(ctx context.Context, r *retirement) (uint64, error) {
	noEvidence := fmt.Errorf("tenant %s %w, and no checkpoint covers what is left of it, so it gives no evidence", r.tenant, store.ErrRetired)
	if r.KeptSeq == 0 {
		return 0, noEvidence
	}
	kept, err := l.store.Event(ctx, r.tenant, r.KeptSeq)
	if err != nil {
		return 0, err
	}
	if kept.Hash != r.KeptHash {
		return 0, errNotKept(r)
	}
	isSound := !r.Damaged && !r.Forked
	if isSound && 0 < r.Size && r.Size <= r.KeptSeq { // a succession of version 1 does not say that it forked
		tree, err := l.store.Tree(ctx, r.tenant).Frontier(r.Size)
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

func errNotKept(r *retirement) error {
	return damage("no evidence is made", sequence.Finding{
		Reason: sequence.LogInconsistent, Tenant: r.tenant, Seq: r.KeptSeq, Detail: "it is not the event that the successor names",
	})
}

// lastTree returns a retired tenant's log at the end of its evidence. It verifies the events that
// follow the recorded cover, and trusts no stored node.
func (l *Ledger) lastTree(ctx context.Context, r *retirement) (merkle.Frontier, error) {
	end, err := l.evidenceEnd(ctx, r)
	if err != nil {
		return merkle.Frontier{}, err
	}
	start := keyring.Mark{Tree: merkle.SHA256.Empty()}
	if recorded := r.recordedCover(); recorded != nil {
		start.Tree, _, err = l.prefix(ctx, r.tenant, recorded.Size, recorded.Checkpoint)
		if err != nil || recorded.Size == end {
			return start.Tree, err
		}
		last, err := l.store.Event(ctx, r.tenant, recorded.Size)
		if err != nil {
			return merkle.Frontier{}, err
		}
		start.Last = last.Hash
	}
	reached, err := l.verifyEvents(ctx, r.tenant, start, end, nil)
	if err == nil && reached.Last != r.KeptHash {
		err = errNotKept(r)
	}
	return reached.Tree, err
}

// settleRetired is [Ledger.settle] for a retired tenant, whose head is taken to be the end of its evidence.
func (l *Ledger) settleRetired(ctx context.Context, r *retirement) (store.Head, format.PrivateKey, error) {
	end, err := l.evidenceEnd(ctx, r)
	if err != nil {
		return store.Head{}, nil, err
	}
	// No tenant has the empty name, so it gives the newest key. A manifest may have that one.
	starting, err := l.store.Tenant(ctx, "")
	if err != nil {
		return store.Head{}, nil, err
	}
	key, err := l.signer(starting.Key)
	return store.Head{Seq: end}, key, err
}

// coverRetired is [Ledger.cover] for a retired tenant. It records nothing.
func (l *Ledger) coverRetired(ctx context.Context, r *retirement, serves func(*checkpoint) bool) (*checkpoint, error) {
	tree, err := l.lastTree(ctx, r)
	if err != nil {
		return nil, err
	}
	c := &checkpoint{Checkpoint: l.checkpointOf(r.tenant, keyring.Mark{Tree: tree})}
	if !serves(c) {
		return nil, fmt.Errorf("tenant %s %w, so its evidence ends at event %d", r.tenant, store.ErrRetired, c.Size)
	}
	known, _ := format.ParseNote(r.Checkpoint)
	c.note, err = l.signAgain(ctx, c.Checkpoint, known)
	return c, err
}

// cosignRetired has the witnesses cosign a retired tenant's last checkpoint, if it needs that. Their
// quorum says that the tenant is complete, so they are not asked for one that may have lost events.
func (l *Ledger) cosignRetired(ctx context.Context, r *retirement, c *checkpoint, last *anchor) (*checkpoint, error) {
	if current, err := l.signedAsNow(r.tenant, c.note); err != nil || current {
		return c, err
	}
	mark, err := l.keys.Mark(r.tenant)
	if err != nil {
		return nil, err
	}
	why := "since it has lost events, or may have"
	lostNothing := !r.Unsure && c.Size >= max(r.LastSeq, mark.Reached()) && !r.Damaged && !r.Forked
	if lostNothing {
		job := &anchoring{Ledger: l, tenant: r.tenant, checkpoint: c, last: last}
		got, err := panel{}.attest(ctx, job)
		if err == nil {
			return &checkpoint{Checkpoint: c.Checkpoint, note: got.note, warnings: got.warnings}, nil
		}
		why = "since " + strings.ReplaceAll(err.Error(), "\n", "; ")
	}
	warning := fmt.Sprintf("The witnesses have not cosigned the end of the retired tenant %s, %s. "+
		"Under a trust file that demands them, the verdict is requirement-unmet.", r.tenant, why)
	if last != nil {
		warning += fmt.Sprintf(" They did cosign the events up to %d.", last.Size)
	}
	c.warnings = append(c.warnings, warning)
	return c, nil
}
