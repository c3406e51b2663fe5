package report

import (
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
)

// A place is what a row of a list leads to: a session, or a row of its timeline.
type place struct {
	session string
	// seq is that of one of the row's steps, or 0 for the session as a whole.
	seq uint64
	// isChange tells a row of changes between calls from the call's own row, which has the same step.
	isChange bool
	// within is set if the session is not known yet. The account gives the session of that step or run.
	within stepOrRun
	// steps, if set, must all be of that session, or else the place has none.
	steps format.Ranges

	// Anchor is the id of its element. It is set only once that is sure to be in the report, so no link can be dead.
	Anchor string
}

// A stepOrRun has a step's seq or a run's id, and 0 for the other.
type stepOrRun struct{ seq, run uint64 }

// Session names the session in short.
func (p *place) Session() string { return assess.Short(timeline.ShortID(p.session)) }

// A line is a row of a timeline or of a list. All of its text is of bounded length, and it holds on to no account.
type line struct {
	Time time.Time
	// Seq is that of the first event that it rests on.
	Seq            uint64
	Person, Client string
	// Work says what a tool call ran or named, and Remark says more about any other row.
	Title, Work, Remark string
	// Changes says what changed while it ran. Doubts say where sources disagree, and what other senders say.
	Changes string
	Doubts  []string
	// Witnessed says what the gateway saw of a tool call.
	Witnessed string
	Outcome   present.Outcome
	Approval  string

	// At is set in a list.
	At *place
}

// lineOf words a row. It spells paths from a folder.
func lineOf(r *present.Row, folder string) line {
	outcome := present.OutcomeOf(r.Outcome, r.ExitCode)
	outcome.Text = assess.Short(strings.TrimSpace(outcome.Text))
	l := line{
		Time:     r.Time,
		Seq:      r.Seqs[0],
		Person:   assess.Short(r.Person),
		Client:   assess.Short(source.TitleOf(r.Client)),
		Title:    assess.Short(r.Title()),
		Remark:   assess.Short(r.Remark()),
		Outcome:  outcome,
		Approval: assess.Short(r.Decision()),
	}
	if r.Deed != nil {
		l.Person = assess.Short(present.Person(r.Deed.Who))
	}
	if r.Call != nil {
		l.Work = assess.Short(present.WorkIn(folder, r.Call))
		l.Changes = assess.Short(present.Changes("", r.Call))
		l.Witnessed = timeline.Witnessed(r.Call)
		l.Doubts = shortDoubts(timeline.Doubts(r.Call))
	}
	return l
}

// shortDoubts cuts each doubt alone, so that no long path can hide the next.
func shortDoubts(doubts []string) (short []string) {
	const most = 5
	for _, doubt := range doubts[:min(len(doubts), most)] {
		short = append(short, assess.Short(doubt))
	}
	if len(doubts) > most {
		short = append(short, "(calls.csv has more doubts)")
	}
	return short
}

// deedLine returns the line of a deed for a list.
func deedLine(d *account.Deed) line {
	l := lineOf(&present.Row{Row: timeline.OfDeed(d), Deed: d, Call: d.Call}, "")
	l.At = &place{session: d.Session, seq: l.Seq}
	return l
}

// stepLine is deedLine for a step that is part of no deed.
func stepLine(group *account.Account, s *account.Step) line {
	l := lineOf(&present.Row{Row: timeline.OfStep(group, s)}, "")
	l.At = &place{session: s.Session, seq: l.Seq}
	return l
}

// size counts the bytes of its text.
func (l *line) size() int {
	return len(l.Person+l.Title+l.Work+l.Remark+l.Changes+l.Witnessed+l.Outcome.Text+l.Approval) + len(strings.Join(l.Doubts, ""))
}
