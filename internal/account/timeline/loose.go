package timeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// looseRows makes the rows of the steps that are part of no prompt and no call.
type looseRows struct {
	rows  []*record.Row
	first map[topic]*opened
}

// A topic is what several such steps can be about: a subagent's start or end, or a request to an MCP server.
type topic struct{ session, subagent, id string }

type opened struct {
	row  *record.Row
	step *account.Step
}

func topicOf(s *account.Step) (_ topic, has bool) {
	switch {
	case s.Kind == record.Subagent && s.Agent != "":
		return topic{session: s.Session, subagent: s.Agent, id: s.Status}, true
	case s.CallID != "" && s.Source == source.MCP:
		return topic{session: s.RecordedIn, id: s.CallID}, true
	}
	return topic{}, false
}

func (l *looseRows) add(s *account.Step, session *account.Session) {
	about, hasTopic := topicOf(s)
	if first := l.first[about]; hasTopic && first != nil && first.isContinuedBy(s) {
		take(first.row, s)
		first.row.Name = cmp.Or(first.row.Name, s.Name)
		first.row.Outcome = cmp.Or(statusText(s), first.row.Outcome)
		first.row.Chatter = first.row.Chatter && s.IsChatter()
		return
	}
	row := looseRow(s, session)
	l.rows = append(l.rows, row)
	if hasTopic {
		l.first[about] = &opened{row, s}
	}
}

// isContinuedBy is false for a subagent that one source sees start again.
func (o *opened) isContinuedBy(s *account.Step) bool {
	startsAgain := s.Kind == record.Subagent && slices.Contains(o.row.Sources, s.Source)
	return o.step.MayJoin(s) && !startsAgain
}

func looseRow(s *account.Step, session *account.Session) *record.Row {
	row := &record.Row{Time: s.Time, Kind: string(s.Kind), Chatter: s.IsChatter()}
	take(row, s)
	if s.Bare {
		row.Detail = Lack(s.ErasedBy)
		return row
	}
	row.Name = s.Name
	row.CallID = s.CallID
	row.Outcome = statusText(s)
	row.ExitCode = s.ExitCode
	row.Agent = s.Agent
	row.Depth = s.Depth
	row.Person = s.PersonIn(session)
	row.Client = cmp.Or(s.Product(), session.Client)
	row.Detail = Work(s.Work())
	if s.Author != "" {
		row.Detail = "written by another " + s.Author
	}
	if decision := s.Decision(row.Person); decision != nil && s.Kind == record.Approval {
		row.Approval = DecisionAsSent(decision)
		if !s.IsMessage {
			row.Detail = strings.TrimSpace(row.Detail + " (its call is not known)")
		}
	}
	return row
}

func statusText(s *account.Step) string {
	if s.Status == "unanswered" {
		return NotObserved
	}
	return s.Status
}
