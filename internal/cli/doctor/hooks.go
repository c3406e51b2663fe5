package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// settings is one file of an agent's, with deedlog's hooks in it.
type settings struct {
	hookconfig.Place
	// file is nil for a plugin.
	file  *hookconfig.File
	hooks []hookconfig.Installed
	// flaw says why the client would skip the file, or is "".
	flaw string
}

// A setup is what has been found of one client.
type setup struct {
	hookconfig.Agent
	own ownChecks
	// files are in the order in which one overrides another.
	files []settings
	// state is Claude Code's own file or Gemini CLI's defaults, if that could be read. All other files outrank it.
	state *hookconfig.File
	// missing lists the events at which no hook runs for every tool.
	missing []string
	// gates has the hooks that run before each tool call, and checked says whether one could be read.
	gates   map[string]bool
	checked bool
	// skipped says which hooks the client does not run, and why.
	skipped []string
	// commands has the hooks before a tool call.
	commands []Command
}

// ownChecks are the checks that only one client needs. Each may be nil.
type ownChecks struct {
	// load reads what counts besides the client's settings.
	load func(*setup)
	// running is [setup.running] for a file that has no flaw.
	running func(*setup, settings) (hooks []hookconfig.Installed, why string)
	// file checks a file whose hooks run.
	file func(*doctor, *setup, settings)
	// logEvents checks that the client's log events reach its hooks' server.
	logEvents func(*doctor, *setup, Command)
	// route returns where the client's model calls go.
	route func(*setup) hookconfig.Route
}

func ownChecksOf(a hookconfig.Agent) ownChecks {
	switch a.Name {
	case source.Claude:
		return claudeChecks()
	case source.Codex:
		return codexChecks()
	case source.Copilot:
		return ownChecks{running: (*setup).copilotRuns, file: (*doctor).copilotsList}
	case source.OpenCode:
		return ownChecks{running: (*setup).openCodeRuns, file: (*doctor).pluginText}
	case source.Gemini:
		return ownChecks{load: (*setup).loadGeminiDefaults, running: (*setup).geminiRuns}
	}
	return ownChecks{}
}

// agent checks one client, and reports whether it has hooks of deedlog's.
func (d *doctor) agent(a hookconfig.Agent) (hooked bool) {
	s := &setup{Agent: a, own: ownChecksOf(a), files: d.load(a), missing: slices.Clone(a.Events), gates: map[string]bool{}}
	if s.own.load != nil {
		s.own.load(s)
	}
	d.setups = append(d.setups, s)
	for _, file := range s.files {
		if len(file.hooks) > 0 {
			hooked = true
			d.file(s, file)
		}
	}
	if !hooked {
		return false
	}
	d.coverage(s)
	for _, command := range s.commands {
		if command.Server != "" {
			d.logEvents(s, command)
		}
	}
	return true
}

func (d *doctor) load(a hookconfig.Agent) (all []settings) {
	for _, place := range d.Places(a) {
		loaded, err := a.Load(place.Path)
		switch {
		case errors.Is(err, hookconfig.ErrHooksLost):
			d.find(Problem, a.Name, "%v", err)
		case err != nil:
			d.find(Warning, a.Name, "%v", err)
		default:
			file, _ := loaded.(*hookconfig.File)
			all = append(all, settings{Place: place, file: file, hooks: loaded.Installed(a), flaw: loaded.Flaw(a)})
		}
	}
	return all
}

// file checks the hooks of one file that the client would run.
func (d *doctor) file(s *setup, file settings) {
	running, why := s.running(file)
	if why != "" {
		s.skipped = append(s.skipped, fmt.Sprintf("%s skips hooks in %s: %s", s.Title, file.Path, why))
	}
	if len(running) == 0 {
		return
	}
	d.find(OK, s.Name, "%s has hooks on %s", file.Path, usertext.Count(len(running), "event", "events"))
	for _, h := range running {
		d.hook(s, file, h)
		if h.Partial {
			continue
		}
		s.missing = slices.DeleteFunc(s.missing, func(event string) bool { return event == h.Event })
		if h.Event == s.GateEvent {
			s.gates[gateKey(s.Agent, file.Path, h)] = true
			s.checked = s.checked || h.Form == hookconfig.Plain
		}
	}
	if s.own.file != nil {
		s.own.file(d, s, file)
	}
}

// running returns those of a file's hooks that the client would run, and says why it would not run the others.
func (s *setup) running(file settings) (hooks []hookconfig.Installed, why string) {
	if file.flaw != "" {
		return nil, file.flaw + ". Mend that"
	}
	if s.own.running != nil {
		return s.own.running(s, file)
	}
	return file.hooks, ""
}

