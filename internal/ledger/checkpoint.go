package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/record"
)

// A Checkpoint is a signed note.
type Checkpoint struct {
	format.Checkpoint
	Note string
	// Seq and At are of the event that holds it, if one does.
	Seq uint64
	At  time.Time
	// Warnings are of witnesses that have just been asked for it, and did not cosign.
	Warnings []string
}

// CheckpointIn returns the checkpoint that an event holds.
func CheckpointIn(row *store.Row, note *format.Note) *Checkpoint {
	return &Checkpoint{Checkpoint: note.Checkpoint, Note: note.Text, Seq: row.Seq, At: StoredTime(row.OccurredAt)}
}

// Checkpoint returns a checkpoint of all events, which it signs unless the newest one serves.
// It asks no witness.
func (g Log) Checkpoint(ctx context.Context, opts record.CheckpointOptions) (*Checkpoint, error) {
	head, _, err := g.EvidenceHead(ctx)
	if err != nil {
		return nil, err
	}
	wanted := Cover{Progress: opts.Progress, keyTimeout: opts.KeyTimeout}
	reach := head.Seq
	if opts.MaxAge > 0 {
		wanted.patience = 10 * time.Second
		// On a schedule, a checkpoint for each anchor and an anchor for each checkpoint would never end.
		activity, err := g.Ledger.Store.LastActivity(ctx, g.Tenant)
		if err != nil {
			return nil, err
		}
		if activity != nil {
			reach = min(reach, activity.Seq)
		}
	}
	wanted.Serves = func(c *Checkpoint) bool {
		coversAll := c.Size >= reach
		onlyItselfIsNewer := c.Size+1 == head.Seq && c.Seq == head.Seq
		// The age is negative after a clock that was ahead, and then shows nothing.
		age := g.Ledger.Now().Sub(c.At)
		freshEnough := 0 <= age && age < opts.MaxAge
		return coversAll || onlyItselfIsNewer || freshEnough
	}
	return g.Cover(ctx, wanted)
}

// EvidenceHead returns the event at which evidence would end now, and the key that signs its
// manifest. For a tenant that records, that is the newest event, after a heartbeat if one is due.
func (g Log) EvidenceHead(ctx context.Context) (head store.Head, key format.PrivateKey, err error) {
	err = g.Write(ctx, func(tx *store.Tx) error {
		if tx.Head().Seq == 0 {
			return g.ErrNoEvents()
		}
		appendHeartbeatIfDue(tx, g.Ledger.Now())
		head = tx.Head()
		key = tx.Key()
		return nil
	})
	if errors.Is(err, store.ErrRetired) {
		if r, _ := g.Retirement(ctx); r != nil {
			return r.evidenceHead(ctx)
		}
	}
	return head, key, err
}

// appendHeartbeatIfDue appends an event if the newest is from an earlier day, so that a period
// in which nothing happened has an end.
func appendHeartbeatIfDue(tx *store.Tx, now time.Time) {
	today := now.UTC().Format(time.DateOnly)
	if tx.Head().OccurredAt < today {
		tx.Append(store.Draft{Subject: format.Upkeep(format.ActionHeartbeat), Meta: []byte("{}")})
	}
}

// CoverUpTo returns a checkpoint over the events up to seq.
func (g Log) CoverUpTo(ctx context.Context, seq uint64, progress func(done, total int64)) (*Checkpoint, error) {
	wanted := Cover{Serves: func(c *Checkpoint) bool { return c.Size >= seq }, Progress: progress}
	c, err := g.Cover(ctx, wanted)
	if errors.Is(err, record.ErrDamaged) {
		// The damage may lie after seq, and what precedes it can still be handed over.
		wanted.Limit = seq
		return g.Cover(ctx, wanted)
	}
	return c, err
}
