package ledger

import (
	"context"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
)

// newest returns the newest recorded checkpoint if the mark extends it and every key in use has
// signed it, or nil. If another host has signed a later one, it needs the mark's lock to catch up.
func (s *signing) newest(ctx context.Context) (*Checkpoint, error) {
	row, err := s.Ledger.Store.NewestCheckpoint(ctx, s.Tenant)
	if err != nil || row == nil {
		return nil, err
	}
	_, note, malformed := format.ParseCheckpointMeta(row.Meta)
	isOurs := malformed == nil && note.Origin == s.Origin() && s.keys.allSigned(note)
	if !isOurs {
		return nil, nil
	}
	if note.Size > s.mark.Tree.Size() {
		if !s.markIsLocked {
			return nil, nil
		}
		if err := s.moveMarkTo(ctx, note.Checkpoint); err != nil {
			return nil, err
		}
	}
	tree := s.mark.Tree
	if note.Size < tree.Size() { // as while a KMS is down
		tree, _, err = s.Prefix(ctx, note.Size, s.CheckpointOf(tree))
		if err != nil {
			return nil, err
		}
	}
	if note.Root != tree.Root() {
		return nil, nil
	}
	return CheckpointIn(row, note), nil
}

// moveMarkTo verifies the events up to another host's checkpoint, and stores the mark there.
func (s *signing) moveMarkTo(ctx context.Context, theirs format.Checkpoint) error {
	reached, err := s.nextMark(ctx, s.mark, theirs.Size, nil)
	if err != nil {
		return err
	}
	if s.CheckpointOf(reached.Tree) != theirs {
		return s.ErrBadTree()
	}
	if err := s.Ledger.Keyring.SetMark(s.Tenant, reached); err != nil {
		return err
	}
	s.mark = reached
	return nil
}

// SignedTree returns the largest state of the log that any host has signed. It looks no further
// than this host's mark if that has wanted events.
func (g Log) SignedTree(ctx context.Context, wanted uint64) (merkle.Frontier, error) {
	if r, _ := g.Retirement(ctx); r != nil {
		return r.lastTree(ctx)
	}
	mark, err := g.checkedMark(ctx)
	if err != nil || mark.Tree.Size() >= wanted {
		return mark.Tree, err
	}
	s := &signing{Log: g}
	unlock, err := s.lockMark(ctx)
	if err != nil {
		return mark.Tree, err
	}
	defer unlock()
	_, err = s.newest(ctx)
	return s.mark.Tree, err
}

// NewestCheckpointSize is the database's word, and 0 if it has no checkpoint.
func (g Log) NewestCheckpointSize(ctx context.Context) (uint64, error) {
	row, err := g.Ledger.Store.NewestCheckpoint(ctx, g.Tenant)
	if err != nil || row == nil {
		return 0, err
	}
	_, note, err := format.ParseCheckpointMeta(row.Meta)
	if err != nil {
		return 0, Damage("the checkpoint is not used", HashMismatch(&row.Event))
	}
	return note.Size, nil
}
