package account

import (
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// This file compares what the model asked for with what the client reports. Its methods of a step are for an ask.

// differsFromAsked reports whether the client names another tool, command or file than the model did.
func (d *Deed) differsFromAsked() bool {
	ask := askedIn(d.Steps)
	if ask == nil || ask.isWrapper || bool(ask.relayed.Computed) {
		return false
	}
	reported := d.clientsSteps()
	if slices.ContainsFunc(reported, ask.hasOtherToolThan) || ask.hasOtherCommandThan(reported) {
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
	return slices.ContainsFunc(reported, ask.hasOtherWordsThan)
}

// hasOtherToolThan lets a source other than a hook put a tool's group before its name, or leave that out.
func (s *Step) hasOtherToolThan(reported *Step) bool {
	switch {
	case !reported.isAboutCall() || reported.isBackground:
		return false
	case reported.isOf(source.OpenCode) && reported.Name == "invalid":
		return false // which stands for any call that it cannot run
	case reported.channel == source.Hook:
		return !s.asksFor(reported.Name) || reported.Name == anyMCPTool
	case s.asksFor(reported.toolOrModel()):
		return false
	}
	asked, named := strings.ToLower(lettersOf(s.Name)), strings.ToLower(lettersOf(reported.Name))
	return !strings.HasSuffix(asked, named) && !strings.HasSuffix(named, asked)
}

// canCompare reports whether two steps have MACs of their commands. The server makes those for each owner.
func (s *Step) canCompare(other *Step) bool {
	return s.commandMAC != "" && other.commandMAC != "" && filter.Folded(s.Owner) == filter.Folded(other.Owner)
}

// hasOtherCommandThan goes by the MACs. A result has the folder to which its command has moved, so it is enough
// that one step with its command shows the cd that the client has dropped.
func (s *Step) hasOtherCommandThan(reported []*Step) bool {
	reported = those(reported, s.canCompare)
	isSame := map[string]bool{s.commandMAC: true}
	for _, r := range reported {
		if slices.ContainsFunc(r.cdMACs, func(mac string) bool { return slices.Contains(s.cdMACs, mac) }) {
			isSame[r.commandMAC] = true
		}
	}
	return slices.ContainsFunc(reported, func(r *Step) bool { return !isSame[r.commandMAC] })
}

// hasOtherWordsThan compares the programs, subcommands, options and hosts of a source that has the whole command, and no MAC.
func (s *Step) hasOtherWordsThan(reported *Step) bool {
	isWhole := func(shape *record.Shape) bool { return shape != nil && !shape.Unparsed && !shape.Cut }
	// Telemetry may cut a command short, and a refusal quotes it in a form of its own.
	hasCommand := reported.Kind == record.ToolCall || reported.Kind == record.ToolResult && reported.commitsToCommand
	isExact := hasCommand && (reported.channel == source.Hook || reported.isFromTranscript())
	if !isExact || !sameTool(s.Name, "Bash") || !isWhole(s.Shape) || !isWhole(reported.Shape) {
		return false
	}
	isNoCd := func(c record.Command) bool { return c.Program != "cd" }
	// Only the host can name some programs.
	mayBeSame := func(a, b record.Command) bool { return a.Program == "" || b.Program == "" || haveSameWords(a, b) }
	return !slices.EqualFunc(those(s.Shape.Commands, isNoCd), those(reported.Shape.Commands, isNoCd), mayBeSame)
}

// hasWorkLeftOutBy is only for hooks, which are told each command and file. Other sources may say less than the model did.
func (s *Step) hasWorkLeftOutBy(reported []*Step) bool {
	hooks := those(reported, func(r *Step) bool {
		return r.channel == source.Hook && r.isAboutCall() && r.Kind != record.Approval && !r.isBackground
	})
	return hooks != nil && s.hasCommandOrFile() && !slices.ContainsFunc(hooks, (*Step).hasCommandOrFile)
}

func (s *Step) hasCommandOrFile() bool {
	return s.commitsToCommand || s.Shape != nil || s.Program != "" || s.Paths != nil
}

// hasOtherFileInHomeThan compares only what follows the ~, since the gateway does not know the home folder.
func (s *Step) hasOtherFileInHomeThan(reported *Step) bool {
	if s.fileInHome() == "" || !reported.namesOneFile() {
		return false
	}
	file := spelledAlike(filter.Resolved(reported.Cwd, reported.Paths[0]))
	return !strings.HasSuffix(filter.Folded(file), filter.Folded(s.fileInHome()))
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
