package index

import (
	"context"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/account/pile"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/record"
)

// Of all the sessions in which someone was at work on a host, only the latest matters. So a presence is filed by a
// hash of who and what it is, in place of a time, and with its time in place of a seq. A reader takes one of each.

func presenceBlock(k kind, p account.Presence, text []byte) []store.Block {
	at := account.Position{Micros: hashOf(encode(p.PresenceKey)), Seq: uint64(max(p.At.UnixMicro(), 0))}
	return blocksOf(p.Session, []line{{at: at, text: text, terms: []int64{k.every()}}}, 1, backward)
}

func latestOfEach[T any](ctx context.Context, x *Index, k kind) ([]T, error) {
	return firstOfEach[T](ctx, x, backward.mirror(k.every()), 0)
}

// presenceBlocks returns the blocks of each session.
func presenceBlocks(presences []account.Presence) map[string][]store.Block {
	blocks := map[string][]store.Block{}
	for _, p := range presences {
		blocks[p.Session] = append(blocks[p.Session], presenceBlock(presenceLines, p, encodeSparse(p))...)
	}
	return blocks
}

// hookBlocks files what the rule silent-host looks at.
func hookBlocks(hooks []finding.LastHook) (blocks []store.Block) {
	for _, hook := range hooks {
		blocks = append(blocks, presenceBlock(hookLines, hook.Presence, encodeSparse(hook))...)
	}
	return blocks
}

// lastEventAt is zero for a tenant with no event.
func (x *Index) lastEventAt(ctx context.Context) (time.Time, error) {
	size, err := x.tenant.Size(ctx)
	if err != nil || size == 0 {
		return time.Time{}, err
	}
	row, err := x.store.Event(ctx, x.name, size)
	if err != nil {
		return time.Time{}, err
	}
	return format.ParseTimestamp(row.OccurredAt)
}

// Coverage returns a line for each person and host.
func (x *Index) Coverage(ctx context.Context, s record.Selection) (lines []record.Coverage, err error) {
	asOf, err := x.lastEventAt(ctx)
	if err != nil {
		return nil, err
	}
	fromTables := func(store.AccountState) error {
		presences, err := latestOfEach[account.Presence](ctx, x, presenceLines)
		if err != nil {
			return err
		}
		coverage := account.NewCoverage(s)
		coverage.AddPresences(presences)
		on := everyRole
		if s.Own && s.Person != "" {
			on = ofOnePerson
		}
		err = x.summarize(ctx, record.SummaryOptions{Selection: s}, on, coverage)
		lines = coverage.Lines(asOf)
		return err
	}
	err = x.read(ctx, fromTables, func(steps *pile.Pile) (err error) {
		lines, err = steps.Coverage(ctx, s, asOf)
		return err
	})
	if err != nil {
		return nil, err
	}
	return lines, nil
}
