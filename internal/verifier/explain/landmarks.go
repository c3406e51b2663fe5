package explain

import (
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/verify"
)

// whereabouts says when, and in which session, a finding lies. What a damaged line says is given as its own word.
func whereabouts(r *verify.Report, f verify.Finding) string {
	return joined(" ", ownWord(r, f), neighbours(f))
}

func ownWord(r *verify.Report, f verify.Finding) string {
	e := f.Event
	switch {
	case e == nil:
		return ""
	case r.Evidence == verify.Capsule:
		return fmt.Sprintf("By the capsule's own word, its run was sealed on %s.", dateAndSession(e))
	case e.Intact:
		return fmt.Sprintf("Event %d is dated %s.", e.Seq, dateAndSession(e))
	}
	return fmt.Sprintf("By its own word, which may be false, event %d is dated %s.", e.Seq, dateAndSession(e))
}

func neighbours(f verify.Finding) string {
	switch {
	case f.Previous != nil && f.Next != nil:
		return fmt.Sprintf("This lies between the intact events %s and %s.", landmark(f.Previous), landmark(f.Next))
	case f.Previous != nil:
		return fmt.Sprintf("This lies after the intact event %s.", landmark(f.Previous))
	case f.Next != nil:
		return fmt.Sprintf("This lies before the intact event %s.", landmark(f.Next))
	}
	return ""
}

func landmark(l *verify.Landmark) string { return fmt.Sprintf("%d (%s)", l.Seq, dateAndSession(l)) }

func dateAndSession(l *verify.Landmark) string {
	t, _ := format.ParseTimestamp(l.OccurredAt) // the verifier has checked it
	date := t.Format(time.DateTime) + " UTC"
	if l.Session == "" {
		return date
	}
	return fmt.Sprintf("%s, in the session %q", date, l.Session)
}
