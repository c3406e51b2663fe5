package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// A row has room for this many commands, and for this many files of each sort. JSON has all.
const (
	commandsShown = 6
	filesShown    = 4
)

// Work says what a call ran or named, as in "cd; rm -r -f /srv/app/reports".
func Work(c *record.Call) string {
	if c.Shape == nil {
		return strings.Join(slices.Concat(c.Programs, c.Paths), ", ")
	}
	var commands []string
	isNamed := map[string]bool{}
	for _, command := range c.Shape.Commands {
		commands = lists.Union(commands, Command(command))
		for _, path := range command.Paths {
			isNamed[path] = true
		}
	}
	words := lists.Union(nil, firstFew(commands, commandsShown, "; "))
	// These are the files of a patch.
	further := slices.DeleteFunc(slices.Clone(c.Paths), func(path string) bool { return isNamed[path] })
	words = lists.Union(words, firstFew(further, filesShown, " "))
	switch {
	case c.Shape.Unparsed && words == nil:
		words = append(words, "(the command could not be parsed)")
	case c.Shape.Unparsed:
		words = append(words, "(part of the command could not be parsed)")
	case c.Shape.Cut:
		words = append(words, "(the command is longer)")
	}
	if c.Shape.Unfinished {
		words = append(words, "(typed without Enter, so it may go on or never have run)")
	}
	if c.TypedInto != nil {
		words = append(words, "(typed into "+cmp.Or(strings.Join(c.TypedInto.Programs, ", "), "an open process")+")")
	}
	return strings.Join(words, " ")
}

// Command words one command of a shape. "?" stands for a program that is not named.
func Command(c record.Command) string {
	words := slices.Concat([]string{cmp.Or(c.Program, "?")}, c.Subcommands, c.Options, c.Hosts)
	files := slices.Clone(c.Paths)
	// These write only through a redirection, which their names do not tell.
	if slices.Contains([]string{"", "echo", "printf", "cat"}, c.Program) {
		for i, file := range files {
			if slices.Contains(c.Writes, file) {
				files[i] = "> " + file
			}
		}
	}
	if len(files) > 0 {
		words = append(words, firstFew(files, filesShown, " "))
	}
	return strings.Join(words, " ")
}

func firstFew(items []string, most int, separator string) string {
	if len(items) > most {
		items = append(items[:most:most], fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(items, separator)
}

// Changes says what changed while a call ran, or why that is not known. It is empty if nothing did, or no hook saw the call.
func Changes(c *record.Call) string {
	var notes []string
	if len(c.Changed)+c.MoreChanged > 0 {
		notes = append(notes, "changed while it ran: "+ChangeList(c.Changed, c.MoreChanged, c.Scanned))
	}
	if c.NotScanned != "" {
		notes = append(notes, "not scanned: "+c.NotScanned)
	}
	if leavesTree(c) {
		notes = append(notes, "not scanned: what it did outside "+c.Scanned)
	}
	if c.Overlapped && notes != nil {
		notes = append(notes, "overlapped with other activity")
	}
	if notes == nil {
		return ""
	}
	return "[" + strings.Join(notes, "; ") + "]"
}

// leavesTree reports whether a command moves out of the work tree that was scanned, or writes outside it.
func leavesTree(c *record.Call) bool {
	if c.Scanned == "" || c.Shape == nil {
		return false
	}
	tree := filter.NewPlace(c.Scanned)
	isOutside := func(path string) bool { return !tree.Has(path) }
	writesOutside := func(command record.Command) bool { return slices.ContainsFunc(command.Writes, isOutside) }
	return c.Shape.Dir != "" && isOutside(c.Shape.Dir) || slices.ContainsFunc(c.Shape.Commands, writesOutside)
}

// ChangeList words changes, as in "deleted a.txt, b.txt; created c.txt". It spells paths from the root of their work tree.
func ChangeList(changes []record.FileChange, more int, tree string) string {
	var parts []string
	for _, how := range []string{record.Deleted, record.Modified, record.Created} {
		var files []string
		for _, c := range changes {
			if c.Change == how {
				files = append(files, FromTree(c.Path, tree))
			}
		}
		if files != nil {
			parts = append(parts, how+" "+firstFew(files, filesShown, ", "))
		}
	}
	if more > 0 {
		parts = append(parts, "the list is cut, and lacks "+usertext.Count(more, "file", "files"))
	}
	return strings.Join(parts, "; ")
}

// FromTree spells a path from a folder, if it lies in that.
func FromTree(path, tree string) string {
	rest, isInside := strings.CutPrefix(path, tree)
	if tree == "" || !isInside || len(rest) < 2 || !strings.ContainsAny(rest[:1], `/\`) {
		return path
	}
	return rest[1:]
}

// WithChangesFirstAt puts first, among a call's changes, those at a path.
func WithChangesFirstAt(path string, c record.Call) record.Call {
	place := filter.NewPlace(path)
	var at, elsewhere []record.FileChange
	for _, change := range c.Changed {
		if place.Has(change.Path) || place.IsWithin(change.Path) {
			at = append(at, change)
		} else {
			elsewhere = append(elsewhere, change)
		}
	}
	c.Changed = slices.Concat(at, elsewhere)
	return c
}

// IsShell reports whether a call ran a shell command.
func IsShell(c *record.Call) bool { return len(c.Programs) > 0 || c.Shape != nil }
