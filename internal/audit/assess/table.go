package assess

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Table holds counts by name, for a bounded number of names.
type Table struct {
	rows map[string]*Counts
	rest Counts // of the names that came after those
}

// A Row is one name of a table. The empty name stands for none.
type Row struct {
	Name string
	Counts
}

const maxNames = 5000

// Short bounds text from the evidence, and holds on to no more of it.
func Short(text string) string {
	if short := fmt.Sprintf("%.160s", text); len(short) < len(text) {
		return short + "…"
	}
	return strings.Clone(text)
}

func (t *Table) add(name string, c Counts) { t.row(name).add(c) }

// row returns the counts that a name adds to.
func (t *Table) row(name string) *Counts {
	if row := t.rows[name]; row != nil { // which spares most names the shortening
		return row
	}
	name = Short(name)
	if row := t.rows[name]; row != nil {
		return row
	}
	if len(t.rows) == maxNames {
		return &t.rest
	}
	if t.rows == nil {
		t.rows = map[string]*Counts{}
	}
	t.rows[name] = new(Counts)
	return t.rows[name]
}

// Top returns the n busiest rows, and the sum of all others.
func (t *Table) Top(n int) (rows []Row, others Counts) {
	for name, c := range t.rows {
		rows = append(rows, Row{name, *c})
	}
	slices.SortFunc(rows, func(a, b Row) int { return cmp.Or(cmp.Compare(b.Steps, a.Steps), cmp.Compare(a.Name, b.Name)) })
	others = t.rest
	n = min(n, len(rows))
	for _, row := range rows[n:] {
		others.add(row.Counts)
	}
	return rows[:n], others
}
