package hookconfig

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tailscale/hujson"

	"github.com/deedlog/deedlog/internal/source"
)

// A client lets the tool run when it has to stop a hook, so the hook gives up first,
// and failing that the gate around it.
const (
	// patience is the time limit that an installed hook sets itself.
	patience      = 25 * time.Second
	gateSeconds   = 28
	clientSeconds = 45
)

// An Installed is one of deedlog's hooks in a file.
type Installed struct {
	Event string
	// Name is what the client calls it.
	Name string
	Argv []string
	Form Form
	// Timeout is the client's limit.
	Timeout time.Duration
	// Partial is set if the client would not run it for every call and wait for it.
	Partial bool
	// Current is set if it is just as [File.Install] would write it.
	Current bool

	handler           handler
	matcher           *string
	groupIndex, index int
}

// StartsWithQuote reports whether the command has its program in quotes, as only POSIX shells take it.
func (h Installed) StartsWithQuote() bool {
	return strings.HasPrefix(h.handler.Command, "'") || strings.HasPrefix(h.handler.Command, `"`)
}

// Installed lists deedlog's hooks for an agent.
func (f *File) Installed(a Agent) (all []Installed) {
	hooks, _ := valueOf(member(f.root(), "hooks")).(*hujson.Object)
	if hooks == nil {
		return nil
	}
	for _, event := range hooks.Members {
		for groupIndex, g := range elements(&event.Value) {
			for _, h := range installedIn(g, a, nameOf(event)) {
				h.groupIndex = groupIndex
				all = append(all, h)
			}
		}
	}
	return all
}

// installedIn lists those in one entry of an event, which is a group of hooks or a hook.
func installedIn(entry hujson.Value, a Agent, event string) (all []Installed) {
	var only struct {
		Matcher *string `json:"matcher"`
	}
	err := source.Decode(plainJSON(entry), &only)
	matchesAll := err == nil && (only.Matcher == nil || slices.Contains([]string{"", "*", ".*"}, *only.Matcher))
	for index, element := range a.handlersIn(&entry) {
		var h handler
		wellFormed := source.Decode(plainJSON(*element), &h) == nil && (h.Type == "command" || h.Type == "" && a.commands.isFlat)
		argv, form := h.parse(a)
		if form == absent {
			continue
		}
		partial := !matchesAll || !wellFormed || h.Async || h.If != ""
		timeout := time.Duration(cmp.Or(h.TimeoutSec, h.Timeout) * float64(a.commands.timeoutUnit))
		all = append(all, Installed{
			Event:   event,
			Name:    cmp.Or(h.Name, h.Command),
			Argv:    argv,
			Form:    form,
			Timeout: cmp.Or(timeout, a.commands.defaultTimeout),
			Partial: partial,
			Current: !partial && reflect.DeepEqual(h, a.handlerFor(event, argv)),
			handler: h,
			matcher: only.Matcher,
			index:   index,
		})
	}
	return all
}

// handlersIn returns those of a group, or the entry itself where that is a hook.
func (a Agent) handlersIn(entry *hujson.Value) (handlers []*hujson.Value) {
	if a.commands.isFlat && handlersOf(entry) == nil {
		return []*hujson.Value{entry}
	}
	list := elements(handlersOf(entry))
	for i := range list {
		handlers = append(handlers, &list[i])
	}
	return handlers
}

func valueOf(v *hujson.Value) hujson.ValueTrimmed {
	if v == nil {
		return nil
	}
	return v.Value
}

func elements(v *hujson.Value) []hujson.Value {
	if a, ok := valueOf(v).(*hujson.Array); ok {
		return a.Elements
	}
	return nil
}

func handlersOf(g *hujson.Value) *hujson.Value {
	if o, ok := g.Value.(*hujson.Object); ok {
		return member(o, "hooks")
	}
	return nil
}

// Install sets a command as the hook of each of the agent's events. A hook of
// deedlog's that is already so stays as it is written, and any other one is replaced.
func (f *File) Install(a Agent, argv []string) error {
	if a.commands.isFlat && !f.isAmongOtherSettings() {
		f.layout.ensure(f.root(), 0, "version", hujson.Int(1))
	}
	hooks, ok := f.layout.ensure(f.root(), 0, "hooks", new(hujson.Object)).(*hujson.Object)
	if !ok {
		return fmt.Errorf(`%s cannot be used: its "hooks" is not an object`, f.Path)
	}
	installed := f.Installed(a)
	for _, event := range a.Events {
		groups, ok := f.layout.ensure(hooks, 1, event, new(hujson.Array)).(*hujson.Array)
		if !ok {
			return fmt.Errorf(`%s cannot be used: its hooks for %s are not a list`, f.Path, event)
		}
		present := slices.DeleteFunc(slices.Clone(installed), func(i Installed) bool {
			return i.Event != event || i.Form == Compound
		})
		if len(present) == 1 && slices.Equal(present[0].Argv, argv) && present[0].Current {
			continue
		}
		if len(present) == 1 && !present[0].Partial {
			// Codex trusts a hook by its position, so no other may move.
			old := a.handlersIn(&groups.Elements[present[0].groupIndex])[present[0].index]
			replacement, err := f.layout.value(a.handlerFor(event, argv), a.handlerDepth())
			if err != nil {
				return fmt.Errorf("the command cannot be written as JSON: %w", err)
			}
			old.Value = replacement.Value
			continue
		}
		dropHandlers(member(hooks, event), a)
		if err := f.layout.push(groups, 2, a.entryFor(event, argv)); err != nil {
			return fmt.Errorf("the command cannot be written as JSON: %w", err)
		}
	}
	return nil
}

// entryFor returns what an event lists for a hook.
func (a Agent) entryFor(event string, argv []string) any {
	if a.commands.isFlat {
		return a.handlerFor(event, argv)
	}
	return group{Hooks: []handler{a.handlerFor(event, argv)}}
}

// handlerDepth is how deep a hook stands in its file.
func (a Agent) handlerDepth() int {
	if a.commands.isFlat {
		return 3
	}
	return 4
}

// dropHandlers takes deedlog's hooks out of an event's entries, and reports whether
// that has left none.
func dropHandlers(entries *hujson.Value, a Agent) (emptied bool) {
	isOurs := func(h *hujson.Value) bool {
		_, form := source.As[handler](plainJSON(*h)).parse(a)
		return form == Plain || form == Expanded
	}
	return dropElements(entries, func(entry *hujson.Value) bool {
		if handlers := handlersOf(entry); handlers != nil {
			return dropElements(handlers, isOurs)
		}
		return a.commands.isFlat && isOurs(entry)
	})
}

// Uninstall removes deedlog's hooks for an agent, its telemetry, its gateway, and what that leaves empty.
func (f *File) Uninstall(a Agent) {
	f.DropGateway()
	f.DropTelemetry()
	dropMembers(&f.doc, func(name string, hooks *hujson.Value) bool {
		if name != "hooks" {
			return false
		}
		return dropMembers(hooks, func(_ string, groups *hujson.Value) bool { return dropHandlers(groups, a) })
	})
	hasOnlyVersion := len(f.root().Members) == 1 && member(f.root(), "version") != nil
	f.isSpent = a.commands.isFlat && hasOnlyVersion
}
