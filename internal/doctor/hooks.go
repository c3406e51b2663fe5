package doctor

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/deedlog/deedlog/internal/hookconfig"
	"github.com/deedlog/deedlog/internal/usertext"
)

// settings is one file of an agent's, with deedlog's hooks in it.
type settings struct {
	hookconfig.Place
	file  *hookconfig.File
	hooks []hookconfig.Installed
}

// agent checks one client, and reports whether it has hooks of deedlog's.
func (d *doctor) agent(a hookconfig.Agent) (hooked bool) {
	var all []settings
	for _, place := range d.Places(a) {
		if file, err := hookconfig.Load(place.Path); errors.Is(err, hookconfig.ErrHooksLost) {
			d.find(Problem, a.Name, "%v", err)
		} else if err != nil {
			d.find(Warning, a.Name, "%v", err)
		} else {
			all = append(all, settings{place, file, file.Installed(a)})
		}
	}
	missing, gates, checked := slices.Clone(a.Events), map[string]bool{}, false
	for _, s := range all {
		if len(s.hooks) == 0 {
			continue
		}
		hooked = true
		if why := cmp.Or(claudeTurnsOff(all, s.Scope), codexTurnsOff(a, all, s.Scope)); why != "" {
			d.find(Warning, a.Name, "the hooks in %s do not run: %s", s.Path, why)
			continue
		}
		d.find(OK, a.Name, "%s has hooks on %s", s.Path, usertext.Count(len(s.hooks), "event", "events"))
		for _, h := range s.hooks {
			if d.hook(a, s.Path, h); h.Partial {
				continue
			}
			if missing = slices.DeleteFunc(missing, func(event string) bool { return event == h.Event }); h.Event == "PreToolUse" {
				gates[gateKey(a, s.Path, h)], checked = true, checked || h.Form == hookconfig.Plain
			}
		}
	}
	switch {
	case !hooked:
	case len(gates) == 0:
		d.find(Problem, a.Name, "no hook runs before every tool call, so calls go ahead unrecorded; see `deedlog hook install %s`", a.Name)
	case !checked:
		d.find(Unknown, a.Name, "the hook before a tool call could not be checked; `deedlog hook install %s` writes one that can", a.Name)
	case len(missing) > 0:
		d.find(Warning, a.Name, "not recorded, or only in part: %s; `deedlog hook install %s` adds them", strings.Join(missing, ", "), a.Name)
	}
	remote := slices.ContainsFunc(d.targets, func(t Target) bool {
		return t.Server != "" && slices.ContainsFunc(d.sources[t], hookconfig.Agent.HasLogEvents)
	})
	if remote && a.HasLogEvents() && !slices.ContainsFunc(all, func(s settings) bool { return s.file.HasTelemetry() }) {
		d.find(Warning, a.Name, "its log events are not set to go to the server, so approvals are recorded only if your collector forwards them")
	}
	if len(gates) > 1 {
		d.find(Warning, a.Name, "%d hooks run before each tool call, and each records it", len(gates))
	}
	return hooked
}

// gateKey is the same for the hooks that a client runs only once.
func gateKey(a hookconfig.Agent, path string, h hookconfig.Installed) string {
	if a.Name == "claude" {
		path = ""
	}
	return strings.Join(append([]string{path}, h.Argv...), "\x00")
}

func (d *doctor) hook(a hookconfig.Agent, path string, h hookconfig.Installed) {
	if h.Form != hookconfig.Plain {
		d.unchecked = true
		d.find(Warning, a.Name, "%s runs deedlog through a shell's syntax, so its program and its ledger were not checked", path)
		return
	}
	program, err := exec.LookPath(h.Argv[0])
	switch {
	case err != nil:
		d.find(Problem, a.Name, "%s names the program %s, which cannot be run. %s then lets every call go ahead unrecorded; install the hooks again", path, h.Argv[0], a.Title)
	case !filepath.IsAbs(h.Argv[0]):
		d.find(Warning, a.Name, "%s finds %s by PATH or the working folder, which may differ where the agent runs; install the hooks again", path, h.Argv[0])
	case !hookconfig.IsThisProgram(program):
		d.find(Warning, a.Name, "%s names another deedlog than this one, %s, which was not tried", path, program)
	}
	command, err := d.Parse(h.Argv[1:])
	if err != nil {
		d.find(Problem, a.Name, "%s has a hook with wrong arguments (%v); install the hooks again", path, err)
		return
	}
	if !slices.Contains(d.targets, command.Target) {
		d.targets = append(d.targets, command.Target)
	}
	if !slices.ContainsFunc(d.sources[command.Target], func(known hookconfig.Agent) bool { return known.Name == a.Name }) {
		d.sources[command.Target] = append(d.sources[command.Target], a)
	}
	switch limit := cmp.Or(h.Timeout, 10*time.Minute); {
	case h.Event != "PreToolUse":
	case limit < time.Second:
		d.find(Problem, a.Name, "%s gives the hook only %v, after which the call goes ahead unrecorded", path, limit)
	case command.FailOpen:
		d.find(Warning, a.Name, "%s has --fail-open, so a call that cannot be recorded goes ahead", path)
	case limit <= command.Timeout:
		d.find(Warning, a.Name, "%s gives the hook %v, and the hook waits up to %v for the ledger. A call goes ahead unrecorded if the client gives up first", path, limit, command.Timeout)
	}
}

// claudeTurnsOff says why Claude Code would ignore the hooks of a scope, or "".
func claudeTurnsOff(all []settings, scope string) (why string) {
	// They are in the order in which one overrides another.
	for _, s := range all {
		if only, _ := s.file.IsTrue("allowManagedHooksOnly"); only && s.Scope == hookconfig.Managed && scope != hookconfig.Managed {
			return s.Path + " sets allowManagedHooksOnly"
		}
		if off, set := s.file.IsTrue("disableAllHooks"); set && (scope != hookconfig.Managed || s.Scope == hookconfig.Managed) {
			if why = ""; off {
				why = s.Path + " sets disableAllHooks"
			}
		}
	}
	return why
}

// codexTurnsOff is claudeTurnsOff for Codex, whose switches are beside its hooks.
func codexTurnsOff(a hookconfig.Agent, all []settings, scope string) (why string) {
	if a.Name != "codex" {
		return ""
	}
	var paths []string
	for _, s := range all {
		if dir := filepath.Dir(s.Path); s.Scope == hookconfig.Managed {
			paths = append(slices.Insert(paths, 0, filepath.Join(dir, "config.toml")), filepath.Join(dir, "requirements.toml"))
		} else {
			paths = append(paths, filepath.Join(dir, "config.toml"))
		}
	}
	for _, path := range paths {
		var config struct {
			ManagedOnly bool `toml:"allow_managed_hooks_only"`
			Features    struct {
				Hooks *bool `toml:"hooks"`
				Alias *bool `toml:"codex_hooks"`
			} `toml:"features"`
		}
		text, err := os.ReadFile(path)
		if err == nil {
			err = toml.Unmarshal(usertext.Decode(text), &config)
		}
		switch on := cmp.Or(config.Features.Hooks, config.Features.Alias); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return path + " cannot be read: " + err.Error()
		case config.ManagedOnly && filepath.Base(path) == "requirements.toml" && scope != hookconfig.Managed:
			return path + " sets allow_managed_hooks_only"
		case on != nil && *on:
			why = ""
		case on != nil:
			why = path + " turns the feature hooks off"
		}
	}
	return why
}
