package doctor

import (
	"os"
	"slices"

	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
)

// This file has what turns off the hooks of Copilot CLI, OpenCode and Gemini CLI.

func (s *setup) copilotRuns(file settings) (hooks []hookconfig.Installed, why string) {
	if file.Scope == hookconfig.Managed {
		return ownedByRoot(file)
	}
	if isOff, _ := file.file.IsTrue("disableAllHooks"); isOff {
		return nil, "it sets disableAllHooks"
	}
	if path := hookconfig.CopilotTurnsHooksOff(); path != "" {
		return nil, path + " sets disableAllHooks"
	}
	return file.hooks, ""
}

func (d *doctor) copilotsList(s *setup, file settings) {
	if path := hookconfig.CopilotDisablesSomeHooks(s.Agent); path != "" && file.Scope != hookconfig.Managed {
		d.find(Unknown, s.Name, "%s lists disabledHooks, and deedlog's may be among them. Empty that list, or install managed hooks", path)
	}
}

// ownedByRoot is for a client that skips managed settings which a user could have written.
func ownedByRoot(file settings) (hooks []hookconfig.Installed, why string) {
	if info, err := os.Stat(file.Path); err == nil && othersCanWrite(info) {
		return nil, "it must belong to root, and be writable by nobody else"
	}
	return file.hooks, ""
}

func (s *setup) openCodeRuns(file settings) (hooks []hookconfig.Installed, why string) {
	env := hookconfig.EnvironmentOf()
	if env.IsOn("OPENCODE_PURE") {
		return nil, env.Says("OPENCODE_PURE")
	}
	if file.InProject() && env.IsOn("OPENCODE_DISABLE_PROJECT_CONFIG") {
		return nil, env.Says("OPENCODE_DISABLE_PROJECT_CONFIG")
	}
	if !s.NeedsListing(file.Place) {
		return file.hooks, ""
	}
	list, err := hookconfig.LoadPluginList(file.Path)
	switch {
	case err != nil:
		return nil, err.Error()
	case !list.HasPlugin():
		return nil, list.Path + " does not list the plugin. Install it again"
	}
	return file.hooks, ""
}

// pluginText doubts a plugin that is not this version's. OpenCode goes on without one that does not load.
func (d *doctor) pluginText(s *setup, file settings) {
	if !file.hooks[0].Current {
		d.find(Unknown, s.Name, "%s has been changed, or is another version's, so it may record nothing", file.Path)
	}
}

func (s *setup) geminiRuns(file settings) (hooks []hookconfig.Installed, why string) {
	if why := s.geminiTurnsOff(); why != "" {
		return nil, why
	}
	hooks = slices.DeleteFunc(slices.Clone(file.hooks), func(h hookconfig.Installed) bool {
		for _, other := range s.files {
			if other.file.Lists("hooksConfig.disabled", h.Name) {
				why = other.Path + " lists them in hooksConfig.disabled"
				return true
			}
		}
		return false
	})
	if why != "" || file.Scope != hookconfig.Managed {
		return hooks, why
	}
	if moved := os.Getenv(hookconfig.GeminiManagedVariable); moved != "" && moved != file.Path {
		return nil, hookconfig.EnvironmentOf().Says(hookconfig.GeminiManagedVariable)
	}
	return ownedByRoot(file)
}

// geminiTurnsOff says why Gemini CLI would run no hook at all, or "".
func (s *setup) geminiTurnsOff() (why string) {
	if path := hookconfig.GeminiDistrusts(s.Agent); path != "" {
		return path + " says that this folder is not trusted, and there no hook runs"
	}
	for _, file := range s.files {
		switch isOn, isSet := file.file.IsTrue(hookconfig.GeminiSwitch); {
		case isOn:
			why = ""
		case isSet:
			why = file.Path + " turns " + hookconfig.GeminiSwitch + " off"
		}
	}
	return why
}
