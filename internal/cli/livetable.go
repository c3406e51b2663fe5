package cli

import (
	"bufio"
	"bytes"
	"hash/maphash"
	"iter"
	"strings"
	"unicode/utf8"
)

// A liveTable prints a listing that goes on. It shows each part at once, in columns that only ever widen.
type liveTable[T any] struct {
	listing[T]
	call *call
	// limit, unless it is 0, is how many items are printed before [errFollowed].
	limit uint
	// id, if set, names an item, which is then printed again only if it looks different.
	id func(T) uint64
	// printed, if set, is told of each item that is printed.
	printed func(T)

	count   uint
	widths  []int
	waiting []liveRow
	looks   recentLooks
}

// A liveRow has the cells of a row and the lines below it. JSON has only a line.
type liveRow struct{ cells, lines []string }

func (t *liveTable[T]) print(items iter.Seq2[T, error]) error {
	const block = 1000
	for item, err := range items {
		if err == nil {
			err = t.add(item)
		}
		if err == nil && len(t.waiting) >= block {
			err = t.flush()
		}
		if err != nil {
			_ = t.flush() // what came before the error is still shown
			return err
		}
	}
	return t.flush()
}

func (t *liveTable[T]) add(item T) error {
	row, err := t.rowOf(item)
	if err != nil {
		return err
	}
	if t.id != nil && t.looks.repeats(t.id(item), row) {
		return nil
	}
	if t.count == 0 && !t.call.json {
		t.waiting = append(t.waiting, liveRow{cells: cellsOf(t.header)})
	}
	t.waiting = append(t.waiting, row)
	t.count++
	if t.printed != nil {
		t.printed(item)
	}
	if t.count == t.limit {
		return errFollowed
	}
	return nil
}

func (t *liveTable[T]) rowOf(item T) (liveRow, error) {
	if t.call.json {
		var line bytes.Buffer
		err := t.printJSON(&line, item)
		return liveRow{lines: []string{strings.TrimSuffix(line.String(), "\n")}}, err
	}
	row := liveRow{cells: cellsOf(t.row(item))}
	if t.below != nil {
		row.lines = t.below(item)
	}
	return row, nil
}

func (t *liveTable[T]) flush() error {
	if t.widths == nil {
		t.widths = make([]int, len(t.header))
	}
	for _, row := range t.waiting {
		for i, cell := range row.cells {
			t.widths[i] = max(t.widths[i], utf8.RuneCountInString(cell))
		}
	}
	out := bufio.NewWriter(t.call.cmd.OutOrStdout()) // which keeps its first error for Flush
	for _, row := range t.waiting {
		for i, cell := range row.cells {
			end := "\n"
			if i < len(row.cells)-1 {
				end = strings.Repeat(" ", t.widths[i]-utf8.RuneCountInString(cell)+columnGap)
			}
			_, _ = out.WriteString(cell + end)
		}
		for _, line := range row.lines {
			_, _ = out.WriteString(line + "\n")
		}
	}
	t.waiting = nil
	return out.Flush()
}

// recentLooks remembers how the latest items looked. An older one may be printed again though it looks the same.
type recentLooks struct {
	seed         maphash.Seed
	newer, older map[uint64]uint64
}

// repeats notes an item's look, and reports whether it is the one that was last noted.
func (r *recentLooks) repeats(id uint64, row liveRow) bool {
	const generation = 10_000
	if r.newer == nil {
		r.seed = maphash.MakeSeed()
	}
	if r.newer == nil || len(r.newer) >= generation {
		r.older, r.newer = r.newer, map[uint64]uint64{}
	}
	last, isKnown := r.newer[id]
	if !isKnown {
		last, isKnown = r.older[id]
	}
	r.newer[id] = maphash.String(r.seed, strings.Join(row.cells, "\t")+strings.Join(row.lines, "\n"))
	return isKnown && last == r.newer[id]
}
