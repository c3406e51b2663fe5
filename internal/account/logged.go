package account

import (
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// Older versions of Claude Code put no call id into their log events. Those have a decision and a result for
// each call, and tell of the same calls as the client's hooks, its transcript and the gateway.

func (s *Step) isLoggedWithoutID() bool {
	return s.joinID == "" && s.isAboutCall() && s.channel == source.Telemetry && s.client != nil && !s.client.LacksCallIDs && !s.IsSpan()
}

// withLoggedCalls gives each such pair to the call that was under way, and adds those that no other source saw.
func (sc *scene) withLoggedCalls(calls []*Deed) []*Deed {
	lanes := groupBy(those(sc.steps, (*Step).isLoggedWithoutID), (*Step).lane)
	if lanes == nil {
		return calls
	}
	sortDeeds(calls)
	all := calls
	for _, lane := range lanes {
		known := those(calls, func(call *Deed) bool { return sc.mayLog(lane[0], call) })
		for _, logged := range pairLogged(lane) {
			if !placeLogged(logged, known) {
				all = append(all, logged)
			}
		}
	}
	return all
}

// mayLog reports whether the step's lane may speak of a call.
func (sc *scene) mayLog(s *Step, call *Deed) bool {
	maySpeak := call.party == s.party || s.party == trusted && call.party == sc.patron
	return maySpeak && (call.has(func(other *Step) bool { return other.client == s.client }) || call.wasAskedOf(s.Product()))
}

// wasAskedOf reports whether the gateway saw a model ask a client for the call, and the client may have started it.
func (d *Deed) wasAskedOf(product string) bool {
	ask := askedIn(d.Steps)
	wasNotStarted := d.has(func(s *Step) bool { return s.isRelayed() && bool(s.relayed.NotRun || s.relayed.AtProvider) })
	return ask != nil && ask.Product() == product && !wasNotStarted
}

// pairLogged gives each result to the oldest allowed call of its tool.
func pairLogged(lane []*Step) (calls []*Deed) {
	var open []*Deed
	for _, s := range lane {
		if last := len(calls) - 1; last >= 0 && s.repeatsDenial(calls[last]) {
			calls[last].add(s)
			continue
		}
		fitting := those(open, func(call *Deed) bool { return call.Name == s.Name })
		if s.Kind != record.ToolResult || fitting == nil {
			call := newDeed(record.ToolCall, s)
			calls = append(calls, call)
			if !s.endsCall() {
				open = append(open[max(len(open)-lookBack, 0):], call)
			}
			continue
		}
		oldest := fitting[0]
		for _, other := range fitting[1:] {
			if other.Steps[0].DecidedBy != oldest.Steps[0].DecidedBy {
				oldest.unsure = true
				other.unsure = true
			}
		}
		oldest.add(s)
		open = slices.DeleteFunc(open, func(call *Deed) bool { return call == oldest })
	}
	return calls
}

// repeatsDenial reports whether the step is the result that follows the decision on a denied call.
func (s *Step) repeatsDenial(call *Deed) bool {
	isDenied := s.verdict() == record.Deny && call.Steps[0].verdict() == record.Deny
	return isDenied && s.Kind == record.ToolResult && s.Name == call.Name && !call.hasKind(record.ToolResult)
}

// placeLogged reports whether a logged call is among the known ones, which are in order of time. If it
// can be any of several, it joins none and they are marked.
func placeLogged(logged *Deed, known []*Deed) bool {
	moment := logged.Time.Add(time.Millisecond) // a log event's time is rounded down
	next, _ := slices.BinarySearchFunc(known, moment, func(d *Deed, t time.Time) int { return d.Time.Compare(t) })
	lane := logged.Steps[0].lane()
	fitting := those(known[max(next-lookBack, 0):next], func(call *Deed) bool {
		_, end := call.Span()
		isOver := call.has((*Step).endsCall) && moment.Sub(end) > clockSlack
		isTaken := call.has(func(s *Step) bool { return s.lane() == lane })
		return !isOver && !isTaken && sameTool(call.Name, logged.Name)
	})
	match := nearestCall(fitting, moment)
	if match.call != nil {
		match.call.absorb(logged)
	}
	if match.isUnsure {
		for _, call := range fitting {
			call.unsure = true
		}
	}
	return fitting != nil
}
