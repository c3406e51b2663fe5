package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/verify"
)

// ProveEvent returns an inclusion proof: one event, and the hashes that put it
// under a checkpoint. It reveals no other event but the erasure of this one.
func (l *Ledger) ProveEvent(ctx context.Context, tenant string, seq uint64, opts ProveOptions) (Evidence, error) {
	head, err := l.headOf(ctx, tenant)
	if err != nil {
		return Evidence{}, err
	}
	if seq < 1 || seq > head {
		return Evidence{}, errkind.NotFound.Mark(fmt.Errorf("tenant %s has events 1 to %d, and no event %d", tenant, head, seq))
	}
	e, err := l.checkedEvent(ctx, tenant, seq)
	if err != nil {
		return Evidence{}, err
	}
	reach := seq
	if opts.Checkpoint == nil && e.ErasedBy != store.ErasedElsewhere {
		reach = max(seq, e.ErasedBy)
	}
	cover, err := l.coverFor(ctx, tenant, reach, opts.Checkpoint, opts.Progress)
	if err != nil {
		return Evidence{}, err
	}
	file := format.Inclusion{Format: format.InclusionFormat}
	var warnings []string
	switch {
	case e.ErasedBy > cover.Size:
		e.ErasedBy, warnings = 0, []string{"The event's details were erased after that checkpoint, so the proof shows them as withheld."}
	case e.ErasedBy != 0:
		erasure, err := l.store.Event(ctx, tenant, e.ErasedBy)
		if err != nil {
			return Evidence{}, err
		}
		path, err := l.store.Tree(ctx, tenant).Inclusion(erasure.Seq-1, cover.Size)
		if err != nil {
			return Evidence{}, err
		}
		file.Erasure = &format.Included{Event: erasure.AppendLine(nil), Proof: path}
	case opts.WithholdMeta && format.KeepsMeta(e.Action):
		warnings = []string{fmt.Sprintf("The details of %s are never withheld.", e.Action)}
	case opts.WithholdMeta:
		e = e.Withheld()
	}
	if file.Log, err = l.logProof(ctx, &e, cover); err != nil {
		return Evidence{}, err
	}
	return l.verified(ctx, tenant, Evidence{File: append(format.Encode(file), '\n'), Warnings: append(warnings, cover.warnings...)})
}

// checkedEvent returns an event whose meta is as it was hashed, or erased.
func (l *Ledger) checkedEvent(ctx context.Context, tenant string, seq uint64) (format.Event, error) {
	row, err := l.store.Event(ctx, tenant, seq)
	if err != nil {
		return format.Event{}, err
	}
	return row.Event, (&erasureLookup{ledger: l}).checkMeta(ctx, &row.Event)
}

// headOf returns the seq of the newest event of a tenant that has one.
func (l *Ledger) headOf(ctx context.Context, tenant string) (uint64, error) {
	if err := format.CheckName("tenant", tenant); err != nil {
		return 0, err
	}
	head, err := l.store.Head(ctx, tenant)
	if err == nil && head.Seq == 0 {
		err = errNoEvents(tenant)
	}
	return head.Seq, err
}

// coverFor returns a checkpoint over an event: the auditor's, unless that is nil.
func (l *Ledger) coverFor(ctx context.Context, tenant string, seq uint64, outside []byte, progress func(done, total int64)) (*checkpoint, error) {
	if outside == nil {
		return l.evidenceCover(ctx, tenant, seq, progress)
	}
	c, err := l.ownCheckpoint(ctx, tenant, 0, outside)
	if err == nil && c.Size < seq {
		err = errkind.Invalid.Mark(fmt.Errorf("the checkpoint is of %d events, so it does not cover event %d\n"+
			"Leave it out, and join it to the result with `deedlog prove --from CHECKPOINT --to RESULT`", c.Size, seq))
	}
	return c, err
}

// ownCheckpoint parses the auditor's checkpoint at index i, and refuses one that
// is not of the tenant's log.
func (l *Ledger) ownCheckpoint(ctx context.Context, tenant string, i int, file []byte) (*checkpoint, error) {
	note, err := sequence.ParseSavedNote(i, file)
	if err != nil {
		return nil, errkind.Invalid.Mark(err)
	}
	if origin := format.Origin(l.name, tenant); note.Origin != origin {
		return nil, errkind.Invalid.Mark(fmt.Errorf("a given checkpoint is of %.140q, and this is %s; check the ledger and the tenant", note.Origin, origin))
	}
	public, err := l.keys.Read()
	if err != nil {
		return nil, err
	}
	if _, found := (sequence.Config{Tenant: tenant, Trust: &public.Trust}).CheckNote(note); found.Reason != "" {
		return nil, errkind.Invalid.Mark(fmt.Errorf("a given checkpoint is not as this ledger signed it (%s); get the file again", found.Detail))
	}
	head, err := l.store.Head(ctx, tenant)
	if err != nil {
		return nil, err
	}
	if note.Size > head.Seq {
		return nil, errLostEvents(tenant, note.Size, head.Seq)
	}
	tree, err := l.store.Tree(ctx, tenant).Frontier(note.Size)
	if err == nil && tree.Root() != note.Root {
		err = errOtherHistory(tenant, note.Size)
	}
	return &checkpoint{Checkpoint: note.Checkpoint, note: note.Text}, err
}

