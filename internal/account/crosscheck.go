package account

import (
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// This file compares what the model asked for with what the client reports. docs/reference/coverage.md has the rules.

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

// canCompare reports whether two steps have MACs of their commands. The server makes those for each owner.
func (s *Step) canCompare(other *Step) bool {
	return s != nil && s.commandMAC != "" && other.commandMAC != "" && filter.Folded(s.Owner) == filter.Folded(other.Owner)
}

// hasOtherCommandThan is for an ask, which may be nil.
func (s *Step) hasOtherCommandThan(reported *Step) bool {
	return !reported.isRelayed() && s.canCompare(reported) && s.commandMAC != reported.commandMAC
}

// hasOtherToolThan is for an ask. A source other than a hook may put a tool's group before its name, or leave that out.
func (s *Step) hasOtherToolThan(reported *Step) bool {
	if !reported.isAboutCall() || reported.isBackground || s.asksFor(reported.toolOrModel()) {
		return false
	}
	asked, named := strings.ToLower(lettersOf(s.Name)), strings.ToLower(lettersOf(reported.Name))
	return reported.channel == source.Hook || !strings.HasSuffix(asked, named) && !strings.HasSuffix(named, asked)
}

// hasWorkLeftOutBy is for an ask. Other sources may say less than the model did, but a hook is told each command and file.
func (s *Step) hasWorkLeftOutBy(reported []*Step) bool {
	hooks := those(reported, func(r *Step) bool {
		return r.channel == source.Hook && r.isAboutCall() && r.Kind != record.Approval && !r.isBackground
	})
	return hooks != nil && s.hasCommandOrFile() && !slices.ContainsFunc(hooks, (*Step).hasCommandOrFile)
}

func (s *Step) hasCommandOrFile() bool {
	return s.commitsToCommand || s.Shape != nil || s.Program != "" || s.Paths != nil
}

// hasOtherFileInHomeThan is for an ask. The gateway does not know the home folder, so only the rest of such a path is compared.
func (s *Step) hasOtherFileInHomeThan(reported *Step) bool {
	if s.fileInHome() == "" || !reported.namesOneFile() || !filter.IsAbsolute(reported.Paths[0]) {
		return false
	}
	return !strings.HasSuffix(filter.Folded(spelledAlike(reported.Paths[0])), filter.Folded(s.fileInHome()))
}

// differsFromAsked reports whether the client names another tool, command or file than the model did.
func (d *Deed) differsFromAsked() bool {
	ask := askedIn(d.Steps)
	if ask == nil || ask.isWrapper || bool(ask.relayed.Computed) {
		return false
	}
	reported := d.clientsSteps()
	if slices.ContainsFunc(reported, ask.hasOtherToolThan) || slices.ContainsFunc(reported, ask.hasOtherCommandThan) {
		return true
	}
	if slices.ContainsFunc(reported, ask.hasOtherFileInHomeThan) || ask.hasWorkLeftOutBy(reported) {
		return true
	}
	asked := workOf(those(d.Steps, func(s *Step) bool { return s.isRelayed() && s.Kind != record.ToolResult }), d.folder)
	// Equal commands may have other shapes, as where the hook and the server are of different releases.
	if same := those(reported, ask.canCompare); same != nil {
		return asked.endsElsewhere(workOf(same[:1], d.folder), d.folder)
	}
	for _, lane := range groupBy(reported, (*Step).lane) {
		if asked.spelledAlike().contradicts(workOf(lane, d.folder).spelledAlike()) {
			return true
		}
	}
	return false
}

// asksFor reports whether an ask is for the tool that a client calls so. A script spells names as JavaScript allows.
func (s *Step) asksFor(tool string) bool {
	return sameTool(s.Name, tool) || s.relayed.Script != "" && (lettersOf(s.Name) == lettersOf(tool))
}

// endsElsewhere compares the folders to which two commands move, which their MACs leave out.
func (w work) endsElsewhere(other work, start string) bool {
	folderAfter := func(w work) string {
		if w.shape == nil || w.shape.Dir == "" {
			return start
		}
		return w.shape.Dir
	}
	one, another := folderAfter(w), folderAfter(other)
	return filter.IsAbsolute(one) && filter.IsAbsolute(another) && spelledAlike(one) != spelledAlike(another)
}

// spelledAlike undoes what a client does to a path before it tells its hooks.
func (w work) spelledAlike() work {
	paths := make([]string, len(w.paths))
	for i, path := range w.paths {
		paths[i] = spelledAlike(path)
	}
	w.paths = paths
	return w
}

func spelledAlike(path string) string {
	if source.IsOnWindows(path) {
		path = filter.Folded(path)
	}
	return filter.Located("", path)
}