// coverage judges what the client's files come to together.
func (d *doctor) coverage(s *setup) {
	for _, skipped := range s.skipped {
		if len(s.missing) > 0 {
			d.find(Problem, s.Name, "%s", skipped)
		} else {
			d.find(Warning, s.Name, "%s", skipped)
		}
	}
	switch {
	case len(s.gates) == 0 && len(s.skipped) > 0:
		d.find(Problem, s.Name, "no hook runs before every tool call, so calls go ahead unrecorded")
	case len(s.gates) == 0:
		d.find(Problem, s.Name, "no hook runs before every tool call, so calls go ahead unrecorded; "+
			"see `deedlog hook install %s`", s.Name)
	case !s.checked:
		d.find(Unknown, s.Name, "the hook before a tool call could not be checked; "+
			"`deedlog hook install %s` writes one that can", s.Name)
	case len(s.missing) > 0 && len(s.skipped) == 0:
		d.find(Warning, s.Name, "not recorded, or only in part: %s; `deedlog hook install %s` adds them",
			strings.Join(s.missing, ", "), s.Name)
	}
	if len(s.gates) > 1 {
		d.find(Warning, s.Name, "%d hooks run before each tool call, and each records it", len(s.gates))
	}
}

// gateKey is the same for the hooks that a client runs only once.
func gateKey(a hookconfig.Agent, path string, h hookconfig.Installed) string {
	if a.MergesFiles {
		path = ""
	}
	return fmt.Sprintf("%q %q %t", path, h.Argv, h.Current)
}

func (d *doctor) hook(s *setup, file settings, h hookconfig.Installed) {
	if h.Form != hookconfig.Plain {
		d.unchecked = true
		d.find(Warning, s.Name, "%s runs deedlog through a shell's syntax, "+
			"so its program and its ledger were not checked", file.Path)
		return
	}
	d.program(s.Agent, file, h.Argv[0])
	command, err := d.Parse(h.Argv[1:])
	if err != nil {
		d.find(Problem, s.Name, "%s has a hook with wrong arguments (%v); install the hooks again", file.Path, err)
		return
	}
	if !slices.Contains(d.targets, command.Target) {
		d.targets = append(d.targets, command.Target)
	}
	isThisClient := func(known hookconfig.Agent) bool { return known.Name == s.Name }
	if !slices.ContainsFunc(d.sources[command.Target], isThisClient) {
		d.sources[command.Target] = append(d.sources[command.Target], s.Agent)
	}
	if h.Event == s.GateEvent {
		s.commands = append(s.commands, command)
		d.gate(s.Agent, file, h, command)
	}
}

// gate checks that the hook before a tool call blocks it when it cannot record it.
func (d *doctor) gate(a hookconfig.Agent, file settings, h hookconfig.Installed, command Command) {
	limit := h.Timeout
	switch {
	case limit < time.Second:
		d.find(Problem, a.Name, "%s gives the hook only %v, after which the call goes ahead unrecorded", file.Path, limit)
	case command.FailOpen:
		d.find(Warning, a.Name, "%s has --fail-open, so a call that cannot be recorded goes ahead", file.Path)
	case limit <= command.Timeout:
		d.find(Warning, a.Name, "%s gives the hook %v, and the hook waits up to %v for the ledger. "+
			"A call goes ahead unrecorded if the client gives up first",
			file.Path, limit, command.Timeout)
	}
	// To PowerShell, a quoted program with arguments after it is a syntax error.
	underPowerShell := a.Blocking() == hookconfig.ByDenial
	switch {
	case underPowerShell && h.StartsWithQuote():
		d.find(Problem, a.Name, "PowerShell cannot run the hooks in %s, so calls go ahead unrecorded. Install them again: `%s`",
			file.Path, installLine(a, file, h))
	case !h.Current:
		d.find(Warning, a.Name, "the hooks in %s are not as this version writes them, "+
			"so a missing or hung program may let calls go ahead. Install them again: `%s`",
			file.Path, installLine(a, file, h))
	}
}

// installLine returns the command that installs a hook again with the same choices.
func installLine(a hookconfig.Agent, file settings, h hookconfig.Installed) string {
	words := []string{"deedlog", "hook", "install", a.Name}
	if file.Scope != "" && file.Scope != hookconfig.User {
		words = append(words, "--scope", file.Scope)
	}
	if usual, _ := a.Path(cmp.Or(file.Scope, hookconfig.User)); usual != file.Path {
		words = append(words, "--file", file.Path)
	}
	args := slices.Clone(h.Argv[1:])
	for _, pair := range []string{"hook", "--timeout"} {
		if i := slices.Index(args, pair); i >= 0 {
			args = slices.Delete(args, i, min(i+2, len(args)))
		}
	}
	args = slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--timeout=") })
	return shellquote.Join(append(words, args...)...)
}
