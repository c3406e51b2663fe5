package index

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// A block has a line of JSON for each of a few deeds, all of one session and one hour. So a search from
// some time on need look back only to the start of that hour.

const (
	callsPerBlock = 60 // each has a bit in a mask
	marksPerBlock = 256
	hourMicros    = int64(time.Hour / time.Microsecond)
)

func hourOf(micros int64) int64 { return micros - (micros%hourMicros+hourMicros)%hourMicros }

// cut yields the ranges of deeds that make a block each.
func cut(deeds []*account.Deed, most int) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for start, end := 0, 0; start < len(deeds); start = end {
			hour := hourOf(deeds[start].Position().Micros)
			for end < len(deeds) && end-start < most && hourOf(deeds[end].Position().Micros) == hour {
				end++
			}
			if !yield(start, end) {
				return
			}
		}
	}
}

func newBlock(deeds []*account.Deed, lines [][]byte, masks map[int64]int64) store.Block {
	first := deeds[0].Position()
	text := bytes.Join(lines, []byte("\n"))
	id := hashOf(binary.BigEndian.AppendUint64(slices.Clip(text), first.Seq))
	return store.Block{
		BlockPlace: store.BlockPlace{StartAt: first.Micros, Seq: first.Seq, ID: id},
		Session:    deeds[0].Session,
		EndAt:      deeds[len(deeds)-1].Position().Micros,
		Masks:      masks,
		Body:       s2.Encode(nil, text),
	}
}

func linesOf(block store.FoundBlock) ([][]byte, error) {
	text, err := s2.Decode(nil, block.Body)
	if err != nil {
		return nil, errDamaged
	}
	return bytes.Split(text, []byte("\n")), nil
}

func callBlocks(deeds []*account.Deed) (blocks []store.Block) {
	calls := slices.DeleteFunc(slices.Clone(deeds), func(d *account.Deed) bool { return d.Call == nil })
	for start, end := range cut(calls, callsPerBlock) {
		var lines [][]byte
		masks := map[int64]int64{}
		for i, d := range calls[start:end] {
			lines = append(lines, encode(d.Call))
			for _, term := range termsOf(d.Call) {
				masks[term] |= 1 << i
			}
		}
		blocks = append(blocks, newBlock(calls[start:end], lines, masks))
	}
	return blocks
}

func markBlocks(deeds []*account.Deed, marks []account.Mark) (blocks []store.Block) {
	const everyMark = -1
	for start, end := range cut(deeds, marksPerBlock) {
		var lines [][]byte
		masks := map[int64]int64{marksTerm(""): everyMark}
		for _, m := range marks[start:end] {
			lines = append(lines, encodeSparse(m))
			masks[marksTerm(m.Session)] = everyMark
			for _, part := range m.Parts {
				masks[marksTerm(part)] = everyMark
			}
		}
		blocks = append(blocks, newBlock(deeds[start:end], lines, masks))
	}
	return blocks
}

// blocks yields, in order, the blocks that have all of the terms and reach into a time. Either end may be zero.
func (x *Index) blocks(ctx context.Context, terms []int64, since, until time.Time) iter.Seq2[store.FoundBlock, error] {
	q := store.BlockQuery{Terms: terms, Since: math.MinInt64, Until: math.MaxInt64, Limit: 16}
	q.After.StartAt = math.MinInt64
	if !since.IsZero() {
		q.Since = since.UnixMicro()
		q.After.StartAt = hourOf(q.Since)
	}
	if !until.IsZero() {
		q.Until = until.UnixMicro()
	}
	return listing(func(emit func(store.FoundBlock) error) error {
		for {
			page, err := x.store.Blocks(ctx, x.name, q)
			if err != nil {
				return err
			}
			for _, block := range page {
				if err := emit(block); err != nil {
					return err
				}
			}
			if len(page) < q.Limit {
				return nil
			}
			const longestPage = 256
			q.After = page[len(page)-1].BlockPlace
			q.Limit = min(2*q.Limit, longestPage)
		}
	})
}

// blocksOfAny is blocks for several lists of terms. A block that several find comes once for each.
func (x *Index) blocksOfAny(ctx context.Context, searches [][]int64, since, until time.Time) iter.Seq2[store.FoundBlock, error] {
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
		for _, terms := range searches {
			next, stop := iter.Pull2(x.blocks(ctx, terms, since, until))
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
