package export

import (
	"context"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/record"
)

// CheckEvents checks the hash and the signature of some events, and returns them. If the newest checkpoint covers them all,
// it also passes the inclusion proof of each through the verifier, and returns that checkpoint. It asks no witness, and
// signs no checkpoint for the sake of newer events.
func CheckEvents(ctx context.Context, t *ledger.Tenant, seqs []uint64) (events []format.Event, cover *ledger.Checkpoint, err error) {
	log := t.Log()
	size, err := log.NewestCheckpointSize(ctx)
	if err != nil {
		return nil, nil, err
	}
	if last := slices.Max(seqs); last <= size {
		cover, err = log.CoverUpTo(ctx, last, nil)
		if err != nil {
			return nil, nil, err
		}
	}
	trust, err := log.Pinned(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, seq := range seqs {
		e, err := checkedEvent(ctx, log, seq)
		if err != nil {
			return nil, nil, err
		}
		if cover == nil {
			err = checkSignature(&e, trust)
		} else {
			_, err = ProveEvent(ctx, t, seq, record.ProveOptions{Checkpoint: []byte(cover.Note)})
		}
		if err != nil {
			return nil, nil, err
		}
		events = append(events, e)
	}
	return events, cover, nil
}

func checkSignature(e *format.Event, trust *format.Trust) error {
	key := sequence.Config{Tenant: e.Tenant, Trust: trust}.PinnedKey(e.Seq)
	if !key.Verify(e.Signed(), e.Sig) {
		fault := sequence.Finding{Reason: sequence.EventSigInvalid, Tenant: e.Tenant, Seq: e.Seq, Detail: "the ledger's key has not signed it"}
		return ledger.Damage("the event is not proven", fault)
	}
	isRevoked := slices.ContainsFunc(trust.EventKeys, func(k format.EventKey) bool { return k.Key == key && k.Revoked })
	if isRevoked {
		return errkind.Conflict.Errorf("event %d is signed by a key that is revoked, and no checkpoint covers it yet", e.Seq)
	}
	return nil
}
