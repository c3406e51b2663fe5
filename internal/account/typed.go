package account

import (
	"cmp"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// Codex can leave a shell open, and type commands into it. No hook sees those, and nobody is asked to approve them.

// isTyped reports whether the call typed a line into a process.
func (d *Deed) isTyped() bool {
	return d.Name == source.TypingTool && d.has(func(s *Step) bool { return s.Shape != nil && s.isOf(source.Codex) })
}

// typedIn returns a call for each line that a script types, unless another source shows such a call inside it.
func typedIn(script *Deed, inside []*Deed) (calls []*Deed) {
	if slices.ContainsFunc(inside, func(d *Deed) bool { return d.Name == source.TypingTool }) {
		return nil
	}
	for _, s := range script.Steps {
		if s.Name == scriptCommand && s.innerTool == source.TypingTool {
			call := newDeed(record.ToolCall, s)
			call.Name = source.TypingTool
			call.party = script.party
			calls = append(calls, call)
		}
	}
	return calls
}

// followTyping gives each typed line its shell, and the folder in which the lines before it have left that shell.
func (sc *scene) followTyping() {
	sc.typed = those(sc.deeds, (*Deed).isTyped)
	if sc.typed == nil {
		return
	}
	slices.SortStableFunc(sc.typed, func(a, b *Deed) int { return a.began().Compare(b.began()) })
	calls := those(sc.deeds, func(d *Deed) bool { return d.Kind == record.ToolCall })
	sortDeeds(calls)
	var open []*Deed
	folders := map[*Deed]string{}
	for _, d := range calls {
		open = slices.DeleteFunc(open, func(shell *Deed) bool { return shell.endedBefore(d.began()) })
		switch {
		case d.isTyped():
			d.shell = shellOf(d, open)
			if d.shell != nil {
				d.shell.wasTypedInto = true
				d.folder = folders[d.shell]
				folders[d.shell] = d.folderAfter()
			}
		case sameTool(d.Name, "Bash") && outcomeOf(d.Steps) != record.OutcomeDenied:
			open = append(open[max(len(open)-lookBack, 0):], d)
			folders[d] = d.folderAfter()
		}
	}
}

// endedBefore goes by what Codex says of a process. A result in its log events may only be the first output.
func (d *Deed) endedBefore(moment time.Time) bool {
	return d.has(func(s *Step) bool {
		isEnd := s.outcome() != "" || s.Kind == record.ToolResult && s.channel == source.Hook
		return isEnd && s.Time.Before(moment)
	})
}

// shellOf returns the open call into which a line was typed, if that is certain.
func shellOf(typed *Deed, open []*Deed) *Deed {
	process := func(s *Step) string { return s.process }
	id := typed.first(process)
	fitting := those(open, func(shell *Deed) bool {
		mayBeOwn := typed.party == shell.party || typed.party == trusted
		isOtherProcess := id != "" && shell.first(process) != "" && shell.first(process) != id
		return mayBeOwn && shell.Agent == typed.Agent && !isOtherProcess
	})
	if named := those(fitting, func(shell *Deed) bool { return id != "" && shell.first(process) == id }); named != nil {
		return named[len(named)-1]
	}
	if len(fitting) > 1 {
		fitting = those(fitting, (*Deed).opensShell) // the others are more likely calls that were refused
	}
	if len(fitting) != 1 {
		return nil
	}
	return fitting[0]
}

// opensShell reports whether the call's last command is a shell on this host.
func (d *Deed) opensShell() bool {
	shape := workOf(d.Steps, "").shape
	if shape == nil || len(shape.Commands) == 0 {
		return false
	}
	isElsewhere := func(c record.Command) bool {
		return slices.Contains([]string{"ssh", "docker", "podman", "kubectl"}, c.Program)
	}
	last := shape.Commands[len(shape.Commands)-1].Program
	isShell := slices.Contains([]string{"sh", "bash", "zsh", "dash", "ksh", "fish", "pwsh", "powershell"}, last)
	return isShell && !slices.ContainsFunc(shape.Commands, isElsewhere)
}

// folderAfter returns the folder in which a shell's call, or a line that is typed into it, leaves that shell.
func (d *Deed) folderAfter() string {
	if !d.isTyped() && !d.opensShell() {
		return filter.UnknownFolder
	}
	var dir string
	if shape := workOf(d.Steps, d.folder).shape; shape != nil {
		dir = shape.Dir
	}
	return cmp.Or(dir, d.folder)
}
