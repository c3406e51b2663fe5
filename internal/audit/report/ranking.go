package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// A ranking is the top of a table, for the template "counts".
type ranking struct {
	Heading string
	Columns []string
	Rows    []rankedRow
	// LatestHeading is set if the rows lead to their latest deeds, and HasClients if they name a client.
	LatestHeading string
	HasClients    bool
	// IsCut is set if the last row sums up others. IsPartial is set if some steps lack their details.
	IsCut, IsPartial bool
}

type rankedRow struct {
	Name, Client string
	// Aside is set if the name is ours, and not the evidence's.
	Aside  bool
	Cells  []cell
	Latest *latestDeed
}

type cell struct{ Column, Text string }

type latestDeed struct {
	Time time.Time
	At   *place
}

// A table shows this many of its busiest rows.
const (
	ranked       = 50
	rankedPeople = 200
)

// Top ranks a table, with the columns that are named.
func (s *Survey) Top(t assess.Table, heading string, columns ...string) ranking {
	rows, others := t.Top(ranked)
	return s.rank(rows, others, heading, columns...)
}

func (s *Survey) rank(rows []assess.Row, others assess.Counts, heading string, columns ...string) ranking {
	r := ranking{Heading: heading, Columns: columns, IsCut: others != assess.Counts{}, IsPartial: s.Activity.Bare() > 0}
	for _, row := range rows {
		name := cmp.Or(row.Name, "Unknown")
		r.Rows = append(r.Rows, rankedRow{Name: name, Client: row.Client, Aside: row.Name == "", Cells: s.cells(row.Counts, columns)})
	}
	if !r.IsCut {
		return r
	}
	rest := rankedRow{Name: "All others", Aside: true, Cells: s.cells(others, columns)}
	if i := slices.Index(columns, "Sessions"); i >= 0 {
		rest.Cells[i].Text = "" // two of them may share one
	}
	r.Rows = append(r.Rows, rest)
	return r
}

func (s *Survey) cells(c assess.Counts, columns []string) (cells []cell) {
	texts := map[string]string{
		"Runs":             usertext.Number(c.Runs),
		"Events":           usertext.Number(c.Steps),
		"Steps":            usertext.Number(c.Steps),
		"Readings":         usertext.Number(c.Readings),
		"Exports":          usertext.Number(c.Exports),
		"Sessions":         s.AtLeast(c.Sessions),
		"Prompts":          s.AtLeast(c.Prompts),
		"Model calls":      s.AtLeast(c.ModelCalls),
		"Tool calls":       s.AtLeast(c.ToolCalls),
		"Failed":           s.AtLeast(c.Failed),
		"Denied":           s.AtLeast(c.Denied),
		"Tokens in":        s.AtLeast(c.InputTokens),
		"Read from cache":  s.AtLeast(c.CacheReadTokens),
		"Written to cache": s.AtLeast(c.CacheCreationTokens),
		"Tokens out":       s.AtLeast(c.OutputTokens),
	}
	for _, column := range columns {
		cells = append(cells, cell{column, texts[column]})
	}
	return cells
}

// AtLeast writes a count that steps without their details may add to.
func (s *Survey) AtLeast(n uint64) string {
	switch a := s.Activity; {
	case a.Bare() == 0:
		return usertext.Number(n)
	case a.Detailed == 0 && n == 0:
		return "unknown"
	}
	return "≥ " + usertext.Number(n)
}

// rankPeople takes the busiest pairs of a person and a client, and orders them by name.
func (s *Survey) rankPeople() ranking {
	rows, others := s.Activity.People.Top(rankedPeople)
	slices.SortStableFunc(rows, func(a, b assess.Row) int { return cmp.Compare(filter.Folded(a.Name), filter.Folded(b.Name)) })
	r := s.rank(rows, others, "Person", "Sessions", "Prompts", "Model calls", "Tool calls", "Failed", "Denied")
	r.HasClients = true
	r.LatestHeading = "Latest session"
	for i, row := range rows {
		r.Rows[i].Latest = &latestDeed{row.Latest.Time, &place{session: row.Latest.Session}}
	}
	return r
}

func (s *Survey) rankDecisions() ranking {
	rows, others := s.Activity.Decisions.Top(ranked)
	r := s.rank(rows, others, "Decision", "Tool calls")
	r.LatestHeading = "Latest call"
	for i, row := range rows {
		r.Rows[i].Latest = &latestDeed{row.Latest.Time, &place{session: row.Latest.Session, seq: row.Latest.Seq}}
	}
	return r
}

// Sources ranks the sources, under the names that people give them.
func (p page) Sources() ranking {
	return p.Top(p.Activity.Sources, "Source", "Runs", "Steps").renamed(present.SeenBy)
}

// Tools does so for the tools.
func (p page) Tools() ranking {
	return p.Top(p.Activity.Tools, "Tool", "Tool calls", "Failed", "Denied").renamed(present.ToolTitle)
}

func (r ranking) renamed(titleOf func(string) string) ranking {
	for i, row := range r.Rows {
		if !row.Aside {
			r.Rows[i].Name = titleOf(row.Name)
		}
	}
	return r
}
