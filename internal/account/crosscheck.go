package account

import (
	"slices"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// This file gives each call its confirmation. docs/reference/coverage.md has the rules.

// crossCheck completes the calls with what the gateway saw, and marks those that hooks have missed.
func (sc *scene) crossCheck(calls []*Deed) []*Deed {
	if !slices.ContainsFunc(sc.steps, (*Step).isRelayed) {
		return calls
	}
	calls, possible := sc.withAskedScripts(withProvidersCalls(calls))
	for _, d := range calls {
		d.preferClientsOutcome()
	}
	sc.markUnhooked(slices.Concat(calls, possible))

	// Where the client reports nothing at all, the text of its scripts is the only account of them.
	reports := map[party]bool{}
	for _, s := range sc.steps {
		reports[s.party] = reports[s.party] || s.client != nil
	}
	return append(calls, those(possible, func(d *Deed) bool { return d.isUnhooked || !reports[d.party] && !reports[trusted] })...)
}

// preferClientsOutcome lets the gateway's result count only where the client's own sources say less. That result is
// the client's word too, and is read from text that a tool may have written.
func (d *Deed) preferClientsOutcome() {
	own := d.clientsSteps()
	hasOutcome := outcomeOf(own) != record.OutcomeUnknown
	hasRun := slices.ContainsFunc(own, func(s *Step) bool { return s.Kind == record.ToolResult && s.channel == source.Hook })
	decider := deciderOf(own)
	wasAllowed := decider != nil && decider.verdict() == record.Allow
	for _, s := range those(d.Steps, (*Step).isRelayed) {
		isDenial := s.verdict() == record.Deny
		switch {
		case hasOutcome || hasRun && isDenial:
			s.Status, s.StatedDecision, s.DecidedBy = "", "", ""
			s.ExitCode = nil
		case wasAllowed && isDenial && s.DecidedBy == "user":
			// Claude Code has the same words for a call that a person refuses, and for one that they stop.
			s.Status, s.StatedDecision, s.DecidedBy = record.OutcomeInterrupted, "", ""
		}
	}
}

func (d *Deed) describeConfirmation(c *record.Call) {
	ask := askedIn(d.Steps)
	c.Unhooked = d.isUnhooked
	c.AtProvider = ask != nil && bool(ask.relayed.AtProvider)
	switch {
	case c.Disputed != nil:
		c.Confirmation = record.Contradicted
	case ask != nil && !d.has((*Step).vouchesForCall):
		c.Confirmation = record.GatewayOnly
	case ask == nil || bool(ask.relayed.Computed):
		c.Confirmation = record.ClientOnly
	default:
		c.Confirmation = record.Confirmed
	}
}

// vouchesForCall reports whether a source other than the gateway says that the client took up a call of some tool.
func (s *Step) vouchesForCall() bool {
	return !s.isRelayed() && (s.Name == scriptCommand || s.Name != "" && s.showsCall())
}
