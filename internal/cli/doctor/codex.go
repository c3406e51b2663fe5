package doctor

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
)

func codexChecks() ownChecks {
	return ownChecks{
		running:   (*setup).codexRuns,
		file:      (*doctor).codexPin,
		logEvents: (*doctor).codexLogEvents,
		route:     (*setup).codexRoute,
	}
}

const notPlainUTF8 = "it is not plain UTF-8. Install the hooks again, which saves it so"

// codexRuns is [setup.running] for Codex, whose switches are in TOML files beside its hooks.
func (s *setup) codexRuns(file settings) (hooks []hookconfig.Installed, why string) {
	if file.file.IsRecoded() {
		return nil, notPlainUTF8
	}
	if why := s.codexTurnsOff(file.Scope); why != "" {
		return nil, why
	}
	isOwnPlace := slices.ContainsFunc(s.Places(), func(p hookconfig.Place) bool {
		path, _ := filepath.Abs(file.Path)
		return p.Path == path && p.Scope != hookconfig.Managed
	})
	if !isOwnPlace {
		return file.hooks, "" // managed hooks need no trust, and a file elsewhere has none yet
	}
	config, err := s.userConfig()
	if err != nil {
		return nil, err.Error()
	}
	project := filepath.Dir(filepath.Dir(file.Path))
	if file.Scope == hookconfig.Project && !config.TrustsProject(project) {
		return nil, "you have not trusted the folder " + project +
			". Start codex there, trust the folder, and then the hooks in /hooks"
	}
	return trusted(config, file)
}

func (s *setup) userConfig() (*hookconfig.TOML, error) {
	path, err := s.Path(hookconfig.User)
	if err != nil {
		return nil, err
	}
	return hookconfig.LoadTOML(hookconfig.Place{Path: path}.ConfigPath())
}

var trustInWords = map[hookconfig.Trust]string{
	hookconfig.Untrusted: "not trusted yet",
	hookconfig.Modified:  "changed since you trusted them",
	hookconfig.Disabled:  "turned off",
}

// trusted returns the hooks that the user has trusted as they are now.
func trusted(config *hookconfig.TOML, file settings) (hooks []hookconfig.Installed, why string) {
	path, _ := filepath.Abs(file.Path) // it is one of the client's places
	events := map[hookconfig.Trust][]string{}
	for _, h := range file.hooks {
		trust := config.TrustOf(path, h)
		events[trust] = append(events[trust], h.Event)
		if trust == hookconfig.Trusted {
			hooks = append(hooks, h)
		}
	}
	var reasons []string
	for _, trust := range []hookconfig.Trust{hookconfig.Untrusted, hookconfig.Modified, hookconfig.Disabled} {
		some := events[trust]
		switch {
		case len(some) == len(file.hooks):
			reasons = append(reasons, "they are "+trustInWords[trust])
		case len(some) > 0:
			reasons = append(reasons, fmt.Sprintf("those on %s are %s", strings.Join(some, ", "), trustInWords[trust]))
		}
	}
	if len(reasons) == 0 {
		return hooks, ""
	}
	return hooks, strings.Join(reasons, ", and ") + ". Start codex, open /hooks and trust them"
}

// codexTurnsOff says why Codex would ignore the hooks of a scope, or "".
func (s *setup) codexTurnsOff(scope string) (why string) {
	// Each overrides those before it.
	var paths []string
	for _, file := range s.files {
		if file.Scope == hookconfig.Managed {
			paths = slices.Insert(paths, 0, file.ConfigPath())
			paths = append(paths, file.ManagedConfigPath(), file.RequirementsPath())
		} else {
			paths = append(paths, file.ConfigPath())
		}
	}
	for _, path := range paths {
		config, err := hookconfig.LoadTOML(path)
		if err != nil {
			return err.Error()
		}
		isRequirements := filepath.Base(path) == "requirements.toml"
		if isRequirements && scope != hookconfig.Managed && config.AllowsOnlyManagedHooks() {
			return path + " sets allow_managed_hooks_only"
		}
		on, isSet := config.HooksFeature()
		switch {
		case on:
			why = ""
		case isSet:
			why = path + " turns the feature hooks off"
		}
	}
	return why
}

// codexPin checks that users cannot turn managed hooks off.
func (d *doctor) codexPin(s *setup, file settings) {
	if file.Scope != hookconfig.Managed {
		return
	}
	requirements, err := hookconfig.LoadTOML(file.RequirementsPath())
	if err != nil {
		return // codexTurnsOff has said so
	}
	if on, _ := requirements.HooksFeature(); !on {
		d.find(Warning, s.Name, "%s does not pin the feature hooks on, so `codex --disable hooks` turns them off. "+
			"Install the managed hooks again", file.RequirementsPath())
	}
}
