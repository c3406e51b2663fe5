package index

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// A search asks for the blocks that reach into a time, and in which some line has all the terms of one of the lists.
type search struct {
	anyOf     [][]int64
	direction direction
	// first and last are microseconds, and are both included.
	first, last int64
	// turn is that of the index when a search backwards began.
	turn int64
}

// newSearch takes times of which either may be zero.
func newSearch(anyOf [][]int64, since, until time.Time) search {
	s := search{anyOf: anyOf, first: math.MinInt64, last: math.MaxInt64}
	if !since.IsZero() {
		s.first = since.UnixMicro()
	}
	if !until.IsZero() {
		s.last = until.UnixMicro()
	}
	return s
}

// from returns the search from a position on.
func (s search) from(p account.Position) search {
	s.first = max(s.first, p.Micros)
	return s
}

// backFrom returns the search from a position backwards, in an index that has this state.
func (s search) backFrom(p account.Position, state store.AccountState) search {
	s.turn = state.Turn
	s.direction = backward
	s.last = min(s.last, p.Micros)
	return s
}

// blocks yields the blocks in the order of their starts. A block that several lists find comes once for each.
func (x *Index) blocks(ctx context.Context, s search) iter.Seq2[store.FoundBlock, error] {
	type stream struct {
		head store.FoundBlock
		next func() (store.FoundBlock, error, bool)
	}
	return listing(func(emit func(store.FoundBlock) error) error {
		var streams []stream
		advance := func(s stream) error {
			head, err, exists := s.next()
			if exists && err == nil {
				streams = append(streams, stream{head, s.next})
			}
			return err
		}
		for _, terms := range s.anyOf {
			next, stop := iter.Pull2(x.blocksWith(ctx, s, terms))
			defer stop()
			if err := advance(stream{next: next}); err != nil {
				return err
			}
		}
		for len(streams) > 0 {
			slices.SortFunc(streams, func(a, b stream) int {
				return cmp.Or(cmp.Compare(a.head.StartAt, b.head.StartAt), cmp.Compare(a.head.Seq, b.head.Seq))
			})
			first := streams[0]
			streams = streams[1:]
			if err := emit(first.head); err != nil {
				return err
			}
			if err := advance(first); err != nil {
				return err
			}
		}
		return nil
	})
}

const shortestPage, longestPage = 16, 256

// blocksWith walks along one of the terms, a page at a time. After a page in which few blocks have the other terms
// too it walks along the next, so that it costs about what the rarest term has, whichever that is.
func (x *Index) blocksWith(ctx context.Context, s search, terms []int64) iter.Seq2[store.FoundBlock, error] {
	q := store.BlockQuery{Since: s.first, Until: s.last, Limit: shortestPage}
	if s.direction == backward {
		q.Since, q.Until = ^s.last, ^s.first
	}
	q.After.StartAt = hourOf(q.Since)
	for _, term := range terms {
		q.Terms = append(q.Terms, s.direction.mirror(term))
	}
	return listing(func(emit func(store.FoundBlock) error) error {
		page, err := x.store.Blocks(ctx, x.name, q)
		for changes := 0; err == nil; {
			found := slices.DeleteFunc(slices.Clone(page), lacksTerms)
			if err := emitEach(found, emit); err != nil || len(page) < q.Limit {
				return err
			}
			q.After = page[len(page)-1].BlockPlace
			isPoor := len(found) < len(page)/2
			if isPoor {
				q.Terms = slices.Concat(q.Terms[1:], q.Terms[:1])
				changes++
			}
			if !isPoor || changes >= len(terms) {
				q.Limit = min(2*q.Limit, longestPage)
			}
			page, err = x.store.Blocks(ctx, x.name, q)
			if err == nil && s.direction == backward {
				err = x.emitMoved(ctx, q, &s.turn, emit)
			}
		}
		return err
	})
}

func lacksTerms(block store.FoundBlock) bool { return block.Mask == 0 }

// emitMoved follows the reading of a page backwards. A block that has grown since the page before now starts where
// the search has already been, so if the index has changed, this emits the blocks that reach from there into the page.
func (x *Index) emitMoved(ctx context.Context, q store.BlockQuery, turn *int64, emit func(store.FoundBlock) error) error {
	state, err := x.store.AccountState(ctx, x.name)
	if err != nil || state.Turn == *turn {
		return err
	}
	*turn = state.Turn
	edge := q.After.StartAt
	moved, err := x.store.Blocks(ctx, x.name, store.BlockQuery{
		Terms: q.Terms,
		After: store.BlockPlace{StartAt: hourOf(edge)},
		Since: edge,
		Until: edge,
		Limit: math.MaxInt32,
	})
	if err != nil {
		return err
	}
	return emitEach(slices.DeleteFunc(moved, lacksTerms), emit)
}
