package account

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/record"
)

// work is what steps say that a call worked on. Its paths are absolute where a folder is known.
type work struct {
	programs, paths []string
	shape           *record.Shape
	// isPartial is set if the steps may leave out a program or a file.
	isPartial bool
}

// folderOf returns the folder in which a call started, or "".
func folderOf(steps []*Step) string {
	var folder string
	for _, s := range steps {
		// A hook gives a result the folder in which the command has left the shell.
		hasMoved := s.channel == source.Hook && s.Kind == record.ToolResult && s.Shape != nil && s.Shape.Dir != ""
		if !hasMoved {
			folder = cmp.Or(folder, s.Cwd)
		}
	}
	return folder
}

// workOf returns the work of a call that started in a folder.
func workOf(steps []*Step, folder string) (w work) {
	from := origin{folder: folder}
	for _, s := range steps {
		from.home = cmp.Or(from.home, s.home)
	}
	if from.home == "" {
		from.home = homeShownBy(steps)
	}
	for _, s := range steps {
		if s.Shape != nil {
			w.addShape(from.shape(s.Shape))
		}
	}
	for _, s := range steps {
		start := from
		if s.Shape == nil {
			start.folder = s.folderOfPaths(folder)
			w.isPartial = w.isPartial || s.Program != "" && w.shape == nil
		}
		w.programs = lists.Union(w.programs, s.Program)
		w.paths = append(w.paths, start.paths(s.Paths)...)
	}
	w.paths = distinct(w.paths)
	return w
}

// folderOfPaths returns the folder from which a step's own paths start, in a call that started in a folder. Claude
// Code writes a call's line in its transcript before the earlier calls of that reply have run, and those may move.
func (s *Step) folderOfPaths(folder string) string {
	if s.isFromTranscript() && s.isOf(source.Claude) {
		return cmp.Or(folder, s.Cwd)
	}
	return cmp.Or(s.Cwd, folder)
}

// homeShownBy returns the home folder if one step has a file as "~/notes.txt", and another has it in full. Claude Code
// spells such a path out for its hooks.
func homeShownBy(steps []*Step) string {
	at := slices.IndexFunc(steps, func(s *Step) bool { return s.fileInHome() != "" })
	if at < 0 {
		return ""
	}
	inHome := steps[at].fileInHome()
	for _, s := range those(steps, (*Step).namesOneFile) {
		if home, isSame := strings.CutSuffix(s.Paths[0], inHome); isSame && filter.IsAbsolute(home) {
			return home
		}
	}
	return ""
}

func (s *Step) namesOneFile() bool { return s.Shape == nil && len(s.Paths) == 1 }

// fileInHome returns "/notes.txt" for a step whose one file is "~/notes.txt", and otherwise "".
func (s *Step) fileInHome() string {
	if !s.namesOneFile() || !strings.HasPrefix(s.Paths[0], "~/") || strings.Contains(s.Paths[0], "..") {
		return ""
	}
	return strings.TrimSuffix(path.Clean(s.Paths[0][1:]), "/")
}

// addShape takes one more source's shape. That is usually the same, but a hook may have rewritten the command.
func (w *work) addShape(shape *record.Shape) {
	isFirst := w.shape == nil
	if isFirst {
		w.shape = &record.Shape{Dir: shape.Dir, Unparsed: shape.Unparsed, Cut: shape.Cut, Unfinished: shape.Unfinished}
	}
	known := w.shape.Commands
	for i, c := range shape.Commands {
		w.programs = lists.Union(w.programs, c.Program)
		w.paths = append(w.paths, c.Paths...)
		w.isPartial = w.isPartial || c.Program == ""
		if isFirst || !hasCommand(known, i, c) {
			w.shape.Commands = append(w.shape.Commands, c)
		}
	}
	w.isPartial = w.isPartial || shape.Unparsed || shape.Cut
}

