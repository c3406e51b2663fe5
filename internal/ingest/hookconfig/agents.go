// Package hookconfig reads and edits the hooks in the settings of agent clients. It needs no
// ledger. What is particular to a client's settings is its dialect, in a file named after it.
package hookconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/source"
)

// An Agent is a client for which deedlog installs hooks.
type Agent struct {
	source.Client
	dialect
	// Windows is set if commands are to be written for that system's shells.
	Windows bool
}

// A dialect is what is particular to one client's settings.
type dialect struct {
	// Events is a chosen list: a hook on some others replaces what the client does.
	Events []string
	Scopes []string
	// FirstUse says what it takes for the client to run new hooks.
	FirstUse string
	// MergesFiles is set if the client runs a hook only once, though several files have it.
	MergesFiles bool

	// file is the name of the settings in the client's folder.
	file string
	// managedPath returns the file of managed settings on a system, as runtime.GOOS names it.
	managedPath func(system string) string
	// filesOf returns all that the client reads for a place, the place's own file among them.
	filesOf func(Place) []string
	// tomlBeside, if set, returns the TOML files to which deedlog may have added lines.
	tomlBeside func(Place) []string
	// flaw says why the client would skip a file with these settings, or "".
	flaw func(settings table) string
	// adjust adds to a handler what only this client takes or needs.
	adjust func(h *handler, use handlerUse)

	// blocking says how the running hook must block a call.
	blocking func(windows bool) Blocking
	// denial turns the members of a decision into the client's JSON answer.
	denial func(decision table) table
	// gate returns two statements of a gate's script: its first, and the one that runs the
	// statement deny where the client needs a JSON answer.
	gate func(deny string) (start, answer string)
}

// dialectOf knows each client of [source.Installable].
func dialectOf(client source.Client) dialect {
	switch client.Name {
	case source.Claude:
		return claudeDialect()
	case source.Codex:
		return codexDialect()
	}
	panic("the settings of " + client.Title + " have no dialect")
}

// GateEvent is the event at which a hook can block a tool call.
const GateEvent = "PreToolUse"

// The scopes of settings.
const (
	User    = "user"
	Project = "project"
	Local   = "local" // of one user in one project
	Managed = "managed"
)

var commonEvents = []string{
	"SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse",
	"SubagentStart", "SubagentStop", "PreCompact", "PostCompact", "Stop", "SessionEnd",
}

// Agents returns the clients, the default first.
func Agents() []Agent {
	var agents []Agent
	for _, client := range source.Installable() {
		agents = append(agents, Agent{Client: client, dialect: dialectOf(client), Windows: runtime.GOOS == "windows"})
	}
	return agents
}

// Path returns the file of a scope. A project's is in the working folder.
func (a Agent) Path(scope string) (string, error) {
	if !slices.Contains(a.Scopes, scope) {
		return "", fmt.Errorf("%s has no scope %q: use one of %s", a.Title, scope, strings.Join(a.Scopes, ", "))
	}
	folder := "." + a.Name
	switch scope {
	case Managed:
		return a.managedPath(runtime.GOOS), nil
	case Project:
		return filepath.Abs(filepath.Join(folder, a.file))
	case Local:
		return filepath.Abs(filepath.Join(folder, "settings.local.json"))
	}
	if moved := os.Getenv(a.HomeVariable); moved != "" {
		return filepath.Abs(filepath.Join(moved, a.file))
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, folder, a.file), err
}

// A Place is a settings file that a client would read.
type Place struct{ Scope, Path string }

// InProject reports whether the file is in a project's folder.
func (p Place) InProject() bool { return p.Scope == Project || p.Scope == Local }

// Places lists the client's files, whether they exist or not, each once. Later ones outrank earlier ones.
func (a Agent) Places() (places []Place) {
	for _, scope := range a.Scopes {
		path, err := a.Path(scope)
		if err != nil {
			continue
		}
		for _, path := range a.filesOf(Place{scope, path}) {
			if !slices.ContainsFunc(places, func(p Place) bool { return p.Path == path }) {
				places = append(places, Place{scope, path})
			}
		}
	}
	return places
}

// TOMLBeside returns the TOML files that go with a file of hooks, and to which deedlog may have added lines.
func (a Agent) TOMLBeside(p Place) []string {
	if a.tomlBeside == nil {
		return nil
	}
	return a.tomlBeside(p)
}

// withCopiesIn returns the files that other folders would have in the place of a project's, and then its own.
func (p Place) withCopiesIn(folders []string) []string {
	clientFolder, name := filepath.Base(filepath.Dir(p.Path)), filepath.Base(p.Path)
	var paths []string
	for _, folder := range folders {
		paths = append(paths, filepath.Join(folder, clientFolder, name))
	}
	return append(paths, p.Path)
}

// foldersAbove lists the folders from the root of the Git repository down to the working
// folder, without that one.
func foldersAbove() (folders []string) {
	folder, err := os.Getwd()
	if err != nil {
		return nil
	}
	for {
		if _, err := os.Stat(filepath.Join(folder, ".git")); err == nil {
			return folders
		}
		if filepath.Dir(folder) == folder {
			return nil
		}
		folder = filepath.Dir(folder)
		folders = slices.Insert(folders, 0, folder)
	}
}
