package hookconfig

import (
	"fmt"
	"slices"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/tailscale/hujson"

	"github.com/deedlog/deedlog/internal/source"
)

// A client lets the tool run when it has to stop a hook, so the hook must give up first.
const (
	// Patience is the time limit that an installed hook sets itself.
	Patience      = 25 * time.Second
	clientSeconds = 30
)

// An Installed is one of deedlog's hooks in a file.
type Installed struct {
	Event string
	Argv  []string
	Form  Form
	// Timeout is the client's limit, or 0 for its default.
	Timeout time.Duration
	// Partial is set if the client would not run it for every call and wait for it.
	Partial bool
}

// Installed lists deedlog's hooks for an agent.
func (f *File) Installed(a Agent) (all []Installed) {
	hooks, _ := valueOf(member(f.root(), "hooks")).(*hujson.Object)
	if hooks == nil {
		return nil
	}
	for _, event := range hooks.Members {
		for _, g := range elements(&event.Value) {
			var only struct {
				Matcher string `json:"matcher"`
			}
			matchesAll := source.Decode(g.Pack(), &only) == nil && slices.Contains([]string{"", "*", ".*"}, only.Matcher)
			for _, element := range elements(handlersOf(&g)) {
				var h handler
				wellFormed := source.Decode(element.Pack(), &h) == nil && h.Type == "command"
				if argv, form := h.parse(a); form != absent {
					partial := !matchesAll || !wellFormed || h.Async || h.If != ""
					all = append(all, Installed{nameOf(event), argv, form, time.Duration(h.Timeout * float64(time.Second)), partial})
				}
			}
		}
	}
	return all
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
// deedlog's that is already so stays where it is, and any other one is replaced.
func (f *File) Install(a Agent, argv []string) error {
	hooks, ok := f.layout.ensure(f.root(), 0, "hooks", new(hujson.Object)).(*hujson.Object)
	if !ok {
		return fmt.Errorf(`%s cannot be used: its "hooks" is not an object`, f.Path)
	}
	installed := f.Installed(a)
	for _, event := range a.Events {
		h := handler{Type: "command", Command: shellquote.Join(argv...), Timeout: clientSeconds}
		if a.takesArgs {
			h.Command, h.Args = argv[0], argv[1:]
		}
		if slices.Contains(a.brief, event) {
			h.Timeout = 3
		}
		groups, ok := f.layout.ensure(hooks, 1, event, new(hujson.Array)).(*hujson.Array)
		if !ok {
			return fmt.Errorf(`%s cannot be used: its hooks for %s are not a list`, f.Path, event)
		}
		present := slices.DeleteFunc(slices.Clone(installed), func(i Installed) bool { return i.Event != event || i.Form == Compound })
		if len(present) == 1 && slices.Equal(present[0].Argv, argv) && !present[0].Partial && present[0].Timeout.Seconds() == h.Timeout {
			continue
		}
		dropHandlers(member(hooks, event), a)
		if err := f.layout.push(groups, 2, group{Hooks: []handler{h}}); err != nil {
			return fmt.Errorf("the command cannot be written as JSON: %w", err)
		}
	}
	return nil
}

// dropHandlers takes deedlog's hooks out of an event's groups, and reports whether
// that has left none.
func dropHandlers(groups *hujson.Value, a Agent) (emptied bool) {
	return dropElements(groups, func(g *hujson.Value) bool {
		handlers := handlersOf(g)
		return handlers != nil && dropElements(handlers, func(h *hujson.Value) bool {
			_, form := source.As[handler](h.Pack()).parse(a)
			return form == Plain || form == Expanded
		})
	})
}

// Uninstall removes deedlog's hooks for an agent, its telemetry, and what that leaves empty.
func (f *File) Uninstall(a Agent) {
	f.DropTelemetry()
	dropMembers(&f.doc, func(name string, hooks *hujson.Value) bool {
		return name == "hooks" && dropMembers(hooks, func(_ string, groups *hujson.Value) bool { return dropHandlers(groups, a) })
	})
}
