package format

import (
	"crypto/sha256"
	"fmt"
	"strconv"
)

const (
	// SessionPrefix starts the action of a transition, which ends with its event.
	SessionPrefix = "session."
	// TargetSession is the target_kind of an event that belongs to a session.
	TargetSession = "session"
)

// Session returns the session that the subject targets, or "".
func (s Subject) Session() string {
	if s.TargetKind != TargetSession {
		return ""
	}
	return s.TargetID
}

// A Transition is a change of a session's state. Its JSON is its event's meta.
type Transition struct {
	Session string `json:"-"`   // the event's target_id
	Seq     uint64 `json:"seq"` // within the session, from 1
	Event   string `json:"event"`
	From    string `json:"from"`
	To      string `json:"to"`
	Detail  string `json:"detail"`
	At      string `json:"-"` // the event's occurred_at
}

// PayloadHash returns the payload_hash of the transition's event.
func (t Transition) PayloadHash() Hash {
	var b []byte
	for _, field := range []string{t.Session, strconv.FormatUint(t.Seq, 10), t.Event, t.From, t.To, t.Detail, t.At} {
		b = fmt.Appendf(b, "%d:%s", len(field), field)
	}
	return sha256.Sum256(b)
}
