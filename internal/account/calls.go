package account

import (
	"cmp"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// This file joins the steps that have a call id: first within a lane, then within a party.

const (
	// lookBack bounds every search among neighbours, so that the account takes linear time.
	lookBack = 16
	// echoWindow is how soon a second record of an open call follows the first.
	echoWindow = 5 * time.Second
)

// isAboutCall reports whether the step is a tool call, its result, or a decision on it. An MCP
// server's question to the user is none.
func (s *Step) isAboutCall() bool {
	return s.Kind == record.ToolCall || s.Kind == record.ToolResult || s.Kind == record.Approval && !s.IsMessage
}

func (sc *scene) joinCalls() (calls []*Deed) {
	hasID := func(s *Step) bool { return s.joinID != "" && (s.isAboutCall() || s.Kind == record.Other) }
	direct := those(sc.steps, func(s *Step) bool { return !s.isOfAskedScript() })
	for _, steps := range groupBy(those(direct, hasID), func(s *Step) string { return s.joinID }) {
		var byParty [][]*Deed
		for _, own := range groupBy(steps, func(s *Step) party { return s.party }) {
			if joined := callsOfParty(own); joined != nil {
				byParty = append(byParty, joined)
			}
		}
		calls = append(calls, sc.callsAcrossParties(byParty)...)
	}
	notLogged := those(direct, func(s *Step) bool { return !s.isLoggedWithoutID() })
	calls = sc.withSightings(calls, callsWithoutID(notLogged, calls))
	return those(sc.withLoggedCalls(calls), (*Deed).showsCall)
}

func (d *Deed) showsCall() bool { return d.has((*Step).showsCall) }

// showsCall is false for a program's leave to make a call that nobody saw made. It is also for a result
// alone in a history that the gateway saw, which may be of any earlier session.
func (s *Step) showsCall() bool {
	if s.isRelayed() {
		return s.Kind == record.ToolCall
	}
	if s.Kind != record.Approval {
		return s.isAboutCall() && !s.isBackground
	}
	if s.isReadByHook {
		return false
	}
	return s.verdict() == record.Deny || s.verdict() != "" && s.channel != source.Unlisted
}

// callsOfParty returns the calls in one party's steps that have one id. That is one call, unless the id was used again.
func callsOfParty(steps []*Step) []*Deed {
	var sightings [][]*Deed
	for _, lane := range lanesOf(those(steps, (*Step).isAboutCall)) {
		sightings = append(sightings, callsInLane(lane))
	}
	if sightings == nil {
		return nil
	}
	slices.SortStableFunc(sightings, func(a, b []*Deed) int { return len(b) - len(a) })
	calls := sightings[0]
	for _, seen := range sightings[1:] {
		calls = mergeCalls(calls, seen)
	}
	calls = withOtherTool(calls)
	for _, s := range steps {
		if s.Kind == record.Other {
			next, _ := slices.BinarySearchFunc(calls, s.Time, func(d *Deed, t time.Time) int { return d.Time.Compare(t.Add(1)) })
			calls[max(next-1, 0)].add(s)
		}
	}
	return calls
}

func callsInLane(steps []*Step) (calls []*Deed) {
	for _, s := range steps {
		latest := latestOfTool(calls, s)
		if latest == nil || startsAnother(latest, s) {
			calls = append(calls, newDeed(record.ToolCall, s))
		} else {
			latest.add(s)
		}
	}
	return calls
}

func latestOfTool(calls []*Deed, s *Step) *Deed {
	for _, call := range slices.Backward(calls[max(len(calls)-lookBack, 0):]) {
		if sameTool(call.Name, s.toolOrModel()) {
			return call
		}
	}
	return nil
}

// startsAnother reports whether a step is about a further call with the id and the tool of the one before it.
func startsAnother(before *Deed, s *Step) bool {
	if len(before.Steps) > lookBack*lookBack {
		return false
	}
	made := slices.IndexFunc(before.Steps, func(other *Step) bool { return other.Kind == record.ToolCall })
	if made >= 0 {
		return s.Kind == record.ToolCall && !repeats(s, before.Steps[made], before)
	}
	// A client's log events have no step for the call, so its result is the boundary.
	isOver := before.has(func(other *Step) bool {
		return other.Kind == record.ToolResult && other.outcome() != "" && s.Time.Sub(other.Time) > 0
	})
	return isOver && s.channel == source.Telemetry && s.Kind != record.ToolCall
}

// repeats reports whether a tool_call step is only a second record of the call that another has made.
func repeats(s, made *Step, call *Deed) bool {
	saysTheSame := s.Program == made.Program && slices.Equal(s.Paths, made.Paths)
	switch s.channel {
	case source.Transcript:
		inSideFile := s.Agent != made.Agent && saysTheSame
		return s.Time.Equal(made.Time) || inSideFile
	case source.Telemetry:
		resumes := s.CallID != "" && !call.has((*Step).endsCall) // as after waiting for approval
		return resumes || overlaps(s, made)
	case source.Proxy:
		return false
	case source.Gateway:
		// A request may be retried. But some providers give different calls one id, and then only a command shows that.
		mayBeRetry := source.IsUniqueID(s.CallID) || s.commandMAC != ""
		return mayBeRetry && saysTheSame && s.commandMAC == made.commandMAC && !call.hasKind(record.ToolResult)
	}
	// A hook may be installed twice, and a program may send a step again.
	hasOwnTime := !s.Time.Equal(s.RecordedAt)
	isSameMoment := hasOwnTime && s.Time.Equal(made.Time) && !call.hasKind(record.ToolResult)
	isEcho := !call.has((*Step).endsCall) && s.Time.Sub(made.Time) < echoWindow
	return saysTheSame && (isSameMoment || isEcho)
}

// overlaps reports whether two records of telemetry are of one moment.
func overlaps(later, earlier *Step) bool {
	if later.IsSpan() && earlier.IsSpan() {
		isLayer := later.foldsIn != nil || earlier.foldsIn != nil
		isAtOnce := later.sourceID == earlier.sourceID || later.Time.Before(earlier.end())
		return later.RecordedIn == earlier.RecordedIn && (isLayer || isAtOnce)
	}
	if later.IsSpan() != earlier.IsSpan() {
		return later.Time.Before(earlier.end().Add(clockSlack))
	}
	return later.Time.Equal(earlier.Time)
}

// mergeCalls adds what one more lane has seen to the calls.
func mergeCalls(calls, seen []*Deed) []*Deed {
	merged := calls
	for i, match := range matchCalls(calls, seen) {
		switch {
		case match.call != nil:
			match.call.absorb(seen[i])
		case !match.isUnsure:
			merged = append(merged, seen[i])
		case seen[i].hasKind(record.ToolCall) || seen[i].hasKind(record.ToolResult):
			seen[i].unsure = true
			merged = append(merged, seen[i])
		}
	}
	sortDeeds(merged)
	return merged
}

// A match is the call that a sighting is about. It is unsure if several fit.
type match struct {
	call     *Deed
	isUnsure bool
}

// matchCalls finds the call for each sighting. All have one id, and both lists are in order of time.
func matchCalls(calls, seen []*Deed) []match {
	matches := make([]match, len(seen))
	if slices.EqualFunc(calls, seen, func(a, b *Deed) bool { return sameTool(a.Name, b.Name) }) {
		for i := range seen {
			matches[i].call = calls[i]
		}
		return matches
	}
	taken := map[*Deed]bool{}
	for i, sighting := range seen {
		at, _ := slices.BinarySearchFunc(calls, sighting.Time, func(d *Deed, t time.Time) int { return d.Time.Compare(t) })
		around := calls[max(at-lookBack, 0):min(at+lookBack, len(calls))]
		fitting := those(around, func(d *Deed) bool { return !taken[d] && sameTool(d.Name, sighting.Name) })
		matches[i] = nearestCall(fitting, sighting.Time)
		taken[matches[i].call] = true
	}
	return matches
}

// nearestCall takes a call only if every other is more than twice as far from the moment.
func nearestCall(calls []*Deed, moment time.Time) match {
	distance := func(d *Deed) time.Duration {
		start, end := d.Span()
		return max(start.Sub(moment), moment.Sub(end), 0)
	}
	slices.SortStableFunc(calls, func(a, b *Deed) int { return cmp.Compare(distance(a), distance(b)) })
	switch {
	case len(calls) == 0:
		return match{}
	case len(calls) == 1, distance(calls[0]) < distance(calls[1])/2:
		return match{call: calls[0]}
	}
	return match{isUnsure: true}
}
