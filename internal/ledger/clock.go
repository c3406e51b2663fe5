package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/format"
)

const maxSkew = format.MaxSkew - 2*time.Second // the verifier rounds both times

// checkClock refuses a service's time that this host's clock contradicts.
func (l *Ledger) checkClock(theirs time.Time) error {
	if ours := l.now(); ours.Sub(theirs).Abs() > maxSkew {
		return fmt.Errorf("its time is %s and this host's is %s, over five minutes apart; check this host's clock", theirs.UTC().Format(time.RFC3339), ours.UTC().Format(time.RFC3339))
	}
	return nil
}

// checkDates refuses a time that the events' dates contradict. Once an anchor of that
// time was recorded, no evidence that holds it could prove time.
func (l *Ledger) checkDates(ctx context.Context, tenant string, now time.Time) error {
	head, err := l.store.Head(ctx, tenant)
	if dated := storedTime(head.OccurredAt); err == nil && dated.Sub(now) > maxSkew {
		return fmt.Errorf("event %d is dated %s, by a clock that was ahead, or this one is behind at %s; `deedlog doctor` says what to do",
			head.Seq, dated.Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	return err
}
