// Package hookconfig reads and edits the hooks in the settings of agent clients. It needs no
// ledger. What is particular to a client's settings is its dialect, in a file named after it.
package hookconfig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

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
	// GateEvent is the one at which a hook can block a tool call.
	GateEvent string
	Scopes    []string
	// FirstUse says what it takes for the client to run new hooks.
	FirstUse string
	// MergesFiles is set if the client runs a hook only once, though several files have it.
	MergesFiles bool
	// FailsClosed is set if the client blocks a call whenever the hook before it fails.
	FailsClosed bool

	// programs are the names by which people start the client.
	programs []string
	// folder returns the client's own among the user's.
	folder func(Agent) (string, error)
	// userFile is within that folder. projectFile and localFile are within a project's.
	userFile, projectFile, localFile string
	// managedPath returns the file of managed settings on a system, as runtime.GOOS names it.
	managedPath func(system string) string
	// filesOf returns all that the client reads for a place, the place's own file among them.
	filesOf func(Place) []string
	// tomlBeside, if set, returns the TOML files to which deedlog may have added lines.
	tomlBeside func(Place) []string
	// commands is nil for a client that has plugins in place of hooks.
	commands *commandDialect
}

// A commandDialect is what is particular to a client whose hooks are commands in a JSON file.
type commandDialect struct {
	// isFlat is set if an event lists its hooks, and not groups of them. Such a file also names its version.
	isFlat bool
	// defaultTimeout is the client's limit on a hook that sets none, and timeoutUnit that of one that does.
	defaultTimeout, timeoutUnit time.Duration
	// takesComments says whether the client allows them in a file.
	takesComments func(path string) bool
	// flaw says why the client would skip a file with these settings, or "".
	flaw func(settings table) string
	// adjust adds to a handler what only this client takes or needs.
	adjust func(h *handler, use handlerUse)

	// blocking says how the running hook must block a call.
	blocking func(windows bool) Blocking
	// denial returns the client's JSON answer that blocks a call.
	denial func(reason string) table
	// gate returns two statements of a gate's script: its first, and the one that runs the
	// statement deny where the client needs a JSON answer.
	gate func(deny string) (start, answer string)
	// blocksOnAnyEvent is set if the client takes a missing program for a refusal, be it of a prompt or of the end of a turn.
	blocksOnAnyEvent bool
	// powerShellDenial is the denial of a gate on Windows, with %s for the reason. Without it there is no gate there.
	powerShellDenial string
	// where tells the user where to look for hooks.
	where string
}

// dialectOf knows each client of [source.Clients].
func dialectOf(client source.Client) dialect {
	switch client.Name {
	case source.Claude:
		return claudeDialect()
	case source.Codex:
		return codexDialect()
	case source.Copilot:
		return copilotDialect()
	case source.OpenCode:
		return openCodeDialect()
	case source.Gemini:
		return geminiDialect()
	case source.Cursor:
		return cursorDialect()
	}
	panic("the settings of " + client.Title + " have no dialect")
}

// The scopes of settings.
const (
	User    = "user"
	Project = "project"
	Local   = "local" // of one user in one project
	Managed = "managed"
)

const preToolUse = "PreToolUse"

// commonEvents are those of both Claude Code and Codex.
var commonEvents = []string{
	"SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse",
	"SubagentStart", "SubagentStop", "PreCompact", "PostCompact", "Stop", "SessionEnd",
}

// Agents returns the clients, the default first.
func Agents() []Agent {
	var agents []Agent
	for _, client := range source.Clients() {
		agents = append(agents, Agent{Client: client, dialect: dialectOf(client), Windows: runtime.GOOS == "windows"})
	}
	return agents
}

// Path returns the file of a scope. A project's is that of the working folder.
func (a Agent) Path(scope string) (string, error) {
	if !slices.Contains(a.Scopes, scope) {
		return "", fmt.Errorf("%s has no scope %q: use one of %s", a.Title, scope, strings.Join(a.Scopes, ", "))
	}
	switch scope {
	case Managed:
		return a.managedPath(runtime.GOOS), nil
	case Project:
		return filepath.Abs(inProject(a.projectFile))
	case Local:
		return filepath.Abs(inProject(a.localFile))
	}
	folder, err := a.folder(a)
	return filepath.Join(folder, a.userFile), err
}

// inProject returns a file of the working folder's project. One of GitHub's counts only at the root of the repository.
func inProject(file string) string {
	if strings.HasPrefix(file, ".github/") {
		return atRoot(file)
	}
	return file
}

// atRoot returns a file at the root of the Git repository, or else in the working folder.
func atRoot(file string) string {
	if above := foldersAbove(); above != nil {
		return filepath.Join(above[0], file)
	}
	return file
}

// usualFolder is ~/.NAME, unless the client's variable names another.
func usualFolder(a Agent) (string, error) {
	if moved := os.Getenv(a.HomeVariable); moved != "" {
		return filepath.Abs(moved)
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, "."+a.Name), err
}

// IsPresent reports whether the client is on the PATH, or this account has used it.
func (a Agent) IsPresent() bool {
	isOnPath := func(program string) bool {
		_, err := exec.LookPath(program)
		return err == nil
	}
	folder, err := a.folder(a)
	if err == nil {
		_, err = os.Stat(folder)
	}
	return err == nil || slices.ContainsFunc(a.programs, isOnPath)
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

func onlyItsOwn(p Place) []string { return []string{p.Path} }

// withCopiesIn returns a file within each of some folders, and then the place's own.
func (p Place) withCopiesIn(folders []string, file string) []string {
	var paths []string
	for _, folder := range folders {
		paths = append(paths, filepath.Join(folder, file))
	}
	return append(paths, p.Path)
}

// holdsWorkingFolder reports whether a folder is the working one, or above it, by whichever links it is reached.
func holdsWorkingFolder(folder string) bool {
	working, err := os.Getwd()
	if err == nil {
		working, err = filepath.EvalSymlinks(working)
	}
	for err == nil && !isSameFile(working, folder) {
		if filepath.Dir(working) == working {
			return false
		}
		working = filepath.Dir(working)
	}
	return err == nil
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
