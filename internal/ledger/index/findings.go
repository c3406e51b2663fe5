package index

import (
	"context"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/account/pile"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/record"
)

var findingsTerm = term("findings", "")

// findingBlocks returns one block with all that is found in a session, or none. Findings are few, so a question reads all.
func findingBlocks(session string, firstSeq uint64, found *finding.Found) []store.Block {
	if found == nil {
		return nil
	}
	text := encode(found)
	return []store.Block{{
		BlockPlace: store.BlockPlace{Seq: firstSeq, ID: hashOf(text)},
		Session:    session,
		Masks:      map[int64]int64{findingsTerm: 1},
		Body:       s2.Encode(nil, text),
	}}
}

// Findings returns what the built-in rules find, in order of time.
func (x *Index) Findings(ctx context.Context, f record.FindingFilter) ([]record.Finding, error) {
	reviews, err := x.Reviews(ctx)
	if err != nil {
		return nil, err
	}
	list, err := finding.NewList(f, reviews)
	if err != nil {
		return nil, err
	}
	err = x.read(ctx,
		func() error { return x.addStoredFindings(ctx, list) },
		func(steps *pile.Pile) error { return steps.AddFindings(ctx, list) })
	if err != nil {
		return nil, err
	}
	return list.Finish(), nil
}

// Reviews returns the latest review of each finding, by the finding's id.
func (x *Index) Reviews(ctx context.Context) (map[string]record.Review, error) {
	return x.tenant.Reviews(ctx)
}

func (x *Index) addStoredFindings(ctx context.Context, list *finding.List) error {
	for block, err := range x.blocks(ctx, []int64{findingsTerm}, time.Time{}, time.Time{}) {
		if err != nil {
			return err
		}
		lines, err := linesOf(block)
		if err != nil {
			return err
		}
		var found finding.Found
		if err := decode(lines[0], &found); err != nil {
			return err
		}
		list.Add(found)
	}
	return nil
}
