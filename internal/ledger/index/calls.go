package index

import (
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/pile"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/record"
)

// Calls yields the selected calls in order of time. It ends at the first error.
func (x *Index) Calls(ctx context.Context, f record.CallFilter) iter.Seq2[record.Call, error] {
	return x.CallsFrom(ctx, f, account.Start)
}

// CallsFrom is [Index.Calls] from a position on.
func (x *Index) CallsFrom(ctx context.Context, f record.CallFilter, from account.Position) iter.Seq2[record.Call, error] {
	return listing(func(emit func(record.Call) error) error {
		selects, err := account.CallTest(f)
		if err != nil {
			return err
		}
		fromTables := func() error {
			m := &merger{selects: selects, next: from, emit: emit}
			return x.mergeBlocks(ctx, f, m)
		}
		return x.read(ctx, fromTables, func(steps *pile.Pile) error {
			for c, err := range steps.Calls(ctx, f, from) {
				if err != nil {
					return err
				}
				if err := emit(c); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func (x *Index) mergeBlocks(ctx context.Context, f record.CallFilter, m *merger) error {
	since := f.Since
	if m.next != account.Start && time.UnixMicro(m.next.Micros).After(since) {
		since = time.UnixMicro(m.next.Micros)
	}
	for block, err := range x.blocksOfAny(ctx, searchesFor(f), since, f.Until) {
		if err != nil {
			return err
		}
		// No block that follows has a call before this one's start.
		if err := m.emitBefore(account.Position{Micros: block.StartAt, Seq: block.Seq}); err != nil {
			return err
		}
		if err := m.open(block); err != nil {
			return err
		}
	}
	return m.emitBefore(account.Position{Micros: math.MaxInt64})
}

// A merger puts the calls of blocks that overlap in order. It decodes a call only once the one before it is out.
type merger struct {
	selects func(*record.Call) bool
	emit    func(record.Call) error
	next    account.Position // the least that may still be emitted
	cursors []*cursor        // by their calls, the latest first
}

// A cursor is a block's next selected call, and its further lines.
type cursor struct {
	call  record.Call
	lines [][]byte
}

func (m *merger) open(block store.FoundBlock) error {
	lines, err := linesOf(block)
	if err != nil {
		return err
	}
	c := new(cursor)
	for i, line := range lines {
		if block.Mask&(1<<i) != 0 {
			c.lines = append(c.lines, line)
		}
	}
	return m.advance(c)
}

// advance moves a cursor to its next selected call, and files it by that.
func (m *merger) advance(c *cursor) error {
	for len(c.lines) > 0 {
		c.call = record.Call{}
		if decode(c.lines[0], &c.call) != nil || len(c.call.Seqs) == 0 {
			return errDamaged
		}
		c.lines = c.lines[1:]
		if m.selects(&c.call) {
			at, _ := slices.BinarySearchFunc(m.cursors, c, func(a, b *cursor) int {
				return account.PositionOf(&b.call).Compare(account.PositionOf(&a.call))
			})
			m.cursors = slices.Insert(m.cursors, at, c)
			return nil
		}
	}
	return nil
}

func (m *merger) emitBefore(limit account.Position) error {
	for len(m.cursors) > 0 {
		c := m.cursors[len(m.cursors)-1]
		at := account.PositionOf(&c.call)
		if at.Compare(limit) >= 0 {
			return nil
		}
		m.cursors = m.cursors[:len(m.cursors)-1]
		// While a session is being rebuilt, an old block and a new one can have the same call.
		if at.Compare(m.next) >= 0 {
			m.next = account.Position{Micros: at.Micros, Seq: at.Seq + 1}
			if err := m.emit(c.call); err != nil {
				return err
			}
		}
		if err := m.advance(c); err != nil {
			return err
		}
	}
	return nil
}
