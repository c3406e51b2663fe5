package export

import (
	"bytes"
	"context"
	"fmt"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/anchoring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

// ProveEvent returns an inclusion proof: one event, and the hashes that put it under a checkpoint.
func ProveEvent(ctx context.Context, t *ledger.Tenant, seq uint64, opts record.ProveOptions) (record.Evidence, error) {
	log := t.Log()
	head, err := log.LastSeq(ctx)
	if err != nil {
		return record.Evidence{}, err
	}
	if seq < 1 || seq > head {
		return record.Evidence{}, errkind.NotFound.Errorf("tenant %s has events 1 to %d, and no event %d", log.Tenant, head, seq)
	}
	e, err := checkedEvent(ctx, log, seq)
	if err != nil {
		return record.Evidence{}, err
	}
	reach := seq
	if opts.Checkpoint == nil && e.ErasedBy != store.ErasedElsewhere {
		reach = max(seq, e.ErasedBy)
	}
	cover, err := coverFor(ctx, log, reach, opts.Checkpoint, opts.Progress)
	if err != nil {
		return record.Evidence{}, err
	}
	file := format.Inclusion{Format: format.InclusionFormat}
	var warnings []string
	switch {
	case e.ErasedBy > cover.Size:
		e.ErasedBy = 0
		warnings = []string{"The event's details were erased after that checkpoint, so the proof shows them as withheld."}
	case e.ErasedBy != 0:
		file.Erasure, err = included(ctx, log, e.ErasedBy, cover)
		if err != nil {
			return record.Evidence{}, err
		}
	case opts.WithholdMeta && format.KeepsMeta(e.Action):
		warnings = []string{fmt.Sprintf("The details of %s are never withheld.", e.Action)}
	case opts.WithholdMeta:
		e = e.Withheld()
	}
	file.Log, err = logProof(ctx, log, &e, cover)
	if err != nil {
		return record.Evidence{}, err
	}
	return verified(ctx, log, record.Evidence{File: jsonLine(file), Warnings: append(warnings, cover.Warnings...)})
}

func jsonLine(v any) []byte { return append(format.Encode(v), '\n') }

// included returns a stored event, with the hashes that put it under a checkpoint.
func included(ctx context.Context, log ledger.Log, seq uint64, cover *ledger.Checkpoint) (*format.Included, error) {
	row, err := log.Event(ctx, seq)
	if err != nil {
		return nil, err
	}
	path, err := log.Tree(ctx).Inclusion(seq-1, cover.Size)
	if err != nil {
		return nil, err
	}
	return &format.Included{Event: row.AppendLine(nil), Proof: path}, nil
}

// checkedEvent returns an event whose meta is as it was hashed, or erased.
func checkedEvent(ctx context.Context, log ledger.Log, seq uint64) (format.Event, error) {
	row, err := log.Event(ctx, seq)
	if err != nil {
		return format.Event{}, err
	}
	erasures := ledger.Erasures{Log: log}
	return row.Event, erasures.CheckMeta(ctx, &row.Event)
}

// logProof puts an event under its cover, and under the first anchor of each type.
func logProof(ctx context.Context, log ledger.Log, e *format.Event, cover *ledger.Checkpoint) (format.LogProof, error) {
	tree := log.Tree(ctx)
	path, err := tree.Inclusion(e.Seq-1, cover.Size)
	if err != nil {
		return format.LogProof{}, err
	}
	proof := format.LogProof{Included: format.Included{Event: e.AppendLine(nil), Proof: path}, Checkpoint: cover.Note}
	anchors, err := anchoring.Over(ctx, log, e.Seq, format.AnchorTypes...)
	if err != nil {
		return format.LogProof{}, err
	}
	for _, a := range anchors {
		path, err := tree.Inclusion(e.Seq-1, a.Size)
		if err != nil {
			return format.LogProof{}, err
		}
		proof.Anchors = append(proof.Anchors, format.ProvenAnchor{Anchor: a.Meta, Proof: path})
	}
	return proof, nil
}

// verified passes evidence through the verifier before anyone is given it.
func verified(ctx context.Context, log ledger.Log, ev record.Evidence) (record.Evidence, error) {
	trust, err := log.Pinned(ctx)
	if err != nil {
		return record.Evidence{}, err
	}
	report, err := verify.Reader(ctx, bytes.NewReader(ev.File), verify.Options{Trust: format.Encode(trust)})
	if err != nil {
		return record.Evidence{}, err
	}
	retired, err := log.Retirement(ctx)
	if err != nil {
		return record.Evidence{}, err
	}
	warn := func(why string) {
		ev.Warnings = append(ev.Warnings, why+" Under that trust file, the auditor also needs a later checkpoint "+
			"(`deedlog checkpoint --witnessed`), and a proof that joins the two.")
	}
	for _, f := range report.Findings {
		switch {
		case f.Reason == sequence.KeyRevoked:
			warn("That checkpoint is signed by a key that the trust file now revokes.")
		case f.Reason != sequence.RequirementUnmet:
			return record.Evidence{}, ledger.Damage("no evidence is made", sequence.Finding(f))
		case retired == nil: // a retired tenant's cover has its own warning
			warn("That checkpoint lacks the signature of a key or a witness that the trust file now requires.")
		}
	}
	return ev, nil
}

// ProveConsistency returns a proof that a tenant's log at size from is the start of its log at
// size to. It refuses if one of checkpoints, which are optional, is not of this log.
func ProveConsistency(ctx context.Context, t *ledger.Tenant, from, to uint64, checkpoints ...[]byte) (record.Evidence, error) {
	log := t.Log()
	if _, err := log.LastSeq(ctx); err != nil {
		return record.Evidence{}, err
	}
	for i, file := range checkpoints {
		if _, err := ownCheckpoint(ctx, log, i, file); err != nil {
			return record.Evidence{}, err
		}
	}
	signed, err := log.SignedTree(ctx, to)
	if err != nil {
		return record.Evidence{}, err
	}
	if err := checkSizes(log, from, to, signed.Size()); err != nil {
		return record.Evidence{}, err
	}
	// Both steps are checked back from the mark, so no stored node is trusted.
	later, _, err := log.Prefix(ctx, to, log.CheckpointOf(signed))
	if err != nil {
		return record.Evidence{}, err
	}
	_, hashes, err := log.Prefix(ctx, from, log.CheckpointOf(later))
	if err != nil {
		return record.Evidence{}, err
	}
	return record.Evidence{File: jsonLine(format.Proof{From: from, To: to, Hashes: hashes})}, nil
}

func checkSizes(log ledger.Log, from, to, signed uint64) error {
	switch {
	case from == to:
		err := errkind.Invalid.Errorf("both ends are of %d events, and need no proof: the auditor gives the checkpoint alone", to)
		return remedy.GiveCheckpointAlone.For(err)
	case from < 1 || from > to:
		return errkind.Invalid.Errorf("a proof leads from a size of 1 or more to a larger one, and not from %d to %d", from, to)
	case to > signed:
		err := errkind.Invalid.Errorf("the newest checkpoint of tenant %s is of %d events, so there is none of %d", log.Tenant, signed, to)
		return remedy.SignCheckpoint.For(err)
	}
	return nil
}
