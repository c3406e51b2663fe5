package export

import (
	"context"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/anchoring"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// This file checks the checkpoints that an auditor gives back.

// coverFor returns a checkpoint over an event: the auditor's, unless that is nil.
func coverFor(ctx context.Context, log ledger.Log, seq uint64, given []byte, progress func(done, total int64)) (*ledger.Checkpoint, error) {
	if given == nil {
		return anchoring.Cover(ctx, log, seq, progress)
	}
	c, err := ownCheckpoint(ctx, log, 0, given)
	if err != nil {
		return nil, err
	}
	if c.Size < seq {
		err := errkind.Invalid.Errorf("the checkpoint is of %d events, so it does not cover event %d", c.Size, seq)
		return nil, remedy.JoinAfterwards.For(err)
	}
	return c, nil
}

// ownCheckpoint parses the auditor's checkpoint at index i, and refuses one that is not of the log.
func ownCheckpoint(ctx context.Context, log ledger.Log, i int, file []byte) (*ledger.Checkpoint, error) {
	note, err := sequence.ParseSavedNote(i, file)
	if err != nil {
		return nil, errkind.Invalid.Mark(err)
	}
	if note.Origin != log.Origin() {
		const text = "a given checkpoint is of %.140q, and this is %s; check the ledger and the tenant"
		return nil, errkind.Invalid.Errorf(text, note.Origin, log.Origin())
	}
	public, err := log.Ledger.Keyring.Read()
	if err != nil {
		return nil, err
	}
	config := sequence.Config{Tenant: log.Tenant, Trust: &public.Trust}
	if _, finding := config.CheckNote(note); finding.Reason != "" {
		return nil, errkind.Invalid.Errorf("a given checkpoint is not as this ledger signed it (%s); get the file again", finding.Detail)
	}
	head, err := log.Head(ctx)
	if err != nil {
		return nil, err
	}
	if note.Size > head.Seq {
		return nil, errLostEvents(log, note.Size, head.Seq)
	}
	tree, err := log.Tree(ctx).Frontier(note.Size)
	if err != nil {
		return nil, err
	}
	if tree.Root() != note.Root {
		return nil, errOtherHistory(log, note.Size)
	}
	return &ledger.Checkpoint{Checkpoint: note.Checkpoint, Note: note.Text}, nil
}

func errLostEvents(log ledger.Log, size, head uint64) error {
	return errkind.Conflict.Errorf("a given checkpoint is of %d events, and tenant %s has only %d: "+
		"the ledger has lost events, or the checkpoint is not its own", size, log.Tenant, head)
}

func errOtherHistory(log ledger.Log, size uint64) error {
	err := errkind.Conflict.Errorf("the given checkpoint of size %d is of another history than tenant %s has now", size, log.Tenant)
	return remedy.Check.For(err)
}
