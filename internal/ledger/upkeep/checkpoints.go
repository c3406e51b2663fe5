package upkeep

import (
	"context"
	"time"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/sys/wait"
	"github.com/deedlog/deedlog/record"
)

func checkpointJob(opts record.CheckpointOptions) job {
	return job{name: "checkpoint", work: func(ctx context.Context, t *ledger.Tenant) error {
		_, err := t.Log().Checkpoint(ctx, opts)
		return err
	}}
}

// keepSigned tells the witnesses' job of each round of checkpoints. A slow witness holds up none.
func (k *keeper) keepSigned(ctx context.Context) {
	// A little under the interval, or a server would find its own last one still fresh.
	sign := checkpointJob(record.CheckpointOptions{MaxAge: k.CheckpointInterval * 9 / 10})
	repeat(ctx, k.CheckpointInterval, func() {
		k.round(ctx, sign)
		select {
		case k.signed <- struct{}{}:
		default:
		}
	})
}

// SignEvery signs a checkpoint for each tenant with new events after every interval, until ctx ends.
func SignEvery(ctx context.Context, l *ledger.Ledger, interval time.Duration, failed func(error)) {
	if wait.For(ctx, interval) {
		scheduler{l, failures(failed)}.every(ctx, interval, checkpointJob(record.CheckpointOptions{}))
	}
}

// failures is a Watcher of failures alone.
type failures func(error)

func (f failures) JobBegan(string)                  {}
func (f failures) JobFailed(_, _ string, err error) { f(err) }
func (f failures) JobSucceeded(string)              {}
