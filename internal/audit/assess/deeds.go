package assess

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// Deeds is the part of an [Activity] that comes from the account.
type Deeds struct {
	// Named counts the prompts, model calls and tool calls that name a person, and Proven those that do so on the server's word.
	Named, Proven uint64
	// Committed counts the prompts and tool calls that commit to their content.
	Committed uint64
	// These count tool calls. WithApprover counts those whose decision names a person.
	WithOutcome, WithDecision, WithApprover uint64
	// WithUsage counts the model calls that name their model, and have their tokens if they went through.
	WithUsage uint64
	// TracedSubagents counts those of the Subagents that show a call, and their start, their end or their starter.
	Subagents, TracedSubagents uint64
	// OtherDecisions counts those that another sender states of a call, and those whose call is not known.
	OtherDecisions uint64

	// People has a row for each person and client. EndUsers are those on whose behalf a person's service acted.
	People, EndUsers, Clients, Agents, Models, Tools, Decisions Table
}

// Account counts the account of one group of sessions.
func (a *Activity) Account(group *account.Account) {
	type visit struct {
		row     *Counts
		session string
	}
	a.cover(group)
	visited := map[visit]bool{}
	subagents := subagentsIn(group)
	for _, d := range group.Deeds {
		for _, row := range a.rowsOf(d, subagents) {
			account.AddCounts(&row.Counts, d.Counts)
			if v := (visit{row, d.Session}); !visited[v] {
				visited[v] = true
				row.Sessions++
			}
		}
		a.Named += one(d.Who.Person != "" || d.Who.OnBehalfOf != "")
		a.Proven += one(d.Who.PersonProven)
		a.Committed += one(d.Committed && d.Kind != record.LLMCall)
		a.WithUsage += one(d.Kind == record.LLMCall && showsUsage(d))
		if d.Call != nil {
			a.toolCall(d)
		}
	}
	for _, s := range group.Loose {
		a.OtherDecisions += one(!s.IsChatter() && s.Decision("") != nil)
	}
	for _, agent := range subagents {
		a.Subagents++
		a.TracedSubagents += one(agent.madeCall && agent.isTraced)
	}
}

func showsUsage(d *account.Deed) bool {
	isEmbedding := strings.Contains(strings.ToLower(d.Name), "embed") // which puts out no tokens
	hasTokens := d.Counts.InputTokens > 0 && (d.Counts.OutputTokens > 0 || isEmbedding)
	wentThrough := d.Outcome == record.OutcomeOK || d.Outcome == record.OutcomeUnknown
	return d.Name != "" && (hasTokens || !wentThrough)
}

// rowsOf returns the total, and each table's row that a deed adds to.
func (a *Activity) rowsOf(d *account.Deed, subagents map[agentKey]subagent) []*Counts {
	person := d.Who
	person.OnBehalfOf = ""
	client := source.TitleOf(d.Who.Client)
	withClient := a.People.personRow(timeline.Person(person), client)
	withClient.note(d)
	rows := []*Counts{&a.Counts, &withClient.Counts, a.Clients.row(client)}
	if d.Who.OnBehalfOf != "" {
		rows = append(rows, &a.EndUsers.personRow(d.Who.OnBehalfOf, "").Counts)
	}
	if d.Agent != "" {
		rows = append(rows, a.Agents.row(cmp.Or(subagents[agentKey{d.Session, d.Agent}].kind, d.Agent)))
	}
	switch d.Kind {
	case record.LLMCall:
		rows = append(rows, a.Models.row(d.Name))
	case record.ToolCall:
		rows = append(rows, a.Tools.row(d.Name))
	}
	return rows
}

// AddPerson adds to the counts of a person.
func (t *Table) AddPerson(name string, c Counts) { t.personRow(name, "").add(c) }

// personRow is find for a name whose case does not matter. Of its spellings the least is shown, as in a summary.
func (t *Table) personRow(name, client string) *Row {
	row := t.find(rowKey{filter.Folded(name), client}, name)
	if name < row.Name {
		row.Name = Short(name)
	}
	return row
}

func (a *Activity) toolCall(d *account.Deed) {
	c := d.Call
	a.WithOutcome += one(c.Outcome != record.OutcomeUnknown)
	if c.Approval != nil {
		a.WithDecision++
		a.WithApprover += one(IsByPerson(c.Approval) && namesSomeone(c.Approval))
		a.decision(&record.Call{Approval: c.Approval}, d)
	}
	for _, said := range c.Others {
		if said.Approval != nil {
			a.OtherDecisions++
			a.decision(&record.Call{Others: []record.Statement{said}}, d)
		}
	}
}

// decision counts a deed under the one decision that a part of its call has.
func (a *Activity) decision(part *record.Call, d *account.Deed) {
	name := timeline.Approval(part)
	row := a.Decisions.find(rowKey{name: name}, name)
	row.add(Counts{Counts: d.Counts})
	row.note(d)
}

// automaticWays are those in which the clients decide without a person.
var automaticWays = []string{"config", "hook", "auto_mode", "automated_reviewer"}

// IsByPerson reports whether there is a decision that a person made, named or not.
func IsByPerson(d *record.Decision) bool {
	if d == nil || slices.Contains(automaticWays, d.How) {
		return false
	}
	return namesSomeone(d) || strings.HasPrefix(d.How, "user")
}

func namesSomeone(d *record.Decision) bool { return d.By != d.How }
