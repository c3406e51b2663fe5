package shape

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/record"
)

// MaxSize bounds a shape as JSON.
const MaxSize = 12 << 10

// fit completes a shape with as much of the commands as it has room for.
func fit(shape record.Shape, commands []*command) record.Shape {
	for _, c := range commands {
		c.Paths, c.Writes = distinct(c.Paths), distinct(c.Writes)
	}
	commands = withoutRepeats(commands)
	for _, c := range commands {
		shape.Commands = append(shape.Commands, c.Command)
	}
	if Size(shape) <= MaxSize {
		return shape
	}
	shape.Cut, shape.Commands = true, nil
	shape.Commands = shed(merged(commands), MaxSize-Size(shape))
	return shape
}

func distinct(list []string) []string {
	if len(list) < 2 {
		return list
	}
	seen := make(map[string]bool, len(list))
	return slices.DeleteFunc(list, func(item string) bool {
		isRepeat := seen[item]
		seen[item] = true
		return isRepeat
	})
}

// withoutRepeats drops a command only together with its wrappers, so that each is still followed by what it runs.
func withoutRepeats(commands []*command) (kept []*command) {
	seen := map[string]bool{}
	var key []byte
	start := 0
	for i, c := range commands {
		key = fmt.Appendf(key, "%q%t%t", [][]string{{c.Program}, c.Subcommands, c.Options, c.Paths, c.Writes, c.Hosts, c.RunsOutputOf},
			c.MorePaths, c.Remote)
		if c.wraps && i+1 < len(commands) {
			continue
		}
		if !seen[string(key)] {
			seen[string(key)] = true
			kept = append(kept, commands[start:i+1]...)
		}
		key, start = key[:0], i+1
	}
	return kept
}

// merged makes one command of all that have the same program and subcommands. The tables bound how many are left.
// One with a grave option stays apart from those without, as "rm -r" does from "rm".
func merged(commands []*command) (kept []*command) {
	byName := map[string]*command{}
	for _, c := range commands {
		name := fmt.Sprint(c.Program, c.Subcommands, c.Remote, c.graveOptions != nil)
		first := byName[name]
		if first == nil {
			byName[name] = c
			kept = append(kept, c)
			continue
		}
		first.Options = lists.Union(first.Options, c.Options...)
		first.graveOptions = lists.Union(first.graveOptions, c.graveOptions...)
		first.RunsOutputOf = lists.Union(first.RunsOutputOf, c.RunsOutputOf...)
		first.Paths = append(first.Paths, c.Paths...)
		first.Writes = append(first.Writes, c.Writes...)
		first.Hosts = append(first.Hosts, c.Hosts...)
		first.MorePaths = first.MorePaths || c.MorePaths
	}
	for _, c := range kept {
		c.Paths, c.Writes, c.Hosts = distinct(c.Paths), distinct(c.Writes), distinct(c.Hosts)
	}
	return kept
}

// A cutting is a command of which parts are put back while there is room.
type cutting struct {
	whole  *command
	kept   record.Command
	isKept bool
	room   *int // shared by all
}

// shed returns what matters most of the commands, within a number of bytes.
func shed(commands []*command, room int) (kept []record.Command) {
	var all, graves, gravest []*cutting
	for _, c := range commands {
		part := &cutting{whole: c, room: &room}
		all = append(all, part)
		isGravest := c.graveOptions != nil || c.RunsOutputOf != nil
		if isGravest {
			gravest = append(gravest, part)
		}
		if isGravest || c.isGrave {
			graves = append(graves, part)
		}
	}
	const few = 4
	for _, pass := range []struct {
		commands []*cutting
		keep     func(*cutting)
	}{
		{gravest, (*cutting).keepName},
		{gravest, func(c *cutting) { c.keep(&c.kept.Options, c.whole.graveOptions...) }},
		{gravest, func(c *cutting) { c.keepSources(isGraveProgram) }},
		{graves, (*cutting).keepName},
		{all, (*cutting).keepName},
		{graves, func(c *cutting) { c.keepPaths(few, anything) }},
		{all, func(c *cutting) { c.keepPaths(few, isHidden) }},
		{all, func(c *cutting) { c.keep(&c.kept.Hosts, c.whole.Hosts[:min(few, len(c.whole.Hosts))]...) }},
		{graves, (*cutting).keepOptions},
		{graves, func(c *cutting) { c.keepSources(anything) }},
		{all, func(c *cutting) { c.keepPaths(MaxSize, isHidden) }},
		{graves, func(c *cutting) { c.keepPaths(MaxSize, anything) }},
		{all, (*cutting).keepOptions},
		{all, func(c *cutting) { c.keep(&c.kept.Hosts, c.whole.Hosts...) }},
		{all, func(c *cutting) { c.keepPaths(MaxSize, anything) }},
	} {
		for _, c := range pass.commands {
			pass.keep(c)
		}
	}
	for _, c := range all {
		if c.isKept {
			c.kept.MorePaths = c.whole.MorePaths || len(c.kept.Paths) < len(c.whole.Paths)
			kept = append(kept, c.kept)
		}
	}
	return kept
}

