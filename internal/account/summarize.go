package account

import (
	"maps"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// Groupings lists what a summary can be grouped by.
var Groupings = []string{"person", "client", "model", "tool", "day"}

// A Counter adds up marks and cells, as far as it selects them.
type Counter interface {
	AddMark(Mark)
	Selects(Role) bool
	AddCell(Cell)
}

// A Summarizer adds up marks and cells.
type Summarizer struct {
	selector Selector
	by       string
	groups   map[string]*group
}

type group struct {
	name string
	Tally
	// split has the sessions that may be in further cells.
	split map[string]bool
}

// NewSummarizer refuses an unknown grouping.
func NewSummarizer(opts record.SummaryOptions) (*Summarizer, error) {
	if opts.By != "" && !slices.Contains(Groupings, opts.By) {
		return nil, errkind.Invalid.Errorf("a summary cannot be by %.40q: use one of %s", opts.By, strings.Join(Groupings, ", "))
	}
	s := &Summarizer{selector: NewSelector(opts.Selection), by: opts.By, groups: map[string]*group{}}
	if opts.By == "" {
		s.add("", Tally{}, "")
	}
	return s, nil
}

// AddMark counts a mark, if it is selected.
func (s *Summarizer) AddMark(m Mark) {
	if s.selector.selectsTime(m.Time) && s.selector.selectsSession(m.Session, m.Parts) {
		s.AddCell(m.cell())
	}
}

// Selects reports whether the deeds of a role count.
func (s *Summarizer) Selects(r Role) bool { return s.selector.selectsWho(r.Who, r.Approver) }

// AddCell counts a cell, if its role is selected. The caller sees to its day and its sessions.
func (s *Summarizer) AddCell(c Cell) {
	if !s.Selects(c.Role) {
		return
	}
	var named map[string]Tally
	switch s.by {
	case "":
		s.add("", c.Total, c.Session)
	case "person":
		s.add(c.Who.Person, c.Total, c.Session)
	case "client":
		s.add(c.Who.Client, c.Total, c.Session)
	case "day":
		s.add(c.Day, c.Total, c.Session)
	case "model":
		named = c.Models
	case "tool":
		named = c.Tools
	}
	for name, t := range named {
		s.add(name, t, c.Session)
	}
}

func (s *Summarizer) add(name string, t Tally, session string) {
	key := name
	if s.by == "person" || s.by == "client" {
		key = filter.Folded(name) // as a selection compares them
	}
	g := s.groups[key]
	if g == nil {
		g = &group{name: name, split: map[string]bool{}}
		s.groups[key] = g
	}
	g.name = min(g.name, name)
	g.Tally = g.plus(t)
	if session != "" {
		g.split[session] = true
	}
}

// Summaries returns the groups in the order of their names. Without a grouping there is exactly one.
func (s *Summarizer) Summaries() []record.Summary {
	summaries := []record.Summary{}
	for _, key := range slices.Sorted(maps.Keys(s.groups)) {
		g := s.groups[key]
		summary := record.Summary{Sessions: g.Sessions + uint64(len(g.split)), Counts: g.Counts}
		*GroupOf(&summary, s.by) = g.name
		summaries = append(summaries, summary)
	}
	return summaries
}

// GroupOf returns the field that names a summary's group.
func GroupOf(s *record.Summary, by string) *string {
	switch by {
	case "client":
		return &s.Client
	case "model":
		return &s.Model
	case "tool":
		return &s.Tool
	case "day":
		return &s.Day
	}
	return &s.Person
}
