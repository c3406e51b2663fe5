package account

import (
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// Codex's model writes a script, and the script calls the tools.
const (
	scriptTool = "exec"
	waitTool   = "wait"
	// scriptCommand is the name of a step for a command that stands in a script.
	scriptCommand = "script_command"
)

func (d *Deed) isScript() bool {
	return (d.Name == scriptTool || d.Name == waitTool) && d.has(func(s *Step) bool { return s.isOf(source.Codex) })
}

// withoutWrappers leaves out what only holds other calls. A script stands in for those that no source shows.
func (sc *scene) withoutWrappers(all []*Deed) []*Deed {
	calls := those(all, func(d *Deed) bool { return !d.isWrapper && !d.isScript() })
	scripts := those(all, (*Deed).isScript)
	if scripts == nil {
		return calls
	}
	starts := startsOf(calls)
	inside := map[*Deed][]*Deed{}
	showsInnerCalls := map[party]bool{}
	for _, call := range calls {
		showsInnerCalls[call.party] = showsInnerCalls[call.party] || call.has((*Step).hasInnerID)
	}
	for _, script := range scripts {
		inside[script] = sc.callsInside(script, starts)
		showsInnerCalls[script.party] = showsInnerCalls[script.party] || inside[script] != nil
	}
	notRun := map[string][]*Deed{} // by program
	for _, call := range those(calls, (*Deed).mayNotHaveRun) {
		notRun[call.program()] = append(notRun[call.program()], call)
	}
	sc.heldBy = map[string][]*Deed{}
	for _, script := range scripts {
		id := script.Steps[0].CallID
		known := len(calls)
		if stops := those(script.Steps, (*Step).stopsInnerCall); stops != nil {
			// Only hooks see a refused call, and their clock may differ from the script's.
			same := notRun[stops[0].Program]
			if inside[script] == nil && stops[0].Program != "" && len(same) == 1 && sc.mayHold(script, same[0]) {
				inside[script] = same
				delete(notRun, stops[0].Program)
			}
			calls = append(calls, passOutcome(script, stops, inside[script])...)
		} else if !showsInnerCalls[script.party] && script.has((*Step).namesWork) {
			calls = append(calls, script) // older clients report nothing from inside a script
			sc.heldBy[id] = []*Deed{script}
			continue
		}
		calls = append(calls, typedIn(script, inside[script])...)
		sc.heldBy[id] = slices.Concat(inside[script], calls[known:])
	}
	return calls
}

// hasInnerID reports whether Codex has given the step's call the id of one inside a script.
func (s *Step) hasInnerID() bool { return s.isOf(source.Codex) && source.IsInnerID(s.CallID) }

func (s *Step) namesWork() bool { return s.Name == scriptCommand || s.Program != "" || s.Paths != nil }

func (d *Deed) program() string { return d.first(func(s *Step) string { return s.Program }) }

// mayNotHaveRun is also true of a call that a log event without its output calls an error.
func (d *Deed) mayNotHaveRun() bool {
	hasRun := d.has(func(s *Step) bool { return s.outcome() != "" && s.showsRun() })
	return !d.has((*Step).endsCall) || outcomeOf(d.Steps) == record.OutcomeError && !hasRun
}

// A callStart is when a call began, by one source's clock.
type callStart struct {
	at   time.Time
	call *Deed
}

// startsOf returns the starts of calls, in order of time.
func startsOf(calls []*Deed) (starts []callStart) {
	for _, call := range calls {
		for _, lane := range groupBy(call.Steps, (*Step).lane) {
			starts = append(starts, callStart{lane[0].Time, call})
		}
	}
	slices.SortStableFunc(starts, func(a, b callStart) int { return a.at.Compare(b.at) })
	return starts
}

// mayHold reports whether a call is of the script's agent, and the script's sender may speak of it.
func (sc *scene) mayHold(script, call *Deed) bool {
	isPatrons := call.party == trusted && script.party == sc.patron && sc.isPatrons(call)
	maySpeak := script.party == call.party || script.party == trusted || isPatrons
	agentOf := func(s *Step) string { return s.Agent }
	return maySpeak && call.first(agentOf) == script.first(agentOf)
}

// callsInside returns the calls that began while a script ran.
func (sc *scene) callsInside(script *Deed, starts []callStart) (inside []*Deed) {
	start := script.began()
	_, end := script.Span()
	first, _ := slices.BinarySearchFunc(starts, start, func(s callStart, t time.Time) int { return s.at.Compare(t) })
	seen := map[*Deed]bool{}
	for _, next := range starts[first:] {
		if next.at.After(end) {
			break
		}
		if !seen[next.call] && sc.mayHold(script, next.call) {
			inside = append(inside, next.call)
		}
		seen[next.call] = true
	}
	return inside
}

// stopsInnerCall reports whether a script's result says how a call inside it ended, which then has no result of its own.
func (s *Step) stopsInnerCall() bool {
	outcome := s.outcome()
	return outcome == record.OutcomeDenied || outcome == record.OutcomeInterrupted || outcome == record.OutcomeError && s.innerTool != ""
}

// passOutcome gives what stopped a script to the one call inside it that did not end. If the result names a
// call that no source saw, it returns that call.
func passOutcome(script *Deed, stops []*Step, inside []*Deed) []*Deed {
	outcome := stops[0].outcome()
	if slices.ContainsFunc(inside, func(d *Deed) bool { return outcomeOf(d.Steps) == outcome }) {
		return nil
	}
	for _, s := range stops {
		s.CallID = ""
		s.Name = s.innerTool
	}
	unfinished := those(inside, func(d *Deed) bool { return d.mayNotHaveRun() && sameTool(d.Name, stops[0].Name) })
	switch {
	case len(unfinished) == 1:
		unfinished[0].add(stops...)
	case len(unfinished) > 1:
		for _, call := range unfinished {
			call.unsure = true
		}
	case stops[0].Name != "" || outcome == record.OutcomeDenied:
		call := newDeed(record.ToolCall, stops[0])
		call.add(stops[1:]...)
		call.party = script.party
		return []*Deed{call}
	}
	return nil
}
