package account

import (
	"time"

	"github.com/deedlog/deedlog/record"
)

// A Mark is what one deed adds to a summary.
type Mark struct {
	Time    time.Time
	Session string
	Parts   []string `json:",omitempty"`
	Role
	Kind   record.Kind
	Name   string `json:",omitzero"`
	Counts record.Counts
	Checks record.CallChecks `json:",omitzero"`
}

// A Role is all that a summary can select a deed by, apart from its time and session.
type Role struct {
	Who      record.Who
	Approver string `json:",omitzero"`
}

func (d *Deed) role() Role { return Role{Who: d.Who, Approver: ApproverOf(d.Call)} }

// Mark returns the deed's mark.
func (d *Deed) Mark() Mark {
	m := Mark{Time: d.Time, Session: d.Session, Parts: d.Parts(), Role: d.role(), Kind: d.Kind, Name: d.Name, Counts: d.Counts}
	if d.Call != nil {
		m.Checks = ChecksOf(d.Call)
	}
	return m
}

// MarksOf returns the deeds' marks.
func MarksOf(deeds []*Deed) []Mark {
	marks := make([]Mark, len(deeds))
	for i, d := range deeds {
		marks[i] = d.Mark()
	}
	return marks
}

// A Cell sums up the marks of one day and one role.
type Cell struct {
	CellKey
	Tallies
}

// Tallies are a cell's counts: in all, and by name.
type Tallies struct {
	Total         Tally
	Tools, Models map[string]Tally `json:",omitempty"`
}

// A CellKey says which marks a cell has.
type CellKey struct {
	Day string
	Role
	// Session is empty in a cell that has whole sessions. Those can be counted by adding, since no other cell has them.
	Session string `json:",omitzero"`
}

// A Tally is counts, with the number of whole sessions in them.
type Tally struct {
	Sessions uint64 `json:",omitzero"`
	Counts   record.Counts
	// Checks are only in a cell's total.
	Checks record.CallChecks `json:",omitzero"`
}

// DayOf returns the day of a time, in UTC.
func DayOf(t time.Time) string { return t.UTC().Format(time.DateOnly) }

func (m Mark) cell() Cell {
	c := Cell{CellKey: CellKey{Day: DayOf(m.Time), Role: m.Role, Session: m.Session}}
	c.Total.Counts = m.Counts
	switch m.Kind {
	case record.ToolCall:
		c.Tools = map[string]Tally{m.Name: c.Total}
	case record.LLMCall:
		c.Models = map[string]Tally{m.Name: c.Total}
	}
	c.Total.Checks = m.Checks
	return c
}

// CellsOf returns the cells of all of one session's marks.
func CellsOf(marks []Mark) []Cell { return addedUp(marks, Mark.cell) }

// Coarser returns all of one session's cells, added up over what keep leaves out of their keys.
func Coarser(cells []Cell, keep func(CellKey) CellKey) []Cell {
	return addedUp(cells, func(c Cell) Cell {
		c.CellKey = keep(c.CellKey)
		return c
	})
}

// addedUp returns the cells of one session, each key once. If that is one cell, it has the whole session.
func addedUp[T any](items []T, cellOf func(T) Cell) (cells []Cell) {
	places := map[CellKey]int{}
	for _, item := range items {
		c := cellOf(item)
		if _, exists := places[c.CellKey]; !exists {
			places[c.CellKey] = len(cells)
			cells = append(cells, Cell{CellKey: c.CellKey})
		}
		cells[places[c.CellKey]].Add(c)
	}
	if len(cells) != 1 {
		return cells
	}
	whole := &cells[0]
	whole.Session = ""
	whole.Total.Sessions = 1
	for _, tallies := range []map[string]Tally{whole.Tools, whole.Models} {
		for name, t := range tallies {
			tallies[name] = Tally{Sessions: 1, Counts: t.Counts}
		}
	}
	return cells
}

// Add adds another cell's tallies.
func (c *Cell) Add(other Cell) { c.combine(other, func(a, b uint64) uint64 { return a + b }) }

// Subtract takes back [Cell.Add]. Unsigned numbers wrap, so the two can come in any order.
func (c *Cell) Subtract(other Cell) { c.combine(other, func(a, b uint64) uint64 { return a - b }) }

// IsEmpty reports whether the cell counts nothing.
func (c *Cell) IsEmpty() bool { return c.Total == Tally{} && len(c.Tools) == 0 && len(c.Models) == 0 }

func (c *Cell) combine(other Cell, op func(a, b uint64) uint64) {
	c.Total = c.Total.combined(other.Total, op)
	c.Tools = combineAll(c.Tools, other.Tools, op)
	c.Models = combineAll(c.Models, other.Models, op)
}

func combineAll(into, more map[string]Tally, op func(a, b uint64) uint64) map[string]Tally {
	if into == nil && len(more) > 0 {
		into = map[string]Tally{}
	}
	for name, t := range more {
		into[name] = into[name].combined(t, op)
		if into[name] == (Tally{}) {
			delete(into, name)
		}
	}
	return into
}

func (t Tally) combined(other Tally, op func(a, b uint64) uint64) Tally {
	a, b := t.Counts, other.Counts
	return Tally{Sessions: op(t.Sessions, other.Sessions), Checks: combinedChecks(t.Checks, other.Checks, op), Counts: record.Counts{
		Prompts:             op(a.Prompts, b.Prompts),
		ModelCalls:          op(a.ModelCalls, b.ModelCalls),
		ToolCalls:           op(a.ToolCalls, b.ToolCalls),
		Denied:              op(a.Denied, b.Denied),
		Failed:              op(a.Failed, b.Failed),
		InputTokens:         op(a.InputTokens, b.InputTokens),
		OutputTokens:        op(a.OutputTokens, b.OutputTokens),
		CacheReadTokens:     op(a.CacheReadTokens, b.CacheReadTokens),
		CacheCreationTokens: op(a.CacheCreationTokens, b.CacheCreationTokens),
	}}
}

func (t Tally) plus(other Tally) Tally {
	return t.combined(other, func(a, b uint64) uint64 { return a + b })
}

// AddCounts adds more to c.
func AddCounts(c *record.Counts, more record.Counts) {
	*c = Tally{Counts: *c}.plus(Tally{Counts: more}).Counts
}