func anything(string) bool { return true }

// isHidden reports whether a path is where settings and credentials usually are.
func isHidden(file string) bool {
	return strings.HasPrefix(file, "~") || strings.HasPrefix(file, "/etc/") || strings.Contains("/"+file, "/.")
}

func isGraveProgram(name string) bool {
	known := lookUp(name)
	return known != nil && known.program().has(grave)
}

func (c *cutting) spend(bytes int) bool {
	if bytes > *c.room {
		return false
	}
	*c.room -= bytes
	return true
}

func (c *cutting) keepName() {
	name := record.Command{Program: c.whole.Program, Subcommands: c.whole.Subcommands, Remote: c.whole.Remote}
	name.MorePaths = c.whole.MorePaths || c.whole.Paths != nil
	if !c.isKept && c.spend(sizeOfCommand(name)) {
		c.kept, c.isKept = name, true
	}
}

func (c *cutting) keepOptions() { c.keep(&c.kept.Options, c.whole.Options...) }

func (c *cutting) keepSources(wanted func(string) bool) {
	for _, name := range c.whole.RunsOutputOf {
		if wanted(name) {
			c.keep(&c.kept.RunsOutputOf, name)
		}
	}
}

func (c *cutting) keep(list *[]string, items ...string) {
	for _, item := range items {
		cost := sizeOfText(item)
		if *list == nil {
			cost += sizeOfMember
		}
		if c.isKept && cost <= *c.room && !slices.Contains(*list, item) {
			*c.room -= cost
			*list = append(*list, item)
		}
	}
}

// keepPaths keeps a path together with its entry in Writes.
func (c *cutting) keepPaths(limit int, wanted func(string) bool) {
	for _, file := range c.whole.Paths {
		if len(c.kept.Paths) >= limit || 2*(sizeOfText(file)+sizeOfMember) > *c.room || !wanted(file) {
			continue
		}
		c.keep(&c.kept.Paths, file)
		if slices.Contains(c.whole.Writes, file) {
			c.keep(&c.kept.Writes, file)
		}
	}
}

// sizeOfMember is that of the longest member of a command, without its items.
const sizeOfMember = len(`"runs_output_of":[],`)

// Size is at least the length of a shape as JSON.
func Size(shape record.Shape) int {
	size := len(`{"commands":[],"dir":,"unparsed":true,"cut":true}`) + sizeOfText(shape.Dir)
	for _, c := range shape.Commands {
		size += sizeOfCommand(c)
	}
	return size
}

func sizeOfCommand(c record.Command) int {
	size := len(`{"program":},`) + sizeOfText(c.Program)
	if c.MorePaths {
		size += len(`"more_paths":true,`)
	}
	if c.Remote {
		size += len(`"remote":true,`)
	}
	for _, list := range [][]string{c.Subcommands, c.Options, c.Paths, c.Writes, c.Hosts, c.RunsOutputOf} {
		if len(list) > 0 {
			size += sizeOfMember
		}
		for _, item := range list {
			size += sizeOfText(item)
		}
	}
	return size
}

func sizeOfText(text string) int {
	size := len(`"",`) + len(text)
	for i := range len(text) {
		switch {
		case text[i] < ' ':
			size += len(`u0000`)
		case text[i] == '"', text[i] == '\\':
			size++
		}
	}
	return size
}
