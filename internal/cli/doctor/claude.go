package doctor

import (
	"slices"

	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
)

func claudeChecks() ownChecks {
	return ownChecks{
		load:      (*setup).loadClaudeState,
		running:   (*setup).claudeRuns,
		file:      (*doctor).shellPrefix,
		logEvents: (*doctor).claudeLogEvents,
		route:     (*setup).claudeRoute,
	}
}

func (s *setup) loadClaudeState() {
	s.state, _ = hookconfig.ClaudeState() // Claude Code replaces a broken one
}

// claudeRuns is [setup.running] for Claude Code, which runs all of a file's hooks or none.
func (s *setup) claudeRuns(file settings) (hooks []hookconfig.Installed, why string) {
	if why := s.claudeTurnsOff(file.Scope); why != "" {
		return nil, why
	}
	return file.hooks, ""
}

// environment returns the variables that Claude Code would see.
func (s *setup) environment() hookconfig.Environment {
	return hookconfig.EnvironmentOf(s.jsonFiles()...)
}

// jsonFiles returns all of a client's settings, in the order in which one overrides another.
func (s *setup) jsonFiles() (files []*hookconfig.File) {
	if s.state != nil {
		files = append(files, s.state)
	}
	for _, settings := range s.files {
		files = append(files, settings.file)
	}
	return files
}

// environmentOutsideProject leaves out a project's settings, as Claude Code does for what turns telemetry on.
func (s *setup) environmentOutsideProject() hookconfig.Environment {
	outside := slices.DeleteFunc(slices.Clone(s.files), settings.InProject)
	return (&setup{state: s.state, files: outside}).environment()
}

// claudeTurnsOff says why Claude Code would ignore the hooks of a scope, or "".
func (s *setup) claudeTurnsOff(scope string) (why string) {
	managed := scope == hookconfig.Managed
	if !managed {
		if why := s.whyOnlyManagedHooksRun(); why != "" {
			return why
		}
	}
	for _, settings := range s.files {
		off, isSet := settings.file.IsTrue("disableAllHooks")
		if !isSet || managed && settings.Scope != hookconfig.Managed {
			continue
		}
		why = ""
		if off {
			why = settings.Path + " sets disableAllHooks"
		}
	}
	return why
}

// whyOnlyManagedHooksRun says what shuts out all other hooks, or "".
func (s *setup) whyOnlyManagedHooksRun() string {
	env, inherited := s.environment(), hookconfig.EnvironmentOf()
	for _, name := range []string{"CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"} {
		if env.IsOn(name) {
			return env.Says(name)
		}
	}
	// Claude Code acts on these before it has read any settings.
	for _, name := range []string{"CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_RESTRICTED"} {
		if inherited.IsOn(name) {
			return inherited.Says(name)
		}
	}
	const pluginsOnly = "strictPluginOnlyCustomization"
	for _, settings := range s.files {
		if settings.Scope != hookconfig.Managed {
			continue
		}
		if only, _ := settings.file.IsTrue("allowManagedHooksOnly"); only {
			return settings.Path + " sets allowManagedHooksOnly"
		}
		if all, _ := settings.file.IsTrue(pluginsOnly); all || settings.file.Lists(pluginsOnly, "hooks") {
			return settings.Path + " sets " + pluginsOnly
		}
	}
	return ""
}

// shellPrefix looks for a program that Claude Code puts around each hook's command.
func (d *doctor) shellPrefix(s *setup, _ settings) {
	const name = "CLAUDE_CODE_SHELL_PREFIX"
	if env := s.environment(); env[name].Value != "" && !s.Windows {
		d.find(Unknown, s.Name, "%s, so the hooks run only if that program runs them", env.Says(name))
	}
}
