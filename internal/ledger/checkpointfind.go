package ledger

import (
	"cmp"
	"context"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/merkle"
)

// A checkpoint is a signed note that the event at seq holds.
type checkpoint struct {
	format.Checkpoint
	note string
	seq  uint64
	at   time.Time
	// warnings are of witnesses that have just been asked for it, and did not cosign.
	warnings []string
}

func recordedCheckpoint(note *format.Note, row *store.Row) *checkpoint {
	return &checkpoint{Checkpoint: note.Checkpoint, note: note.Text, seq: row.Seq, at: storedTime(row.OccurredAt)}
}

// signedTree returns the largest state of a tenant's log that any host has signed.
func (l *Ledger) signedTree(ctx context.Context, tenant string, want uint64) (merkle.Frontier, error) {
	if r, _ := l.retirement(ctx, tenant); r != nil {
		return l.lastTree(ctx, r)
	}
	mark, err := l.checkedMark(ctx, tenant)
	if err != nil || mark.Tree.Size() >= want {
		return mark.Tree, err
	}
	unlock, err := l.keys.LockMark(ctx, tenant)
	if err != nil {
		return mark.Tree, err
	}
	defer unlock()
	mark, markErr := l.checkedMark(ctx, tenant)
	keys, err := l.checkpointKeys()
	if err = cmp.Or(markErr, err); err == nil {
		_, err = l.newestCheckpoint(ctx, tenant, &mark, keys, true)
	}
	return mark.Tree, err
}

// newestCheckpointSize is the database's word, and 0 if it has no checkpoint.
func (l *Ledger) newestCheckpointSize(ctx context.Context, tenant string) (uint64, error) {
	row, err := l.store.NewestCheckpoint(ctx, tenant)
	if err != nil || row == nil {
		return 0, err
	}
	_, note, err := format.ParseCheckpointMeta(row.Meta)
	if err != nil {
		return 0, damage("the checkpoint is not used", hashMismatch(&row.Event))
	}
	return note.Size, nil
}

func (l *Ledger) checkpointOf(tenant string, mark keyring.Mark) format.Checkpoint {
	return format.Checkpoint{Origin: format.Origin(l.name, tenant), Size: mark.Tree.Size(), Root: mark.Tree.Root()}
}

// newestCheckpoint returns the newest recorded checkpoint if the mark extends it,
// and it is signed by all of keys, or nil. Where another host has signed a later
// one, and the mark is locked, it first verifies the events up to that, and moves the mark there.
func (l *Ledger) newestCheckpoint(ctx context.Context, tenant string, mark *keyring.Mark, keys signers, locked bool) (*checkpoint, error) {
	row, err := l.store.NewestCheckpoint(ctx, tenant)
	if err != nil || row == nil {
		return nil, err
	}
	_, note, err := format.ParseCheckpointMeta(row.Meta)
	if ours := err == nil && note.Origin == format.Origin(l.name, tenant) && keys.signed(note); !ours || note.Size > mark.Tree.Size() && !locked {
		return nil, nil
	}
	if note.Size > mark.Tree.Size() {
		reached, err := l.verifySince(ctx, tenant, *mark, note.Size, nil)
		if err == nil && note.Checkpoint != l.checkpointOf(tenant, reached) {
			err = errBadTree(tenant)
		}
		if err == nil {
			err = l.keys.SetMark(tenant, reached)
		}
		if err != nil {
			return nil, err
		}
		*mark = reached
	}
	// The mark is ahead of it while a KMS is down.
	root := mark.Tree.Root()
	if note.Size < mark.Tree.Size() {
		earlier, _, err := l.prefix(ctx, tenant, note.Size, l.checkpointOf(tenant, *mark))
		if err != nil {
			return nil, err
		}
		root = earlier.Root()
	}
	if note.Root != root {
		return nil, nil
	}
	return recordedCheckpoint(note, row), nil
}
