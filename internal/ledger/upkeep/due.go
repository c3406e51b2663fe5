package upkeep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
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

// CheckpointIfDue signs a checkpoint for a recorder that has no server to do so.
func CheckpointIfDue(ctx context.Context, t *ledger.Tenant) error {
	log := t.Log()
	mark, err := log.Ledger.Keyring.Mark(log.Tenant)
	if err != nil {
		return err
	}
	covered := mark.Tree.Size()
	due, err := isDue(ctx, log, covered)
	if err != nil || !due {
		return err
	}
	signed, err := log.NewestCheckpointSize(ctx)
	if err != nil {
		return err
	}
	if signed > covered+dueLimit { // another host signs, and this one could not catch up with it in time
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, duePatience)
	defer cancel()
	_, err = log.Cover(ctx, ledger.Cover{
		Serves:  func(c *ledger.Checkpoint) bool { return c.Size > covered },
		Limit:   covered + dueLimit,
		NoQueue: true, // other agents do not wait behind the one that is signing
	})
	return err
}

func isDue(ctx context.Context, log ledger.Log, covered uint64) (bool, error) {
	head, err := log.Ledger.Keyring.Head(log.Tenant)
	if err != nil {
		return false, err
	}
	if head.Seq >= covered+dueEvents {
		return true, nil
	}
	waiting, err := log.Ledger.Store.FirstActivity(ctx, log.Tenant, covered)
	if err != nil || waiting == nil {
		return false, err
	}
	return log.Ledger.Now().Sub(ledger.StoredTime(waiting.OccurredAt)) >= dueAge, nil
}

// CheckpointAtEnd signs a checkpoint once a session's end is recorded. Whoever ended it is
// waiting, so a KMS gets little time.
func CheckpointAtEnd(ctx context.Context, t *ledger.Tenant) error {
	_, err := t.Log().Checkpoint(ctx, record.CheckpointOptions{KeyTimeout: 5 * time.Second})
	if err == nil {
		return nil
	}
	if errors.Is(err, context.DeadlineExceeded) { // which would read as if nothing were recorded
		err = errors.New("there was no time left")
	}
	unsigned := errors.New("the session's end is recorded and sealed, but it has no checkpoint until the next one is signed")
	return fmt.Errorf("%w: %w", remedy.SignCheckpointNow.For(unsigned), err)
}
