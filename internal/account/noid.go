package account

import (
	"slices"

	"github.com/deedlog/deedlog/record"
)

// callsWithoutID joins the steps that have no call id, within their lanes, where only one reading fits.
// It returns the further calls that they make. known are the calls that have an id.
func callsWithoutID(steps []*Step, known []*Deed) (calls []*Deed) {
	lacksID := func(s *Step) bool { return s.joinID == "" && s.isAboutCall() }
	if !slices.ContainsFunc(steps, lacksID) {
		return nil
	}
	callOf := map[*Step]*Deed{}
	for _, call := range known {
		for _, s := range call.Steps {
			if s.party == call.party {
				callOf[s] = call
			}
		}
	}
	type speaker struct {
		lane  lane
		agent string
	}
	for _, own := range groupBy(those(steps, (*Step).isAboutCall), func(s *Step) speaker { return speaker{s.lane(), s.Agent} }) {
		r := reading{callOf: callOf}
		for _, s := range own {
			r.take(s)
		}
		r.keepWaiting()
		calls = append(calls, r.made...)
	}
	return calls
}

// A reading follows one agent's calls in order.
type reading struct {
	callOf map[*Step]*Deed
	made   []*Deed
	// open are the newest calls that have not ended, and latest is the newest of all.
	open   []*Deed
	latest *Deed
	// waiting is a decision that found no open call, and may be about the next.
	waiting *Step
}

func (r *reading) take(s *Step) {
	switch {
	case s.Kind == record.ToolCall:
		r.begin(s)
	case s.joinID != "":
		if s.endsCall() {
			r.close(r.callOf[s])
		}
	default:
		r.follow(s)
	}
}

func (r *reading) begin(s *Step) {
	call := r.callOf[s]
	if s.joinID == "" {
		call = r.start(s)
	}
	if call == nil {
		return
	}
	// After a denial, the next call is as likely another attempt.
	if w := r.waiting; w != nil && fits(call, w) && (w.verdict() != record.Deny || s.outcome() == record.OutcomeDenied) {
		call.add(w)
		r.waiting = nil
	}
	r.keepWaiting()
	r.latest = call
	if !s.endsCall() && !slices.Contains(r.open, call) {
		r.open = append(r.open[max(len(r.open)-lookBack, 0):], call)
	}
}

func (r *reading) start(s *Step) *Deed {
	call := newDeed(record.ToolCall, s)
	r.made = append(r.made, call)
	return call
}

// follow gives a result or a decision to the one open call that it fits.
func (r *reading) follow(s *Step) {
	candidates := those(r.open, func(call *Deed) bool {
		isAnswered := s.Kind == record.Approval && call.has(func(other *Step) bool { return other.isLike(s) })
		return fits(call, s) && !isAnswered
	})
	// Of calls with the same input it takes the newest. An older one may have been refused, which no hook is told.
	if same := those(candidates, s.hasInputOf); same != nil {
		candidates = same[len(same)-1:]
	}
	switch {
	case len(candidates) == 1:
		candidates[0].add(s)
		if s.endsCall() {
			r.close(candidates[0])
		}
	case len(candidates) > 1:
		r.doubt(candidates, s)
	case s.Kind == record.Approval:
		r.keepWaiting()
		r.waiting = s
	case r.latest != nil && fits(r.latest, s) && !r.latest.hasKind(record.ToolResult):
		r.latest.add(s) // it was denied, or stated its own outcome
	default:
		r.start(s)
	}
}

// doubt marks the calls that a step may be about. Each result ends one of them, whichever that is.
func (r *reading) doubt(candidates []*Deed, s *Step) {
	saysSomething := s.Kind == record.ToolResult || s.verdict() != ""
	for _, call := range candidates {
		call.unsure = call.unsure || saysSomething
	}
	if s.Kind == record.ToolResult {
		// What is left must not pass for certain, so an empty call takes the place of the one that ended.
		r.close(candidates[0])
		for _, call := range candidates[1:] {
			r.open[slices.Index(r.open, call)] = &Deed{Name: call.Name}
		}
	}
}

func (r *reading) close(call *Deed) {
	r.open = slices.DeleteFunc(r.open, func(other *Deed) bool { return other == call })
}

// keepWaiting makes a call of a waiting decision that names its tool.
func (r *reading) keepWaiting() {
	if r.waiting != nil && r.waiting.Name != "" {
		r.start(r.waiting)
	}
	r.waiting = nil
}

// fits reports whether a step with no id can be about a call.
func fits(call *Deed, s *Step) bool {
	contradicts := func(made *Step) bool {
		otherProgram := s.Program != "" && made.Program != "" && s.Program != made.Program
		otherPaths := s.Paths != nil && made.Paths != nil && !slices.Equal(s.Paths, made.Paths)
		return made.lane() == s.lane() && (otherProgram || otherPaths)
	}
	return sameTool(call.Name, s.Name) && !call.has(contradicts)
}

// isLike reports whether two steps of one lane both ask for a decision, or both give one.
func (s *Step) isLike(other *Step) bool {
	return s.Kind == other.Kind && s.lane() == other.lane() && (s.verdict() == "") == (other.verdict() == "")
}

// hasInputOf reports whether the step's tag shows that it has a call's input.
func (s *Step) hasInputOf(call *Deed) bool {
	return s.inputTag != "" && call.has(func(other *Step) bool { return other.inputTag == s.inputTag })
}
