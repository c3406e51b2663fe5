package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// readingPatience is how long a reader waits for the witnesses.
const readingPatience = 5 * time.Second

// readingCover is [Ledger.evidenceCover] for [ExportOptions.ForReading]. If the witnesses or a
// key off the host do not sign, it does without them, and warns.
func (l *Ledger) readingCover(ctx context.Context, tenant string, seq uint64, progress func(done, total int64)) (*checkpoint, error) {
	plain, err := l.coverUpTo(ctx, tenant, seq, progress)
	if failure, ok := errors.AsType[offHostError](err); ok && ctx.Err() == nil {
		failure.partial.warnings = []string{fmt.Sprintf("The newest events are not signed by every key yet: %v.", failure.error)}
		return failure.partial, nil
	}
	if err != nil {
		return nil, err
	}
	hurried, cancel := context.WithTimeoutCause(ctx, readingPatience, fmt.Errorf("they gave no answer in %v", readingPatience))
	defer cancel()
	witnessed, err := l.evidenceCover(hurried, tenant, seq, nil)
	if err == nil || ctx.Err() != nil {
		return witnessed, err
	}
	cause := err.Error()
	if short, ok := errors.AsType[quorumError](err); ok {
		if short.disputed { // then this may not be the ledger's history at all
			return nil, short
		}
		cause = short.oneLine()
	}
	plain.warnings = []string{"The witnesses have not cosigned the newest events: " + cause}
	return plain, nil
}
