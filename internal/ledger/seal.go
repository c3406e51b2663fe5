package ledger

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/deedlog/deedlog/internal/caller"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

// Seal ends the run, which must have a step, with a signed statement of all its
// steps. end says why, such as "idle"; by default it is "closed".
func (r *Run) Seal(ctx context.Context, end string) (Receipt, error) {
	end = cmp.Or(end, "closed")
	if err := format.CheckField("end", end); err != nil {
		return Receipt{}, errkind.Invalid.Mark(err)
	}
	sealKeys, err := r.ledger.keys.Signers(keyring.Seal)
	if err != nil {
		return Receipt{}, err
	}
	return commit(ctx, r.ledger, r.tenant, store.Needs{Run: r.id}, func(tx *store.Tx) (Receipt, error) {
		run, err := r.readOpen(tx, caller.From(ctx))
		if err != nil {
			return Receipt{}, err
		}
		head, err := r.ledger.seal(tx, caller.From(ctx), run, end, sealKeys)
		return receipt(head), err
	})
}

func (l *Ledger) seal(tx *store.Tx, by caller.Request, run store.Run, end string, sealKeys []format.Signer) (store.Head, error) {
	if run.Steps == 0 {
		return store.Head{}, errkind.Conflict.Mark(fmt.Errorf("run %d has no step yet, and a seal needs one", run.ID))
	}
	tree, err := run.Tree()
	if err != nil {
		return store.Head{}, err
	}
	envelope := format.Seal{
		Origin: format.Origin(l.name, tx.Tenant()), Run: run.ID, RunMeta: run.RunMeta,
		Count: run.Steps, Head: run.Head, Root: tree.Root(), End: end,
	}.Sign(tx.Key(), sealKeys...)
	subject := run.Subject(format.ActionRunSeal)
	if run.Token() != "" && run.Token() != by.Token {
		// The actor names a token only if that has sent the event.
		upkeep := format.Upkeep("")
		subject.Actor, subject.ActorKind = upkeep.Actor, upkeep.ActorKind
	}
	head := tx.Append(store.Draft{
		Subject: subject, Meta: format.Encode(format.SealMeta{Envelope: envelope}),
		PayloadHash: sha256.Sum256(envelope.Payload),
	})
	run.SealSeq, run.End, run.LastAt = head.Seq, end, head.OccurredAt
	tx.PutRun(run)
	return head, nil
}
