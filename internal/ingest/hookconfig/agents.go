// Package hookconfig reads and edits the hooks in the settings of Claude Code and
// Codex. It needs no ledger.
package hookconfig

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/source"
)

// An Agent is a client that runs hooks.
type Agent struct {
	Name   string // as on the command line
	Title  string
	Source string
	// Events is a chosen list: a hook on some others replaces what the client does.
	Events []string
	Scopes []string
	// Windows is set if commands are to be written for that system's shells.
	Windows bool

	homeVariable, file string
	// brief lists the events for which the client allows three seconds at most.
	brief []string
}

// The names of the clients.
const (
	Claude = "claude"
	Codex  = "codex"
)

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
	windows := runtime.GOOS == "windows"
	return []Agent{{
		Name: Claude, Title: "Claude Code", Source: source.ClaudeHook, Scopes: []string{User, Project, Local, Managed},
		Events:       slices.Concat(commonEvents, []string{"PostToolUseFailure", "PermissionDenied", "StopFailure", "ConfigChange"}),
		homeVariable: "CLAUDE_CONFIG_DIR", file: "settings.json",
		Windows: windows,
	}, {
		Name: Codex, Title: "Codex", Source: source.CodexHook, Scopes: []string{User, Project, Managed},
		Events:       slices.Concat(commonEvents, []string{"Interrupt"}),
		homeVariable: "CODEX_HOME", file: "hooks.json", brief: []string{"SessionEnd", "Interrupt"},
		Windows: windows,
	}}
}

// Path returns the file of a scope. A project's is in the working folder.
func (a Agent) Path(scope string) (string, error) {
	switch folder := "." + a.Name; {
	case !slices.Contains(a.Scopes, scope):
		return "", fmt.Errorf("%s has no scope %q: use one of %s", a.Title, scope, strings.Join(a.Scopes, ", "))
	case scope == Managed:
		return a.managedPath(), nil
	case scope == Project:
		return filepath.Abs(filepath.Join(folder, a.file))
	case scope == Local:
		return filepath.Abs(filepath.Join(folder, "settings.local.json"))
	case os.Getenv(a.homeVariable) != "":
		return filepath.Abs(filepath.Join(os.Getenv(a.homeVariable), a.file))
	default:
		home, err := os.UserHomeDir()
		return filepath.Join(home, folder, a.file), err
	}
}

func (a Agent) managedPath() string {
	return cmp.Or(map[string]string{
		"claude darwin":  "/Library/Application Support/ClaudeCode/managed-settings.json",
		"claude windows": `C:\Program Files\ClaudeCode\managed-settings.json`,
		"codex windows":  `C:\ProgramData\OpenAI\Codex\hooks.json`,
	}[a.Name+" "+runtime.GOOS], map[string]string{
		"claude": "/etc/claude-code/managed-settings.json",
		"codex":  "/etc/codex/hooks.json",
	}[a.Name])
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
		for _, path := range a.pathsLike(scope, path) {
			if !slices.ContainsFunc(places, func(p Place) bool { return p.Path == path }) {
				places = append(places, Place{scope, path})
			}
		}
	}
	return places
}

// pathsLike returns a scope's own file, among the others that the client reads for that scope.
func (a Agent) pathsLike(scope, path string) (paths []string) {
	var folders []string
	switch {
	case a.Name == Claude && scope == Managed:
		dropIns, _ := filepath.Glob(strings.TrimSuffix(path, ".json") + ".d/*.json") // the pattern is well formed
		return append([]string{path}, dropIns...)
	case a.Name == Claude && scope == Local:
		folders = foldersAbove()
		folders = folders[:min(len(folders), 1)]
	case a.Name == Codex && scope == Project:
		folders = foldersAbove()
	}
	for _, folder := range folders {
		paths = append(paths, filepath.Join(folder, "."+a.Name, filepath.Base(path)))
	}
	return append(paths, path)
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

// ClaudeState returns the file in which Claude Code keeps its own state. Its "env" counts like that of settings.
func ClaudeState() (*File, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	return Load(filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json"))
}
