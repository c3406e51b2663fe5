package sequence

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/deedlog/deedlog/internal/format"
)

// This file says when, and in which session, a finding lies.

// A Landmark is an event with its date and its session. Package verify has the same type, and explains it.
type Landmark = struct {
	Seq        uint64 `json:"seq"`
	OccurredAt string `json:"occurred_at"`
	Session    string `json:"session,omitzero"`
	Intact     bool   `json:"intact"`
}

// maxSession is how many characters of a session's id a finding keeps.
const maxSession = 200

// keep returns a copy of bounded size, which holds on to nothing of the line.
func keep(l Landmark) *Landmark {
	if utf8.RuneCountInString(l.Session) > maxSession {
		l.Session = fmt.Sprintf("%.*s…", maxSession, l.Session)
	}
	l.Session = strings.Clone(l.Session)
	l.OccurredAt = strings.Clone(l.OccurredAt)
	return &l
}

// A trail knows the line that is being judged, and the intact events around it.
type trail struct {
	current  Landmark // zero if the line did not parse
	previous Landmark // zero before the first intact event
	// These are shared by the findings since previous. after is filled in at the next intact event.
	before, after *Landmark
}

// place says where a finding about the current line lies. If it is about a gap, the line is only its neighbour.
func (t *trail) place(f *Finding) {
	isAboutLine := t.current.Seq != 0 && f.Reason != SeqGap
	if isAboutLine {
		f.Event = keep(t.current)
	}
	if isAboutLine && t.current.Intact {
		return
	}
	if t.after == nil {
		t.after = new(Landmark)
	}
	if t.before == nil && t.previous.Seq != 0 {
		t.before = keep(t.previous)
	}
	f.Previous, f.Next = t.before, t.after
}

// pass leaves the current line behind.
func (t *trail) pass() {
	if t.current.Intact {
		t.previous = t.current
		if t.after != nil {
			*t.after = *keep(t.current)
		}
		t.before, t.after = nil, nil
	}
	t.current = Landmark{}
}

// sessionOf returns the session of an event, if it has one that the range shows. That of a step
// or a seal comes from the intact opening of the run that it names.
func (c *Checker) sessionOf(e *format.Event) string {
	switch {
	case e.Action == format.ActionRunOpen:
		var opening struct {
			Session string `json:"session"`
		}
		if err := format.DecodeMeta(e.Meta, &opening); err != nil {
			return ""
		}
		return opening.Session
	case e.TargetKind == "session":
		return e.TargetID
	}
	r := c.runs.byID[e.Run()]
	if r == nil || r.opened == nil || r.sealed {
		return ""
	}
	return r.opened.Session
}
