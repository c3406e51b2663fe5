package ledger

import (
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// A rule has the states that an event may follow, and the one that it leads to.
type rule struct {
	from []string
	to   string
}

var transitionRules = map[record.SessionEvent]rule{
	record.SessionCreated:  {[]string{""}, "created"},
	record.SessionLaunched: {[]string{"created"}, "running"},
	record.SessionStopping: {[]string{"running"}, "stopping"},
	record.SessionStopped:  {[]string{"created", "running", "stopping"}, "stopped"},
	record.SessionFailed:   {[]string{"created", "running", "stopping"}, "failed"},
	record.SessionResumed:  {[]string{"stopped", "failed"}, "running"},
}

func mayFollow(state string, e record.SessionEvent) bool {
	return slices.Contains(transitionRules[e].from, state)
}

const noStartSeen, noEndSeen = "no-start-seen", "no-end-seen"

// details is closed, and not a pattern, because a pattern would let a secret through.
var details = []string{
	"requested", "startup", "resume", "clear", "compact", "fork",
	"completed", "exit", "logout", "signal", "timeout", "error", "other", noStartSeen, noEndSeen,
}

func checkDetail(detail string) error {
	if detail != "" && !slices.Contains(details, detail) {
		return errkind.Invalid.Errorf("the detail is not one of the fixed codes: %s", strings.Join(details, ", "))
	}
	return nil
}

// TransitionIn returns the transition that a "session.*" event records as its session's seq-th. It needs
// no meta, which may be erased: payload_hash tells which of the few states and details it had.
func TransitionIn(e *format.Event, seq uint64) (format.Transition, bool) {
	event := strings.TrimPrefix(e.Action, format.SessionPrefix)
	rule := transitionRules[record.SessionEvent(event)]
	for _, from := range rule.from {
		for _, detail := range append([]string{""}, details...) {
			t := format.Transition{Session: e.TargetID, Seq: seq, Event: event, From: from, To: rule.to, Detail: detail, At: e.OccurredAt}
			if t.PayloadHash() == e.PayloadHash {
				return t, true
			}
		}
	}
	return format.Transition{}, false
}
