package finding

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/record"
)

// A ToolList is the tools that an MCP server listed to a person.
type ToolList struct {
	Server string
	// Tools has the items "HASH NAME".
	Tools   []string
	Seq     uint64
	Time    time.Time
	Session string
	Who     record.Who
	// Review is that of the finding that this list has changed a tool.
	Review *record.Review
}

// addToolList leaves out a list that only repeats the one before it.
func (f *Found) addToolList(s *account.Step, session *account.Session) {
	list := ToolList{Server: s.Server, Tools: s.Tools, Seq: s.Seq, Time: s.Time, Session: s.Session, Who: session.Who}
	if person := s.PersonIn(session); person != session.Person {
		list.Who = record.Who{Person: person, PersonProven: s.Owner != "" && !s.Relay, Host: s.Host}
	}
	if n := len(f.Tools); n > 0 {
		before := f.Tools[n-1]
		if before.Server == list.Server && before.Who == list.Who && slices.Equal(before.Tools, list.Tools) {
			return
		}
	}
	f.Tools = append(f.Tools, list)
}

// A tool is one person's. Two people may give one name to different servers, or run different versions.
type tool struct{ person, server, name string }

// definitions has, for each definition of each tool, the list in which it was first seen.
type definitions map[tool]map[string]*ToolList

func (d definitions) add(list ToolList) {
	items := list.Tools
	list.Tools = nil
	for _, item := range items {
		hash, name, _ := strings.Cut(item, " ")
		key := tool{filter.Folded(list.Who.Person), list.Server, name}
		if d[key] == nil {
			d[key] = map[string]*ToolList{}
		}
		if first := d[key][hash]; first == nil || list.Seq < first.Seq {
			d[key][hash] = &list
		}
	}
}

// findings returns one for each list that brought a new definition of a known tool.
func (d definitions) findings() (findings []record.Finding) {
	changed := map[*ToolList][]string{}
	for key, byHash := range d {
		lists := slices.Collect(maps.Values(byHash))
		first := slices.MinFunc(lists, func(a, b *ToolList) int { return int(a.Seq) - int(b.Seq) })
		for _, list := range lists {
			if list.Seq != first.Seq {
				changed[list] = append(changed[list], key.name)
			}
		}
	}
	for list, names := range changed {
		slices.Sort(names)
		findings = append(findings, record.Finding{
			ID:       idOf(toolChanged, list.Seq),
			Rule:     toolChanged,
			Severity: record.SeverityMedium,
			Time:     list.Time,
			Session:  list.Session,
			Who:      list.Who,
			Summary:  "the MCP server " + list.Server + " has changed the definition of " + strings.Join(slices.Compact(names), ", "),
			Seqs:     []uint64{list.Seq},
			Review:   list.Review,
		})
	}
	return findings
}
