package account

import (
	"cmp"
	"math"
	"slices"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// Codex's model asks for a script, and the calls inside it get ids that the gateway never sees. So the gateway
// records an ask for each call that stands in the script's text, and this file finds the client's call for each.

// An askedScript is a script as the gateway saw it.
type askedScript struct {
	call   *Step
	result *Step // nil until the client has sent one
	// open are its asks that have no call yet, in the order of its text.
	open []*Step
	// held are the client's calls that began while it ran.
	held []*Deed
}

// isOfAskedScript reports whether the step is the gateway's, and of a script or of a call in its text.
func (s *Step) isOfAskedScript() bool {
	return s.isRelayed() && (s.isWrapper || s.relayed.Script != "")
}

// withAskedScripts gives the calls their asks, and adds those that a script has made unseen. possible are the
// calls that stand in a script's text, of which nothing says whether it got to them.
func (sc *scene) withAskedScripts(calls []*Deed) (certain, possible []*Deed) {
	scripts := sc.askedScripts()
	if scripts == nil {
		return calls, nil
	}
	hooked := those(calls, func(d *Deed) bool { return d.firstHook() != nil && askedIn(d.Steps) == nil })
	slices.SortFunc(hooked, func(a, b *Deed) int { return bySeq(a.firstHook(), b.firstHook()) })
	for _, script := range scripts {
		script.hold(hooked, sc.heldBy[script.call.CallID])
	}
	matchCommands(scripts, hooked)
	for _, script := range scripts {
		script.matchByTool()
	}
	for _, script := range scripts {
		script.matchRewritten()
		unseen := script.unseenCalls()
		script.passStop(unseen)
		for _, d := range unseen {
			if script.hasRunThrough() || d.hasKind(record.ToolResult) {
				calls = append(calls, d)
			} else {
				possible = append(possible, d)
			}
		}
	}
	return calls, possible
}

// askedScripts returns them in the order of the record. One that was asked for again, as in a retry, is there twice.
func (sc *scene) askedScripts() (scripts []*askedScript) {
	type key struct {
		party party
		id    string
	}
	latest := map[key]*askedScript{}
	for _, s := range slices.SortedFunc(slices.Values(those(sc.steps, (*Step).isOfAskedScript)), bySeq) {
		k := key{s.party, cmp.Or(string(s.relayed.Script), s.CallID)}
		switch script := latest[k]; {
		case s.isAsk() && s.isWrapper:
			latest[k] = &askedScript{call: s}
			scripts = append(scripts, latest[k])
		case script == nil:
		case s.isAsk():
			script.open = append(script.open, s)
		case s.Kind == record.ToolResult:
			script.result = s
		}
	}
	return scripts
}

// firstHook returns the first step by which a hook saw the call, or nil.
func (d *Deed) firstHook() *Step {
	for _, s := range d.Steps {
		if s.channel == source.Hook && s.isAboutCall() && !s.isReadByHook && !s.isBackground {
			return s
		}
	}
	return nil
}

// mostHeld bounds the calls that are looked at for one script.
const mostHeld = 2 * lookBack * lookBack

// hold takes the calls whose hooks were recorded between the script's ask and its result, which needs no clock.
// shown are those that the client's other sources put inside it.
func (script *askedScript) hold(hooked, shown []*Deed) {
	end := uint64(math.MaxUint64)
	if script.result != nil && !script.result.IsInterim() {
		end = script.result.Seq
	}
	first, _ := slices.BinarySearchFunc(hooked, script.call.Seq, func(d *Deed, seq uint64) int { return cmp.Compare(d.firstHook().Seq, seq) })
	for _, d := range hooked[first:min(first+mostHeld, len(hooked))] {
		hook := d.firstHook()
		// A step from a spool comes late, and has only its time to go by.
		isInside := hook.Seq < end || hook.isLate && hook.Time.Before(script.result.Time) && hook.Time.After(script.call.Time)
		if isInside && hook.Agent == script.call.Agent && hook.MayJoin(script.call) && hook.hasInnerID() {
			script.held = append(script.held, d)
		}
	}
	for _, d := range shown[:min(len(shown), mostHeld)] {
		if d.Steps[0].MayJoin(script.call) && !slices.Contains(script.held, d) {
			script.held = append(script.held, d)
		}
	}
}

func (script *askedScript) give(ask *Step, d *Deed) {
	script.open = slices.DeleteFunc(script.open, func(s *Step) bool { return s == ask })
	d.add(ask)
	d.script = script
	if d.party == trusted {
		d.party = ask.party
	}
}

// matchCommands goes by the MACs, which also find a call that came after its script's result.
func matchCommands(scripts []*askedScript, hooked []*Deed) {
	type waiting struct {
		script *askedScript
		ask    *Step
	}
	byMAC := map[string][]waiting{}
	for _, script := range scripts {
		for _, ask := range script.open {
			byMAC[ask.commandMAC] = append(byMAC[ask.commandMAC], waiting{script, ask})
		}
	}
	for _, d := range hooked {
		hook := d.firstHook()
		queue := byMAC[hook.commandMAC]
		earlier, _ := slices.BinarySearchFunc(queue, hook.Seq, func(w waiting, seq uint64) int { return cmp.Compare(w.ask.Seq, seq) })
		if hook.commandMAC == "" || earlier == 0 || !queue[0].ask.canCompare(hook) {
			continue
		}
		from := max(earlier-lookBack, 0)
		holds := func(w waiting) bool { return w.script.result != nil && slices.Contains(w.script.held, d) }
		i := from + slices.IndexFunc(queue[from:earlier], holds)
		if i < from {
			i = earlier - 1
		}
		queue[i].script.give(queue[i].ask, d)
		byMAC[hook.commandMAC] = slices.Delete(queue, i, i+1)
	}
}

// unasked returns the held calls that an ask may be for, by their tools.
func (script *askedScript) unasked(ask *Step) []*Deed {
	return those(script.held, func(d *Deed) bool { return askedIn(d.Steps) == nil && ask.asksFor(d.Name) })
}

// matchByTool is for the calls whose commands cannot be compared: those of other tools, and those that no hook saw.
func (script *askedScript) matchByTool() {
	if i := slices.IndexFunc(script.held, (*Deed).isScript); i >= 0 {
		// The client reports nothing from inside, so the script stands for its calls.
		script.open = nil
		script.give(script.call, script.held[i])
		if script.result != nil {
			script.held[i].add(script.result)
		}
		return
	}
	for _, isComputed := range []source.Flag{false, true} {
		for _, ask := range those(script.open, func(s *Step) bool { return s.relayed.Computed == isComputed }) {
			for _, d := range script.unasked(ask) {
				folder := folderOf(d.Steps)
				contradicts := workOf([]*Step{ask}, folder).spelledAlike().contradicts(workOf(d.Steps, folder).spelledAlike())
				if !contradicts && !d.has(ask.canCompare) && !d.has(ask.hasOtherWordsThan) {
					script.give(ask, d)
					break
				}
			}
		}
	}
}

// matchRewritten pairs what is left in order, if the script made just those calls. They then disagree.
func (script *askedScript) matchRewritten() {
	hasComputed := slices.ContainsFunc(script.held, func(d *Deed) bool {
		return d.script == script && bool(askedIn(d.Steps).relayed.Computed)
	})
	if !script.hasRunThrough() || hasComputed {
		return
	}
	for _, asks := range groupBy(slices.Clone(script.open), func(s *Step) string { return s.Name }) {
		if calls := script.unasked(asks[0]); len(calls) == len(asks) {
			for i, ask := range asks {
				script.give(ask, calls[i])
			}
		}
	}
}

// hasRunThrough reports whether the script has certainly made each call in its text.
func (script *askedScript) hasRunThrough() bool {
	return bool(script.call.relayed.Straight) && script.result != nil && script.result.outcome() == record.OutcomeOK
}

// unseenCalls returns a call for each ask that is left, unless the client reports a call that it may be.
func (script *askedScript) unseenCalls() (calls []*Deed) {
	for _, ask := range script.open {
		isOnlyIndirect := ask.Name == "" && script.held == nil
		if script.unasked(ask) != nil || ask.Name == "" && !isOnlyIndirect {
			continue
		}
		ask.CallID = script.call.CallID
		ask.Name = cmp.Or(ask.Name, scriptTool)
		d := newDeed(record.ToolCall, ask)
		d.script = script
		calls = append(calls, d)
	}
	return calls
}

// passStop gives what stopped a script to the one call in it that can have been stopped.
func (script *askedScript) passStop(unseen []*Deed) {
	stop := script.result
	if stop == nil || !stop.stopsInnerCall() {
		return
	}
	fitting := those(slices.Concat(script.held, unseen), func(d *Deed) bool {
		isOtherProgram := stop.Program != "" && d.program() != "" && stop.Program != d.program()
		return d.script == script && d.mayNotHaveRun() && sameTool(d.Name, stop.innerTool) && !isOtherProgram
	})
	if len(fitting) == 1 && !fitting[0].isScript() && !script.mayHaveRepeated(fitting[0]) {
		stop.CallID, stop.Name = "", ""
		stop.relayed.NotRun = stop.outcome() == record.OutcomeError
		fitting[0].add(stop)
	}
}

// mayHaveRepeated reports whether a call that only the gateway saw may stand for several commands, as in a loop. Those
// before the one that was stopped have run.
func (script *askedScript) mayHaveRepeated(d *Deed) bool {
	return !d.isReported() && bool(askedIn(d.Steps).relayed.Computed) && !bool(script.call.relayed.Straight)
}
