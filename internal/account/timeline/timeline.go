// Package timeline words the account of a session as rows, for a person to read.
package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// Of returns a session's rows in order of time. events are those that target the session, and
// history is asked what MCP servers had listed before.
func Of(history ListHistory, a *account.Account, session string, events []record.Entry, opts record.TimelineOptions) ([]record.Row, error) {
	isShown := InSession(a, session)
	rows := slices.Concat(stepRows(a, isShown), eventRows(events))
	if err := markChangedTools(history, a, isShown, rows); err != nil {
		return nil, err
	}
	return finish(rows, opts), nil
}

// OfSteps returns the rows that rest on some of the steps that are wanted, without chatter.
func OfSteps(a *account.Account, wanted func(*account.Step) bool) []record.Row {
	return finish(stepRows(a, wanted), record.TimelineOptions{})
}

// OfDeed returns the row of a deed.
func OfDeed(d *account.Deed) *record.Row { return deedRow(d) }

// OfStep returns the row of a step that is part of no deed.
func OfStep(a *account.Account, s *account.Step) *record.Row {
	return looseRow(s, a.Sessions[s.Session])
}

// InSession returns a function that reports whether a session's timeline shows a step.
func InSession(a *account.Account, id string) func(*account.Step) bool {
	return func(s *account.Step) bool {
		if s.Session == id || s.RecordedIn == id && !s.IsCopy {
			return true
		}
		return a.Sessions[s.Session].PartOf == id
	}
}

// PositionOf returns a row's place in its timeline.
func PositionOf(row *record.Row) account.Position {
	return account.Position{Micros: row.Time.UnixMicro(), Seq: row.Seqs[0]}
}

func finish(rows []*record.Row, opts record.TimelineOptions) []record.Row {
	slices.SortStableFunc(rows, func(x, y *record.Row) int { return PositionOf(x).Compare(PositionOf(y)) })
	shown := []record.Row{}
	for _, row := range rows {
		if opts.Chatter || !row.Chatter {
			shown = append(shown, *row)
		}
	}
	return shown
}

func stepRows(a *account.Account, wanted func(*account.Step) bool) (rows []*record.Row) {
	for _, d := range a.Deeds {
		if slices.ContainsFunc(d.Steps, wanted) {
			rows = append(rows, deedRow(d))
		}
	}
	for _, u := range a.Unexplained {
		if wanted(u.Step) {
			rows = append(rows, unexplainedRow(u))
		}
	}
	loose := looseRows{first: map[topic]*opened{}}
	for _, s := range a.Loose {
		if wanted(s) {
			loose.add(s, a.Sessions[s.Session])
		}
	}
	return append(rows, loose.rows...)
}

// take notes that a row rests on a step.
func take(row *record.Row, s *account.Step) {
	row.User = cmp.Or(row.User, s.User)
	row.Host = cmp.Or(row.Host, s.Host)
	row.Seqs = append(row.Seqs, s.Seq)
	row.Sources = lists.Union(row.Sources, s.Source)
	row.Tokens = lists.Union(row.Tokens, s.Token)
	row.Owners = lists.Union(row.Owners, s.Owner)
}

func deedRow(d *account.Deed) *record.Row {
	row := &record.Row{Time: d.Time, Kind: string(d.Kind), Name: d.Name, Person: d.Who.Person, Client: d.Who.Client, Agent: d.Agent}
	for _, s := range d.Steps {
		take(row, s)
		if s.Agent == d.Agent {
			row.Depth = max(row.Depth, s.Depth)
		}
	}
	switch d.Kind {
	case record.LLMCall:
		row.Detail = tokensText(d.Counts)
		if d.Outcome != record.OutcomeUnknown {
			row.Outcome = d.Outcome
		}
	case record.ToolCall:
		row.CallID = d.Call.CallID
		row.ExitCode = d.Call.ExitCode
		row.Outcome = outcomeText(d)
		row.Approval = Approval(d.Call)
		row.Detail = Detail(d.Call)
	}
	return row
}

// unexplainedRow names no person, since nobody knows who made the change.
func unexplainedRow(u *account.Unexplained) *record.Row {
	row := &record.Row{Time: u.Time, Kind: "change", Name: "unexplained", Client: u.Who.Client}
	row.Detail = "between calls: " + ChangeList(u.Changes, u.More, u.Step.Scan.Tree)
	take(row, u.Step)
	return row
}

func tokensText(c record.Counts) string {
	if c.InputTokens == 0 && c.OutputTokens == 0 {
		return ""
	}
	return fmt.Sprintf("%s tokens in, %s out", usertext.Number(c.InputTokens), usertext.Number(c.OutputTokens))
}

// outcomeText says how a call ended, or else how far it is known to have come.
func outcomeText(d *account.Deed) string {
	if d.Outcome != record.OutcomeUnknown {
		return d.Outcome
	}
	var interim []string
	for _, s := range d.Steps {
		switch {
		case s.IsInterim(), s.Status == "asked":
			interim = lists.Union(interim, spaced(s.Status))
		case s.Kind == record.ToolResult:
			return cmp.Or(s.Status, "returned")
		}
	}
	if interim == nil {
		return NotObserved
	}
	return NotObserved + " (" + strings.Join(interim, ", ") + ")"
}
