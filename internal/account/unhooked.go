package account

import (
	"cmp"
	"slices"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A call is unhooked if the gateway saw the model ask for it, it ran, and no hook saw it, though hooks were expected.
//
// Whether it ran is not always plain: an error may be a refusal, and a script may skip a call. A working hook
// sees every call that runs, so such a call counts only where more shows that the hooks were silent.

// A chance says whether a call that no hook saw should have been seen.
type chance int

const (
	didNotRun chance = iota
	mayHaveRun
	ran
)

// markUnhooked looks at each silence of the hooks: the calls that were asked for between two of their steps.
func (sc *scene) markUnhooked(calls []*Deed) {
	missed := those(calls, func(d *Deed) bool {
		ask := askedIn(d.Steps)
		return ask != nil && !bool(ask.relayed.AtProvider) && !bool(ask.relayed.Internal) && d.firstHook() == nil
	})
	for _, own := range groupBy(missed, func(d *Deed) party { return askedIn(d.Steps).party }) {
		hooks := sc.hooksOf(askedIn(own[0].Steps))
		hooksBefore := func(d *Deed) int {
			n, _ := slices.BinarySearchFunc(hooks, askedIn(d.Steps), bySeq)
			return n
		}
		own = those(own, func(d *Deed) bool {
			isExpected := bool(askedIn(d.Steps).relayed.HooksExpected) || hooksBefore(d) > 0
			return isExpected && d.chance() != didNotRun && !d.mayBeAmong(hooks[hooksBefore(d):])
		})
		for _, silence := range groupBy(own, hooksBefore) {
			isLast := hooksBefore(silence[0]) == len(hooks)
			isProven := hooks == nil || isLast && countScripts(silence) > 1
			isProven = isProven || slices.ContainsFunc(silence, func(d *Deed) bool { return d.chance() == ran })
			for _, d := range silence {
				d.isUnhooked = isProven
			}
		}
	}
}

// hooksOf returns the steps of the hooks that may speak of an ask's call, in the order of the record.
func (sc *scene) hooksOf(ask *Step) []*Step {
	hooks := those(slices.Concat(sc.steps, sc.lostHooks), func(s *Step) bool {
		isOwn := s.MayJoin(ask) || s.Bare && s.Token == ask.Token
		return s.channel == source.Hook && s.client.NamesSession && isOwn
	})
	slices.SortFunc(hooks, bySeq)
	return hooks
}

// mayBeAmong reports whether the call's hook may be among later steps, with its details erased or withheld.
func (d *Deed) mayBeAmong(later []*Step) bool {
	last := slices.MaxFunc(d.Steps, bySeq)
	if d.script != nil {
		last = cmp.Or(d.script.result, last)
	}
	for _, s := range later[:min(len(later), mostHeld)] {
		if s.Bare && s.Kind == record.ToolCall && s.Seq < last.Seq {
			return true
		}
	}
	return false
}

// countScripts counts the scripts that ran to their ends with a call in their text for which hooks run.
func countScripts(calls []*Deed) int {
	scripts := map[*askedScript]bool{}
	for _, d := range calls {
		if d.script != nil && d.script.result != nil && d.script.result.outcome() == record.OutcomeOK && d.isAlwaysHooked() {
			scripts[d.script] = true
		}
	}
	return len(scripts)
}

// isAlwaysHooked is false for the tools of Codex for which it, or an older version, runs no hook.
func (d *Deed) isAlwaysHooked() bool {
	isOfCodex := askedIn(d.Steps).Product() == source.Codex
	return !isOfCodex || sameTool(d.Name, "Bash") || d.Name == "apply_patch" || isMCPTool(d.Name)
}

func (d *Deed) chance() chance {
	c := d.chanceOfRun()
	if !d.isAlwaysHooked() {
		return min(c, mayHaveRun)
	}
	return c
}

func (d *Deed) chanceOfRun() chance {
	outcome := outcomeOf(d.Steps)
	switch {
	case outcome == record.OutcomeDenied:
		return didNotRun
	case d.has(func(s *Step) bool { return s.outcome() != "" && s.showsRun() }):
		return ran
	case d.has(func(s *Step) bool { return s.isRelayed() && bool(s.relayed.NotRun) }):
		return didNotRun
	case outcome != record.OutcomeUnknown:
		return mayHaveRun
	case d.hasKind(record.ToolResult):
		return ran
	case d.script == nil || d.script.result == nil:
		return didNotRun // as far as anyone can tell: the client may have dropped the reply, and asked again
	case bool(d.script.result.relayed.NotRun) && d.script.result.innerTool == "":
		return didNotRun // nor did its script
	case d.script.hasRunThrough():
		return ran
	}
	return mayHaveRun
}
