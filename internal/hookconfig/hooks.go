package hookconfig

import (
	"fmt"
	"os"
	"slices"
	"strings"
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

type handler struct {
	Type    string   `json:"type"`
	Command string   `json:"command"`
	Args    []string `json:"args,omitempty"`
	Timeout float64  `json:"timeout"`
	Async   bool     `json:"async,omitzero"`
	If      string   `json:"if,omitzero"`
}

type group struct {
	Matcher string    `json:"matcher,omitzero"` // none matches all
	Hooks   []handler `json:"hooks"`
}

// argv returns the words of a hook of deedlog's for an agent, or nil for any other.
func (h handler) argv(a Agent) []string {
	argv := append([]string{h.Command}, h.Args...)
	if h.Args == nil {
		argv, _ = shellquote.Split(h.Command) // one that does not parse is not ours
	}
	// A command that goes on to do something else is its author's own.
	i := slices.Index(argv, "hook")
	if i < 1 || i+1 == len(argv) || argv[i+1] != a.Name || slices.ContainsFunc(argv, isOperator) {
		return nil
	}
	if name := argv[0][strings.LastIndexAny(argv[0], `/\`)+1:]; !strings.HasPrefix(name, "deedlog") && !IsThisProgram(argv[0]) {
		return nil
	}
	return argv
}

func isOperator(word string) bool {
	return slices.Contains([]string{"&&", "||", "|", "&"}, word) || strings.HasSuffix(word, ";")
}

// IsThisProgram reports whether a path leads to the running program.
func IsThisProgram(path string) bool {
	self, _ := os.Executable() // without it nothing is the same file
	a, errA := os.Stat(self)
	b, errB := os.Stat(path)
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// An Installed is one of deedlog's hooks in a file.
type Installed struct {
	Event string
	Argv  []string
	// Timeout is the client's limit, or 0 for its default.
	Timeout time.Duration
	// Partial is set if the client runs it for only some calls, or does not wait for it.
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
			matcher := source.As[group](g.Pack()).Matcher
			for _, element := range elements(handlersOf(&g)) {
				h := source.As[handler](element.Pack())
				if argv := h.argv(a); argv != nil {
					partial := h.Async || h.If != "" || matcher != "" && matcher != "*" && matcher != ".*"
					all = append(all, Installed{nameOf(event), argv, time.Duration(h.Timeout * float64(time.Second)), partial})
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
		present := slices.DeleteFunc(slices.Clone(installed), func(i Installed) bool { return i.Event != event })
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
		return handlers != nil && dropElements(handlers, func(h *hujson.Value) bool { return source.As[handler](h.Pack()).argv(a) != nil })
	})
}

// Uninstall removes deedlog's hooks for an agent, and what that leaves empty.
func (f *File) Uninstall(a Agent) {
	if len(f.Installed(a)) == 0 {
		return
	}
	dropMembers(&f.doc, func(name string, hooks *hujson.Value) bool {
		return name == "hooks" && dropMembers(hooks, func(_ string, groups *hujson.Value) bool { return dropHandlers(groups, a) })
	})
}
