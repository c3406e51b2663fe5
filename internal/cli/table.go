package cli

import (
	"bufio"
	"cmp"
	"fmt"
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
}

// each yields the items of a call that returns a list, or its error.
func each[T any](items []T, err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err != nil {
			yield(*new(T), err)
			return
		}
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

func (l listing[T]) print(c *call, items iter.Seq2[T, error]) error {
	// Columns are aligned in blocks, so that a long list streams.
	const block = 1000
	out := bufio.NewWriter(c.cmd.OutOrStdout())
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	n := 0
	for item, err := range items {
		switch {
		case err != nil:
		case c.json && l.json == nil:
			err = command.JSON(out, item)
		case c.json:
			var text []byte
			if text, err = l.json(item); err == nil {
				_, err = fmt.Fprintf(out, "%s\n", text)
			}
		case n == 0:
			writeRow(table, l.header)
			fallthrough
		default:
			if writeRow(table, l.row(item)); n%block == block-1 {
				err = table.Flush()
			}
		}
		if n++; err != nil {
			return cmp.Or(err, table.Flush(), out.Flush())
		}
	}
	if n == 0 && !c.json {
		c.say("Tenant %s has no %s.", c.tenant, l.none)
	}
	return cmp.Or(table.Flush(), out.Flush())
}

func writeRow(table *tabwriter.Writer, values []any) {
	cells := make([]string, len(values))
	for i, v := range values {
		if t, ok := v.(time.Time); ok && t.IsZero() {
			v = ""
		} else if ok {
			v = t.UTC().Format("2006-01-02T15:04:05Z")
		}
		cells[i] = cmp.Or(usertext.Printable(fmt.Sprint(v)), "-")
	}
	fmt.Fprintln(table, strings.Join(cells, "\t"))
}
