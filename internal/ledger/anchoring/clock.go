package anchoring

import (
	"context"
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/sys/remedy"
)

const maxSkew = format.MaxSkew - 2*time.Second // the verifier rounds both times

func utc(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// checkClock refuses a service's time that this host's clock contradicts.
func (j *job) checkClock(theirs time.Time) error {
	ours := j.now()
	if ours.Sub(theirs).Abs() > maxSkew {
		return fmt.Errorf("its time is %s and this host's is %s, over five minutes apart; check this host's clock", utc(theirs), utc(ours))
	}
	return nil
}

// checkDates refuses a time that the events' dates contradict. Once an anchor of that
// time was recorded, no evidence that holds it could prove time.
func (j *job) checkDates(ctx context.Context, now time.Time) error {
	head, err := j.log.Head(ctx)
	if err != nil {
		return err
	}
	dated := ledger.StoredTime(head.OccurredAt)
	if dated.Sub(now) > maxSkew {
		err := fmt.Errorf("event %d is dated %s, by a clock that was ahead, or this one is behind at %s", head.Seq, utc(dated), utc(now))
		return remedy.AskDoctor.For(err)
	}
	return nil
}
