package ledger

import (
	"cmp"
	"context"
	"crypto/sha256"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// Seal ends a run, which must have a step. end says why; by default it is "closed".
func (t *Tenant) Seal(ctx context.Context, id uint64, end string) (record.Receipt, error) {
	end = cmp.Or(end, "closed")
	if err := format.CheckField("end", end); err != nil {
		return record.Receipt{}, errkind.Invalid.Mark(err)
	}
	sealKeys, err := t.ledger.Keyring.Signers(keyring.Seal)
	if err != nil {
		return record.Receipt{}, err
	}
	return commit(ctx, t, store.Needs{Run: id}, func(tx *store.Tx) (record.Receipt, error) {
		run, err := readOpenRun(tx, t.caller, id)
		if err != nil {
			return record.Receipt{}, err
		}
		return t.seal(tx, run, end, sealKeys)
	})
}

func (t *Tenant) seal(tx *store.Tx, run store.Run, end string, sealKeys []format.Signer) (record.Receipt, error) {
	if run.Steps == 0 {
		return record.Receipt{}, errkind.Conflict.Errorf("run %d has no step yet, and a seal needs one", run.ID)
	}
	tree, err := run.Tree()
	if err != nil {
		return record.Receipt{}, err
	}
	statement := format.Seal{
		Origin:  t.Log().Origin(),
		Run:     run.ID,
		RunMeta: run.RunMeta,
		Count:   run.Steps,
		Head:    run.Head,
		Root:    tree.Root(),
		End:     end,
	}
	envelope := statement.Sign(tx.Key(), sealKeys...)
	subject := run.Subject(format.ActionRunSeal)
	if run.Token() != "" && run.Token() != t.caller.token.ID {
		// The actor names a token only if that has sent the event.
		own := format.Upkeep("")
		subject.Actor = own.Actor
		subject.ActorKind = own.ActorKind
	}
	head := tx.Append(store.Draft{
		Subject:     subject,
		Meta:        format.Encode(format.SealMeta{Envelope: envelope}),
		PayloadHash: sha256.Sum256(envelope.Payload),
	})
	run.SealSeq = head.Seq
	run.End = end
	run.LastAt = head.OccurredAt
	tx.PutRun(run)
	return ReceiptOf(head), nil
}
