package index

import (
	"context"
	"math"
	"slices"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// A merger puts the lines of blocks that overlap in order. It decodes a line only once the one before it is out.
type merger[T any] struct {
	// position is that of an item's line, or false if the item is damaged.
	position func(*T) (account.Position, bool)
	// breakTie, if set, orders items that have one position, as a search forward would.
	breakTie func(a, b *T) int
	selects  func(*T) bool
	emit     func(T) error

	direction direction
	cursors   []*cursor[T] // by their items, the next one last
	emitted   *cursor[T]
}

// A cursor is a block's next selected item, and its further lines.
type cursor[T any] struct {
	item  T
	place account.Position
	lines [][]byte
}

// run emits what a search finds, together with some further lines, which are in order of time.
func (m *merger[T]) run(ctx context.Context, x *Index, s search, further [][]byte) error {
	m.direction = s.direction
	if err := m.open(further); err != nil {
		return err
	}
	for block, err := range x.blocks(ctx, s) {
		if err != nil {
			return err
		}
		// No block that follows has a line before this one's start.
		if err := m.emitBefore(account.Position{Micros: block.StartAt, Seq: block.Seq}); err != nil {
			return err
		}
		lines, err := linesFound(block)
		if err != nil {
			return err
		}
		if err := m.open(lines); err != nil {
			return err
		}
	}
	return m.emitBefore(account.Position{Micros: math.MaxInt64})
}

func linesFound(block store.FoundBlock) (found [][]byte, err error) {
	lines, err := linesIn(block.Body)
	for i, line := range lines {
		if block.Mask&(1<<i) != 0 {
			found = append(found, line)
		}
	}
	return found, err
}

func (m *merger[T]) open(lines [][]byte) error {
	if m.direction == backward {
		slices.Reverse(lines)
	}
	return m.file(lines)
}

// file makes a cursor of the first selected line, and files it by that.
func (m *merger[T]) file(lines [][]byte) error {
	for i, line := range lines {
		c := &cursor[T]{lines: lines[i+1:]}
		if err := decode(line, &c.item); err != nil {
			return err
		}
		position, isWhole := m.position(&c.item)
		if !isWhole {
			return errDamaged
		}
		if m.selects(&c.item) {
			c.place = m.direction.place(position)
			at, _ := slices.BinarySearchFunc(m.cursors, c, func(a, b *cursor[T]) int { return m.compare(b, a) })
			m.cursors = slices.Insert(m.cursors, at, c)
			return nil
		}
	}
	return nil
}

func (m *merger[T]) compare(a, b *cursor[T]) int {
	switch {
	case a.place != b.place || m.breakTie == nil:
		return a.place.Compare(b.place)
	case m.direction == backward:
		return m.breakTie(&b.item, &a.item)
	}
	return m.breakTie(&a.item, &b.item)
}

func (m *merger[T]) emitBefore(limit account.Position) error {
	for len(m.cursors) > 0 {
		c := m.cursors[len(m.cursors)-1]
		if c.place.Compare(limit) >= 0 {
			return nil
		}
		m.cursors = m.cursors[:len(m.cursors)-1]
		// A block can be found twice. And while a session is being rebuilt, an old block and a new one can have the same line.
		if m.emitted == nil || m.compare(m.emitted, c) < 0 {
			m.emitted = c
			if err := m.emit(c.item); err != nil {
				return err
			}
		}
		if err := m.file(c.lines); err != nil {
			return err
		}
	}
	return nil
}