func (l *Ledger) logProof(ctx context.Context, e *format.Event, cover *checkpoint) (format.LogProof, error) {
	tree := l.store.Tree(ctx, e.Tenant)
	path, pathErr := tree.Inclusion(e.Seq-1, cover.Size)
	anchors, err := l.anchorsOver(ctx, e.Tenant, e.Seq, format.AnchorTypes...)
	log := format.LogProof{Included: format.Included{Event: e.AppendLine(nil), Proof: path}, Checkpoint: cover.note}
	for i := 0; i < len(anchors) && err == nil; i++ {
		path, err = tree.Inclusion(e.Seq-1, anchors[i].Size)
		log.Anchors = append(log.Anchors, format.ProvenAnchor{Anchor: anchors[i].meta, Proof: path})
	}
	return log, errors.Join(pathErr, err)
}

// verified passes evidence through the verifier before anyone is given it.
func (l *Ledger) verified(ctx context.Context, tenant string, ev Evidence) (Evidence, error) {
	trust, err := l.pinned(ctx, tenant)
	if err != nil {
		return Evidence{}, err
	}
	report, err := verify.Reader(ctx, bytes.NewReader(ev.File), verify.Options{Trust: format.Encode(trust)})
	if err != nil {
		return Evidence{}, err
	}
	retired, err := l.retirement(ctx, tenant)
	if err != nil {
		return Evidence{}, err
	}
	const remedy = "Under that trust file, the auditor also needs a later checkpoint (`deedlog checkpoint --witnessed`), and a proof that joins the two."
	for _, f := range report.Findings {
		switch {
		case f.Reason == sequence.KeyRevoked:
			ev.Warnings = append(ev.Warnings, "That checkpoint is signed by a key that the trust file now revokes. "+remedy)
		case f.Reason != sequence.RequirementUnmet:
			return Evidence{}, damage("no evidence is made", sequence.Finding(f))
		case retired == nil: // whose cover has its own warning
			ev.Warnings = append(ev.Warnings, "That checkpoint lacks the signature of a key or a witness that the trust file now requires. "+remedy)
		}
	}
	return ev, nil
}

// ProveConsistency returns a proof that a tenant's log at size from is the start
// of its log at size to. It joins two checkpoints, or evidence and a checkpoint
// from before or after it, and has O(log n) hashes. It refuses if one of
// checkpoints, which are optional, is not of this log.
func (l *Ledger) ProveConsistency(ctx context.Context, tenant string, from, to uint64, checkpoints ...[]byte) (Evidence, error) {
	if _, err := l.headOf(ctx, tenant); err != nil {
		return Evidence{}, err
	}
	for i, file := range checkpoints {
		if _, err := l.ownCheckpoint(ctx, tenant, i, file); err != nil {
			return Evidence{}, err
		}
	}
	tree, err := l.signedTree(ctx, tenant, to)
	signed := tree.Size()
	switch {
	case err != nil:
		return Evidence{}, err
	case from == to:
		return Evidence{}, errkind.Invalid.Mark(fmt.Errorf("both ends are of %d events, and need no proof: the auditor gives the checkpoint alone, with --checkpoint", to))
	case from < 1 || from > to:
		return Evidence{}, errkind.Invalid.Mark(fmt.Errorf("a proof leads from a size of 1 or more to a larger one, and not from %d to %d", from, to))
	case to > signed:
		return Evidence{}, errkind.Invalid.Mark(fmt.Errorf("the newest checkpoint of tenant %s is of %d events, so there is none of %d; `deedlog checkpoint` signs a new one", tenant, signed, to))
	}
	// Both steps are checked back from the mark, so no stored node is trusted.
	later, _, err := l.prefix(ctx, tenant, to, format.Checkpoint{Size: signed, Root: tree.Root()})
	if err != nil {
		return Evidence{}, err
	}
	_, hashes, err := l.prefix(ctx, tenant, from, format.Checkpoint{Size: to, Root: later.Root()})
	if err != nil {
		return Evidence{}, err
	}
	return Evidence{File: append(format.Encode(format.Proof{From: from, To: to, Hashes: hashes}), '\n')}, nil
}

// prefix returns the stored tree at size, and the proof that it is the start of later.
func (l *Ledger) prefix(ctx context.Context, tenant string, size uint64, later format.Checkpoint) (merkle.Frontier, []format.Hash, error) {
	tree := l.store.Tree(ctx, tenant)
	earlier, earlierErr := tree.Frontier(size)
	hashes, err := tree.Consistency(size, later.Size)
	if err = errors.Join(earlierErr, err); err == nil && merkle.SHA256.VerifyConsistency(size, later.Size, hashes, earlier.Root(), later.Root) != nil {
		err = errBadTree(tenant)
	}
	return earlier, hashes, err
}

func errLostEvents(tenant string, size, head uint64) error {
	return errkind.Conflict.Mark(fmt.Errorf("a given checkpoint is of %d events, and tenant %s has only %d: the ledger has lost events, or the checkpoint is not its own", size, tenant, head))
}

func errOtherHistory(tenant string, size uint64) error {
	return errkind.Conflict.Mark(fmt.Errorf("the given checkpoint of size %d is of another history than tenant %s has now; run `deedlog check`", size, tenant))
}

func errBadTree(tenant string) error {
	return fmt.Errorf("%w: the events of tenant %s are not those that its checkpoint covers (log-inconsistent); run `deedlog check`", ErrDamaged, tenant)
}
