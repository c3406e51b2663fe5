package report

import (
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

// A line is a row of a timeline or of a list of incidents. All of its text is of bounded length.
type line struct {
	Time    time.Time
	Session string
	// Depth counts the agents above the one that did it.
	Depth                                  int
	What, Result, Approval, Person, Detail string
	// Changes says what changed while it ran.
	Changes string
	// Doubts say where sources disagree, and what other senders say.
	Doubts []string
	// Events names the first few that it rests on, and seq is the very first.
	Events string
	seq    uint64
}

func eventsText(seqs []uint64) string {
	const most = 3
	var named []string
	for _, seq := range seqs[:min(len(seqs), most)] {
		named = append(named, number(seq))
	}
	if len(seqs) > most {
		return strings.Join(named, ", ") + "\u00a0…"
	}
	return strings.Join(named, ", ")
}

func rowLine(row record.Row) line {
	depth := row.Depth
	row.Depth = 0 // the page sets it in
	return line{
		Time:     row.Time,
		Depth:    depth,
		What:     assess.Short(timeline.What(row)),
		Result:   assess.Short(timeline.Result(row.Outcome, row.ExitCode)),
		Approval: assess.Short(row.Approval),
		Person:   assess.Short(row.Person),
		Detail:   assess.Short(format.WithAgent(row.Detail, row.Agent)),
		Events:   eventsText(row.Seqs),
		seq:      row.Seqs[0],
	}
}

// describeDeed adds what a row leaves out or runs together. Each doubt is cut alone, so that no long path can hide one.
func (l *line) describeDeed(d *account.Deed) {
	l.Person = assess.Short(timeline.Person(d.Who))
	c := d.Call
	if c == nil {
		return
	}
	l.Detail = assess.Short(format.WithAgent(timeline.Work(c), c.Agent))
	l.Changes = assess.Short(timeline.Changes(c))
	for _, part := range []*record.Call{{Disputed: c.Disputed}, {Others: c.Others}, {Unsure: c.Unsure}} {
		if doubt := timeline.Detail(part); doubt != "" {
			l.Doubts = append(l.Doubts, assess.Short(doubt))
		}
	}
}

// deedLine returns the line of a deed for a list of incidents.
func deedLine(d *account.Deed) line {
	row := record.Row{Time: d.Time, Kind: string(d.Kind), Name: d.Name, Outcome: d.Outcome}
	for _, s := range d.Steps {
		row.Seqs = append(row.Seqs, s.Seq)
	}
	if d.Call != nil {
		row.Kind = "" // which the list's heading says
		row.ExitCode = d.Call.ExitCode
		row.Approval = timeline.Approval(d.Call)
	}
	l := rowLine(row)
	l.Session = assess.Short(d.Session)
	l.describeDeed(d)
	return l
}

// stepLine is deedLine for a step that is part of no deed.
func stepLine(s *account.Step, session *account.Session) line {
	row := record.Row{
		Time:     s.Time,
		Kind:     string(s.Kind),
		Name:     s.Name,
		Outcome:  s.Status,
		ExitCode: s.ExitCode,
		Person:   s.PersonIn(session),
		Agent:    s.Agent,
		Detail:   timeline.Work(s.Work()),
		Seqs:     []uint64{s.Seq},
	}
	if decision := s.Decision(row.Person); decision != nil {
		row.Approval = timeline.Approval(&record.Call{Approval: decision})
	}
	l := rowLine(row)
	l.Session = assess.Short(s.Session)
	return l
}

// size counts the bytes of its text.
func (l *line) size() int {
	return len(l.What+l.Result+l.Approval+l.Person+l.Detail+l.Changes) + len(strings.Join(l.Doubts, ""))
}

// WentWrong reports whether it failed or was denied.
func (l line) WentWrong() bool {
	status, _, _ := strings.Cut(l.Result, " ")
	outcome := account.OutcomeOf(status)
	return outcome == record.OutcomeError || outcome == record.OutcomeDenied
}

// LacksApproval reports whether it is a tool call for which no source has a decision.
func (l line) LacksApproval() bool { return l.Approval == timeline.NoApproval }