// hasCommand reports whether commands has what another source gives as its command at this place.
// A server cannot name a program that only the host has.
func hasCommand(commands []record.Command, place int, c record.Command) bool {
	if place < len(commands) && c.Program == "" && slices.Equal(c.Paths, commands[place].Paths) {
		return true
	}
	return slices.ContainsFunc(commands, func(other record.Command) bool {
		return haveSameWords(c, other) && slices.Equal(c.Paths, other.Paths) && slices.Equal(c.RunsOutputOf, other.RunsOutputOf)
	})
}

// haveSameWords compares the programs, subcommands, options and hosts of two commands.
func haveSameWords(a, b record.Command) bool {
	isSameAction := a.Program == b.Program && slices.Equal(a.Subcommands, b.Subcommands)
	return isSameAction && slices.Equal(a.Options, b.Options) && slices.Equal(a.Hosts, b.Hosts)
}

// An origin is where a command's paths start. Either folder may be unknown.
type origin struct{ folder, home string }

func (o origin) path(p string) string {
	if inHome, isInHome := strings.CutPrefix(p+"/", "~/"); isInHome && o.home != "" {
		return filter.Resolved(o.home, "./"+inHome)
	}
	return filter.Resolved(o.folder, p)
}

func (o origin) paths(paths []string) (resolved []string) {
	for _, p := range paths {
		resolved = append(resolved, o.path(p))
	}
	return resolved
}

func (o origin) shape(shape *record.Shape) *record.Shape {
	resolved := *shape
	if shape.Dir != "" {
		resolved.Dir = o.path(shape.Dir)
	}
	resolved.Commands = slices.Clone(shape.Commands)
	for i := range resolved.Commands {
		c := &resolved.Commands[i]
		c.Paths = o.paths(c.Paths)
		c.Writes = o.paths(c.Writes)
	}
	return &resolved
}

// contradicts is false if one of two sources only says less than the other.
func (w work) contradicts(other work) bool {
	// Claude Code takes a cd into the current folder off a command, and not every source shows that.
	isNoCd := func(program string) bool { return program != "cd" }
	programs, otherPrograms := those(w.programs, isNoCd), those(other.programs, isNoCd)
	if programs != nil && otherPrograms != nil {
		sharesNone := !slices.ContainsFunc(programs, func(p string) bool { return slices.Contains(otherPrograms, p) })
		if sharesNone || w.lacks(programs, otherPrograms) || other.lacks(otherPrograms, programs) {
			return true
		}
	}
	if !w.hasOnlyAbsolutePaths() || !other.hasOnlyAbsolutePaths() {
		return false // a source with no folder cannot spell a path as the others do
	}
	return w.lacks(w.paths, other.paths) || other.lacks(other.paths, w.paths)
}

// lacks reports whether a list of the work's is whole, and has not all that is wanted.
func (w work) lacks(own, wanted []string) bool {
	has := map[string]bool{}
	for _, item := range own {
		has[item] = true
	}
	return !w.isPartial && slices.ContainsFunc(wanted, func(item string) bool { return !has[item] })
}

func (w work) hasOnlyAbsolutePaths() bool {
	return len(w.paths) > 0 && !slices.ContainsFunc(w.paths, func(p string) bool { return !filter.IsAbsolute(p) })
}

// disagreeOnWorkOrDecision reports whether two of a call's sources contradict each other.
func disagreeOnWorkOrDecision(steps []*Step, folder string) bool {
	var decision agreed
	var said []work
	for _, lane := range groupBy(steps, (*Step).lane) {
		if decider := deciderOf(lane); decider != nil {
			decision.add(decider.verdict())
		}
		w := workOf(lane, folder).spelledAlike()
		if slices.ContainsFunc(said[:min(len(said), lookBack)], w.contradicts) {
			return true
		}
		said = append(said, w)
	}
	return decision.differs
}

// Work returns the programs, paths and shape of a step that is part of no deed.
func (s *Step) Work() *record.Call {
	steps := []*Step{s}
	w := workOf(steps, folderOf(steps))
	return &record.Call{Programs: w.programs, Paths: w.paths, Shape: w.shape}
}
