package doctor

import (
	"debug/buildinfo"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
)

// program checks the file that a hook runs.
func (d *doctor) program(a hookconfig.Agent, file settings, name string) {
	installedByUs := slices.ContainsFunc(file.hooks, func(h hookconfig.Installed) bool {
		return h.Event == a.GateEvent && h.Current
	})
	path, err := exec.LookPath(name)
	switch {
	case err != nil:
		effect := a.Title + " then lets every call go ahead unrecorded"
		if a.FailsClosed || installedByUs && !slices.Contains(file.hooks[0].Argv, "--fail-open") {
			effect = "Every tool call is blocked"
		}
		d.find(Problem, a.Name, "%s names the program %s, which cannot be run. %s; install the hooks again",
			file.Path, name, effect)
	case !filepath.IsAbs(name):
		d.find(Warning, a.Name, "%s finds %s by PATH or the working folder, which may differ where the agent runs; "+
			"install the hooks again", file.Path, name)
	case hookconfig.IsThisProgram(path):
	case isDeedlog(path):
		d.find(Warning, a.Name, "%s names another deedlog than this one, %s, which was not tried", file.Path, path)
	case installedByUs:
		d.find(Problem, a.Name, "%s names the program %s, which is no longer deedlog; install the hooks again",
			file.Path, path)
	default:
		d.find(Unknown, a.Name, "%s names the program %s, which is not deedlog itself, and may record nothing; "+
			"install the hooks again", file.Path, path)
	}
}

// isDeedlog reports whether a file is some version of this program, without running it.
func isDeedlog(path string) bool {
	own, known := debug.ReadBuildInfo()
	other, err := buildinfo.ReadFile(path)
	return known && err == nil && other.Path == own.Path
}
