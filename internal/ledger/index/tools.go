package index

import (
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/record"
)

// Whether an MCP server has changed a tool shows only across sessions. But nearly every session gets a list of tools
// that others got before. So a list is filed by a hash of what it says, in place of a time, and a reader takes just one
// of each: the first for findings, and the latest so far for a story.

// definitionBlocks files the lists that the rule tool-changed compares.
func definitionBlocks(session string, lists []finding.ToolList) (blocks []store.Block) {
	for _, list := range lists {
		says := hashOf(encode([]any{list.Who.Person, list.Server, list.Tools}))
		l := line{at: account.Position{Micros: says, Seq: list.Seq}, text: encodeSparse(list), terms: []int64{toolLines.every()}}
		blocks = append(blocks, blocksOf(session, []line{l}, 1, forward)...)
	}
	return blocks
}

// toolListBlocks files the seqs of the lists that a story compares.
func toolListBlocks(session string, steps []*account.Step) (blocks []store.Block) {
	for _, s := range steps {
		if timeline.IsToolList(s) {
			at := account.Position{Micros: hashOf(encode(s.Tools)), Seq: s.Seq}
			l := line{at: at, text: encode(s.Seq), terms: []int64{toolLines.term("server", s.Server)}}
			blocks = append(blocks, blocksOf(session, []line{l}, 1, backward)...)
		}
	}
	return blocks
}

// listHistory gives a story, for each of its lists, the latest earlier one of each sort that the server has listed.
func (x *Index) listHistory(ctx context.Context) timeline.ListHistory {
	return func(steps []*account.Step) iter.Seq2[record.Entry, error] {
		return listing(func(emit func(record.Entry) error) error {
			seqs, err := x.listsUpTo(ctx, steps)
			if err != nil {
				return err
			}
			return emitEach(seqs, func(seq uint64) error {
				row, err := x.store.Event(ctx, x.name, seq)
				if err != nil {
					return err
				}
				return emit(record.EntryOf(&row.Event))
			})
		})
	}
}

func (x *Index) listsUpTo(ctx context.Context, steps []*account.Step) ([]uint64, error) {
	isWanted := map[uint64]bool{}
	for _, s := range steps {
		if !timeline.IsToolList(s) {
			continue
		}
		term := backward.mirror(toolLines.term("server", s.Server))
		earlier, err := firstOfEach[uint64](ctx, x, term, backward.place(account.Position{Seq: s.Seq - 1}).Seq)
		if err != nil {
			return nil, err
		}
		for _, seq := range append(earlier, s.Seq) {
			isWanted[seq] = true
		}
	}
	return slices.Sorted(maps.Keys(isWanted)), nil
}

// firstOfEach decodes, for each hash under a term, the first line from a seq on.
func firstOfEach[T any](ctx context.Context, x *Index, term int64, fromSeq uint64) ([]T, error) {
	bodies, err := x.store.FirstAtEachStart(ctx, x.name, term, fromSeq)
	if err != nil {
		return nil, err
	}
	items := make([]T, len(bodies))
	for i, body := range bodies {
		lines, err := linesIn(body)
		if err != nil {
			return nil, err
		}
		if err := decode(lines[0], &items[i]); err != nil {
			return nil, err
		}
	}
	return items, nil
}
