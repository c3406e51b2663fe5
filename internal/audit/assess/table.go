package assess

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/record"
)

// Counts are what the period, or one source, person, client, model or tool in it, has done.
type Counts struct {
	// Runs and Steps are of the record, and the others of the account.
	Runs, Steps uint64
	Sessions    uint64
	record.Counts
	// Readings and Exports count what a person has opened of the vault, and taken from the ledger.
	Readings, Exports uint64
}

func (c *Counts) add(more Counts) {
	c.Runs += more.Runs
	c.Steps += more.Steps
	c.Sessions += more.Sessions
	c.Readings += more.Readings
	c.Exports += more.Exports
	account.AddCounts(&c.Counts, more.Counts)
}

// size says how busy a row is.
func (c *Counts) size() uint64 {
	return c.Steps + c.Prompts + c.ModelCalls + c.ToolCalls + c.Readings + c.Exports
}

// A Table holds counts by name, for a bounded number of names.
type Table struct {
	rows map[rowKey]*Row
	rest Row // of the names that came after those
}

// A Row is one name of a table. The empty name stands for none.
type Row struct {
	Name string
	// Client is set in a table of people by client.
	Client string
	Counts
	// Latest is the last deed that it counts, in a table of people or of decisions.
	Latest Spot
}

type rowKey struct{ name, client string }

// A Spot says where a deed is.
type Spot struct {
	Session string
	Time    time.Time
	Seq     uint64
}

func (r *Row) note(d *account.Deed) {
	latest := account.Position{Micros: r.Latest.Time.UnixMicro(), Seq: r.Latest.Seq}
	if r.Latest.Seq == 0 || d.Position().Compare(latest) > 0 {
		r.Latest = Spot{Session: d.Session, Time: d.Time, Seq: d.Position().Seq}
	}
}

const (
	maxNames = 5000
	maxText  = 160 // characters
)

// Short bounds text from the evidence, and holds on to no more of it.
func Short(text string) string {
	if len(text) <= maxText {
		return strings.Clone(text)
	}
	if short := fmt.Sprintf("%.*s", maxText, text); len(short) < len(text) {
		return short + "…"
	}
	return strings.Clone(text)
}

func (t *Table) add(name string, c Counts) { t.row(name).add(c) }

// row returns the counts that a name adds to.
func (t *Table) row(name string) *Counts { return &t.find(rowKey{name: name}, name).Counts }

// find returns the row with a key. A new one gets the name.
func (t *Table) find(key rowKey, name string) *Row {
	if row := t.rows[key]; row != nil { // which spares most keys the shortening
		return row
	}
	key = rowKey{Short(key.name), Short(key.client)}
	if row := t.rows[key]; row != nil {
		return row
	}
	if len(t.rows) == maxNames {
		return &t.rest
	}
	if t.rows == nil {
		t.rows = map[rowKey]*Row{}
	}
	t.rows[key] = &Row{Name: Short(name), Client: key.client}
	return t.rows[key]
}

// Top returns the n busiest rows, and the sum of all others.
func (t *Table) Top(n int) (rows []Row, others Counts) {
	for _, row := range t.rows {
		rows = append(rows, *row)
	}
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(b.size(), a.size()), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Client, b.Client))
	})
	others = t.rest.Counts
	n = min(n, len(rows))
	for _, row := range rows[n:] {
		others.add(row.Counts)
	}
	return rows[:n], others
}
