package doctor

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
)

// This file has what turns off the hooks of Copilot CLI, OpenCode and Gemini CLI.

func (s *setup) copilotRuns(file settings) (hooks []hookconfig.Installed, why string) {
	switch {
	case file.file.IsRecoded():
		return nil, notPlainUTF8
	case file.Scope == hookconfig.Managed:
		return ownedByRoot(file, file.Path)
	case file.InProject() && !hookconfig.CopilotTrusts(s.Agent):
		return nil, "you have not trusted this folder. Start copilot here, and have it remember that you do"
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
func ownedByRoot(file settings, paths ...string) (hooks []hookconfig.Installed, why string) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && othersCanWrite(info) {
			return nil, path + " must belong to root, and be writable by nobody else"
		}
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

func (s *setup) loadGeminiDefaults() {
	s.state, _ = hookconfig.GeminiDefaults() // Gemini CLI does not start with a broken one
}

func (s *setup) geminiRuns(file settings) (hooks []hookconfig.Installed, why string) {
	if why := cmp.Or(s.geminiTurnsOff(), s.geminiReplaces(file)); why != "" {
		return nil, why
	}
	hooks = slices.DeleteFunc(slices.Clone(file.hooks), func(h hookconfig.Installed) bool {
		for _, other := range s.jsonFiles() {
			if other.Lists("hooksConfig.disabled", h.Name) {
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
	withFolders := []string{file.Path}
	for path := file.Path; path != filepath.Dir(path); path = filepath.Dir(path) {
		withFolders = append(withFolders, filepath.Dir(path))
	}
	return ownedByRoot(file, withFolders...)
}

// geminiReplaces says which file takes the place of this one's hooks, or "".
func (s *setup) geminiReplaces(file settings) (why string) {
	at := slices.IndexFunc(s.files, func(other settings) bool { return other.Path == file.Path })
	for _, later := range s.files[at+1:] {
		if later.file.ReplacesHooks(s.GateEvent) {
			return later.Path + ` has "hooks" of the wrong type, which take their place`
		}
	}
	return ""
}

// geminiTurnsOff says why Gemini CLI would run no hook at all, or "".
func (s *setup) geminiTurnsOff() (why string) {
	if path := hookconfig.GeminiDistrusts(s.Agent); path != "" {
		return path + " says that this folder is not trusted, and there no hook runs"
	}
	for _, file := range s.jsonFiles() {
		switch isOn, isSet := file.IsTrue(hookconfig.GeminiSwitch); {
		case isOn:
			why = ""
		case isSet:
			why = file.Path + " turns " + hookconfig.GeminiSwitch + " off"
		}
	}
	return why
}
