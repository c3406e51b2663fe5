package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"iter"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// A listing says how to print one sort of item.
type listing[T any] struct {
	none   string // said if there is no item
	header []any
	row    func(T) []any
	json   func(T) ([]byte, error) // by default the item is marshalled
	// below, if set, returns printable lines that stand under an item's row.
	below func(T) []string
}

const columnGap = 2

func (l listing[T]) print(c *call, items iter.Seq2[T, error]) error {
	out := bufio.NewWriter(c.cmd.OutOrStdout())
	rows := &rowWriter{out: out, below: [][]string{nil}} // the header has none
	table := tabwriter.NewWriter(rows, 0, 0, columnGap, ' ', 0)
	flush := func() error {
		tableErr := table.Flush()
		outErr := out.Flush()
		if tableErr != nil {
			return tableErr
		}
		return outErr
	}
	n := 0
	for item, err := range items {
		if err == nil {
			if c.json {
				err = l.printJSON(out, item)
			} else {
				if l.below != nil {
					rows.below = append(rows.below, l.below(item))
				}
				err = l.printRow(table, item, n)
			}
		}
		if err != nil {
			_ = flush() // what came before the error is still shown
			return err
		}
		n++
	}
	if n == 0 && !c.json {
		c.say("Tenant %s has no %s.", c.tenant, l.none)
	}
	return flush()
}

// A rowWriter puts lines under the rows of a table once those are aligned. Within the table they would break its columns.
type rowWriter struct {
	out   *bufio.Writer
	below [][]string // for each row that is yet to end
}

func (w *rowWriter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if _, err := w.out.Write(part); err != nil {
			return 0, err
		}
		if part[len(part)-1] != '\n' || len(w.below) == 0 {
			continue
		}
		for _, line := range w.below[0] {
			if _, err := w.out.WriteString(line + "\n"); err != nil {
				return 0, err
			}
		}
		w.below = w.below[1:]
	}
	return len(p), nil
}

func (l listing[T]) printJSON(out io.Writer, item T) error {
	if l.json == nil {
		return command.JSON(out, item)
	}
	text, err := l.json(item)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%s\n", text)
	return err
}

// printRow prints the item with index n, and before the first item the header.
func (l listing[T]) printRow(table *tabwriter.Writer, item T, n int) error {
	// Columns are aligned in blocks, so that a long list streams.
	const block = 1000
	if n == 0 {
		writeRow(table, l.header)
	}
	writeRow(table, l.row(item))
	if n%block == block-1 {
		return table.Flush()
	}
	return nil
}

func writeRow(table *tabwriter.Writer, values []any) {
	fmt.Fprintln(table, strings.Join(cellsOf(values), "\t"))
}

func cellsOf(values []any) []string {
	cells := make([]string, len(values))
	for i, v := range values {
		if t, ok := v.(time.Time); ok {
			v = ""
			if !t.IsZero() {
				v = t.UTC().Format("2006-01-02T15:04:05Z")
			}
		}
		cells[i] = cmp.Or(usertext.Printable(fmt.Sprint(v)), "-")
	}
	return cells
}
