package recovery

import (
	"context"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/anchoring"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// retire ends a tenant with the first event of its successor.
func (r *recovery) retire(ctx context.Context, t *tenantState, successor string) error {
	// A tenant that is retired by choice, in a ledger that records, keeps all its evidence.
	if t.State == stateWhole && r.ledger.MaySign(ctx) == nil {
		if err := coverAll(ctx, t.log); err != nil {
			return err
		}
	}
	return r.ledger.Store.Succeed(ctx, t.Tenant, successor, func() (format.Succession, error) { return r.describe(ctx, t) })
}

// coverAll appends no heartbeat first: should this be a snapshot after all, that would be a second history.
func coverAll(ctx context.Context, log ledger.Log) error {
	last, err := log.Ledger.Store.LastActivity(ctx, log.Tenant)
	if err != nil || last == nil {
		return err
	}
	_, err = anchoring.Cover(ctx, log, last.Seq, nil)
	return err
}

// describe says how far a tenant had come, and what is left of it.
func (r *recovery) describe(ctx context.Context, t *tenantState) (format.Succession, error) {
	s := format.Succession{
		Size:    t.largest.Size,
		Root:    t.largest.Root,
		Unsure:  r.unsure || t.State == stateUnsure || t.unmet.Endless,
		Damaged: t.State == stateDamaged,
		Forked:  t.forked,
	}
	cover, err := r.lastCover(ctx, t)
	if err != nil {
		return s, err
	}
	if cover != nil {
		s.Checkpoint = cover.Text
		s.KeptSeq = cover.Size
	}
	if cover != nil && cover.Size > s.Size {
		s.Size = cover.Size
		s.Root = cover.Root
	}
	kept, err := lastKept(ctx, t.log, s.KeptSeq)
	if err != nil {
		return s, err
	}
	if kept != nil {
		s.KeptSeq = kept.Seq
		s.KeptHash = kept.Hash
	}
	s.LastSeq = max(t.Reached, s.KeptSeq)
	return s, nil
}

// lastKept returns the event that the successor names as the tenant's last, or nil. A checkpoint's
// own event is in no export, so a later replay could not bring it back, and it counts only if it is covered.
func lastKept(ctx context.Context, log ledger.Log, covered uint64) (*store.Row, error) {
	last, err := log.Ledger.Store.LastActivity(ctx, log.Tenant)
	if err != nil || last == nil || last.Seq >= covered {
		return last, err
	}
	return log.Event(ctx, covered)
}

// lastCover is bestCover. For a damaged tenant it signs one of all that precedes the damage, if that is more.
func (r *recovery) lastCover(ctx context.Context, t *tenantState) (*format.Note, error) {
	best := r.bestCover(ctx, t.log)
	if t.State != stateDamaged || t.forked {
		return best, nil
	}
	var covered uint64
	if best != nil {
		covered = best.Size
	}
	if covered >= t.mark.Tree.Size() {
		return best, nil
	}
	text, err := t.log.SignAgain(ctx, t.log.CheckpointOf(t.mark.Tree), nil)
	if err != nil {
		return nil, err
	}
	return format.ParseNote(text)
}

// bestCover returns the largest known checkpoint of what the database has, or nil. Of two
// with one size it prefers one that meets the trust file's requirements.
func (r *recovery) bestCover(ctx context.Context, log ledger.Log) (best *format.Note) {
	for _, note := range slices.Concat(r.notes[log.Tenant], r.recordedNotes(ctx, log)) {
		isLarger := best == nil || note.Size > best.Size
		isBetterSigned := best != nil && note.Size == best.Size && log.Meets(note, &r.public.Trust)
		fitsInMeta := len(note.Text) < format.MaxMeta/2
		if (isLarger || isBetterSigned) && fitsInMeta && extends(ctx, log, claimOf(note)) {
			best = note
		}
	}
	return best
}

// recordedNotes returns a log's newest checkpoint, and its newest cosigned one. Damage only leaves fewer.
func (r *recovery) recordedNotes(ctx context.Context, log ledger.Log) (notes []*format.Note) {
	signed, _ := r.ledger.Store.NewestCheckpoint(ctx, log.Tenant)
	cosigned, _ := r.ledger.Store.NewestAnchor(ctx, log.Tenant, format.AnchorWitness)
	for _, row := range []*store.Row{signed, cosigned} {
		if row == nil || !ledger.IsOwn(r.public, row) {
			continue
		}
		if _, note, err := format.ParseCheckpointMeta(row.Meta); err == nil {
			notes = append(notes, note)
		}
	}
	return notes
}
