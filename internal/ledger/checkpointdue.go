package ledger

import (
	"context"
	"time"
)

// A checkpoint is due once this many events wait for one, or one has waited this long.
const (
	dueEvents = 50
	dueAge    = time.Minute
)

// An agent waits for a checkpoint that is due, so its work and its time are bounded. A
// backlog, as from an import, is covered a part at a time.
const (
	dueLimit    = 500
	duePatience = time.Second
)

// checkpointIfDue signs a checkpoint for a recorder that has no server to do so.
func (l *Ledger) checkpointIfDue(ctx context.Context, tenant string) error {
	mark, err := l.keys.Mark(tenant)
	if err != nil {
		return err
	}
	head, err := l.keys.Head(tenant)
	if err != nil {
		return err
	}
	covered := mark.Tree.Size()
	if head.Seq < covered+dueEvents {
		waiting, err := l.store.FirstNews(ctx, tenant, covered)
		if err != nil || waiting == nil || l.now().Sub(storedTime(waiting.OccurredAt)) < dueAge {
			return err
		}
	}
	// Another host signs, and this one could not catch up with it in time.
	if signed, err := l.newestCheckpointSize(ctx, tenant); err != nil || signed > covered+dueLimit {
		return err
	}
	// Other agents do not queue behind the one that is signing.
	unlock, err := lockWithin(ctx, time.Microsecond, l.keys.LockMark, tenant)
	if err != nil {
		return err
	}
	unlock()
	ctx, cancel := context.WithTimeout(ctx, duePatience)
	defer cancel()
	serves := func(c *checkpoint) bool { return c.Size > covered }
	_, err = l.cover(ctx, tenant, covered+dueLimit, CheckpointOptions{}, serves)
	return err
}
