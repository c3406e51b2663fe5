package hookconfig

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kballard/go-shellquote"
)

type handler struct {
	Name    string `json:"name,omitzero"`
	Type    string `json:"type"`
	Command string `json:"command,omitzero"`
	// Args is only read. Claude Code 2.1.100 and Copilot CLI would run the program without them.
	Args      []string `json:"args,omitempty"`
	Shell     string   `json:"shell,omitzero"`
	Timeout   float64  `json:"timeout,omitzero"`
	OnFailure string   `json:"onFailure,omitzero"`

	// Copilot CLI has these in place of Command and Timeout.
	Bash       string  `json:"bash,omitzero"`
	PowerShell string  `json:"powershell,omitzero"`
	Exec       string  `json:"exec,omitzero"`
	TimeoutSec float64 `json:"timeoutSec,omitzero"`
	// FailClosed is Cursor's, and Matcher stands here where there are no groups.
	FailClosed bool    `json:"failClosed,omitzero"`
	Matcher    *string `json:"matcher,omitzero"`

	Async         bool    `json:"async,omitzero"`
	If            string  `json:"if,omitzero"`
	StatusMessage *string `json:"statusMessage,omitzero"`
}

// commandOn returns what the client would run on Windows, or on any other system.
func (h handler) commandOn(windows bool) string {
	if windows {
		return cmp.Or(h.PowerShell, h.Command, h.Exec)
	}
	return cmp.Or(h.Bash, h.Command, h.Exec)
}

// HookCommand returns the words with which every installed hook starts.
func (a Agent) HookCommand(program, tenant string) []string {
	return []string{program, "hook", a.Name, "--tenant", tenant, "--timeout", patience.String()}
}

// handlerFor returns the handler by which an event runs a hook's program with its arguments.
func (a Agent) handlerFor(event string, argv []string) handler {
	gates := event == a.GateEvent && !slices.Contains(argv, "--fail-open")
	h := handler{Type: "command", Timeout: clientSeconds}
	switch {
	case a.Windows && gates && a.commands.powerShellDenial != "":
		h.Command = a.powerShellGate(argv)
	case a.Windows:
		h.Command = powerShellCommand(argv)
	case gates:
		h.Command = unixScript(a.gateScript(), argv)
	case a.commands.blocksOnAnyEvent:
		h.Command = unixScript(lenientScript, argv)
	default:
		h.Command = unixCommand(argv)
	}
	a.commands.adjust(&h, handlerUse{event: event, gates: gates, windows: a.Windows})
	return h
}

// A handlerUse says what a handler is written for.
type handlerUse struct {
	event          string
	gates, windows bool
}

// A group is written with no matcher, and so matches every tool.
type group struct {
	Hooks []handler `json:"hooks"`
}

// A Form says how a hook's command runs deedlog.
type Form int

// The forms of a command.
const (
	absent Form = iota
	// Plain is deedlog with arguments that mean what they say.
	Plain
	// Expanded is deedlog alone, with variables, ~ or redirections that only a shell can tell.
	Expanded
	// Compound also does something else. It is its author's own, and is never removed.
	Compound
)

var quotedPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)\\.|'[^']*'|"(?:[^"\\]|\\.)*"|>&\d`)
})

// shellSyntax returns the characters of a command that a shell would act on.
func shellSyntax(command string) string {
	return quotedPattern().ReplaceAllStringFunc(command, func(quoted string) string {
		isDoubleQuoted := quoted[0] == '"'
		switch {
		case isDoubleQuoted && (strings.Contains(quoted, "$(") || strings.Contains(quoted, "`")):
			return "`"
		case isDoubleQuoted && strings.Contains(quoted, "$"), quoted[0] == '>':
			return "$"
		}
		return "_"
	})
}

// words splits a handler's command, and returns what a shell would act on in it. Of a gate
// it returns the hook inside.
func (h handler) words(a Agent) (argv []string, syntax string) {
	command := h.commandOn(a.Windows)
	if h.Args != nil {
		return append([]string{command}, h.Args...), ""
	}
	if argv := splitPowerShell(command); argv != nil {
		return argv, ""
	}
	argv, _ = shellquote.Split(command) // one that does not parse has no words
	syntax = shellSyntax(strings.TrimSpace(command))
	if len(argv) < 4 || argv[0] != gateShell || argv[3] != gateName {
		return argv, syntax
	}
	syntax = strings.Replace(syntax, gateName, "_", 1)
	if argv[2] != a.gateScript() && argv[2] != lenientScript {
		syntax += "$" // only a shell can tell what another script does
	}
	return argv[4:], syntax
}

// parse returns the words of a hook that runs deedlog for an agent.
func (h handler) parse(a Agent) (argv []string, form Form) {
	argv, syntax := h.words(a)
	program := a.programIn(argv)
	if program < 0 {
		return nil, absent
	}
	runsMore := strings.ContainsAny(syntax, ";&|(`\n")
	isWrapped := slices.ContainsFunc(argv[:program], func(word string) bool { return !isAssignment(word) })
	if runsMore || isWrapped {
		return argv, Compound
	}
	setsVariables := program > 0
	if setsVariables || strings.ContainsAny(syntax, "$<>") || strings.Contains(" "+syntax, " ~") {
		return argv, Expanded
	}
	return argv, Plain
}

// programIn returns the index of deedlog in the words of a command that runs the agent's hook, or -1.
func (a Agent) programIn(argv []string) int {
	hook := slices.Index(argv, "hook")
	if hook < 1 || hook+1 == len(argv) {
		return -1
	}
	client, _, _ := strings.Cut(argv[hook+1], ";")
	if client != a.Name {
		return -1
	}
	if program := slices.IndexFunc(argv[:hook], namesDeedlog); program >= 0 {
		return program
	}
	// A copy under another name is known by the arguments that install gives it.
	if len(argv) > 6 && slices.Equal(argv[:7], a.HookCommand(argv[0], argv[4])) {
		return 0
	}
	return -1
}

func namesDeedlog(word string) bool {
	base := word[strings.LastIndexAny(word, `/\`)+1:]
	hasItsName := strings.HasPrefix(base, "deedlog") && !isAssignment(word)
	return hasItsName || IsThisProgram(word)
}

func isAssignment(word string) bool {
	name, _, found := strings.Cut(word, "=")
	return found && !strings.ContainsAny(name, `/\`)
}

// IsThisProgram reports whether a path leads to the running program.
func IsThisProgram(path string) bool {
	self, _ := os.Executable() // without it nothing is the same file
	return isSameFile(self, path)
}

func isSameFile(first, second string) bool {
	a, errA := os.Stat(first)
	b, errB := os.Stat(second)
	return errA == nil && errB == nil && os.SameFile(a, b)
}
