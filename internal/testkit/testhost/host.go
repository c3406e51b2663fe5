// Package testhost runs deedlog's programs as a user would, in a temporary home folder.
//
//	func TestMain(m *testing.M) { testhost.Main(m, nil) }
//
//	func TestAnEvent(t *testing.T) {
//		h := testhost.New(t)
//		h.OK("init")
//		h.Feed(`{"actor":"ana","actor_kind":"user","action":"login"}`).OK("append")
//		h.Says(0, "login", "events")
//	}
//
// A package that needs more, such as a limit on memory, embeds [Host] in a type of its own.
package testhost

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// A Host is a home folder in which commands run. Of the test's environment they see only the PATH.
// The copy of a Host shares its files.
type Host struct {
	T    *testing.T
	Home string
	// Ledger is DEEDLOG_DIR, if it is set. Work is the working folder, and Temp is TMPDIR.
	// Each is absolute, or relative to Home.
	Ledger, Work, Temp string
	// Env is added to the environment. The last value of a variable counts.
	Env   []string
	Stdin io.Reader
	// Wrapper is a command that is given each command line to run.
	Wrapper []string
}

// New returns a host whose home folder is empty.
func New(t *testing.T, env ...string) Host {
	return Host{T: t, Home: t.TempDir(), Env: env}
}

// Clone returns a host with a copy of the home folder, keys included.
func (h Host) Clone() Host {
	other := h
	other.Home = h.T.TempDir()
	OK(h.T, os.CopyFS(other.Home, os.DirFS(h.Home)))
	return other
}

// With returns the host with more variables.
func (h Host) With(env ...string) Host {
	h.Env = slices.Concat(h.Env, env)
	return h
}

// Feed returns the host with the input for one command.
func (h Host) Feed(stdin string) Host {
	h.Stdin = strings.NewReader(stdin)
	return h
}

// Path makes absolute a name that is relative to the home folder.
func (h Host) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(h.Home, name)
}

// Read returns a file's text.
func (h Host) Read(name string) string {
	h.T.Helper()
	text, err := os.ReadFile(h.Path(name))
	OK(h.T, err)
	return string(text)
}

// Write writes a file and the folders above it, and returns its path.
func (h Host) Write(name, text string) string {
	h.T.Helper()
	path := h.Path(name)
	OK(h.T, os.MkdirAll(filepath.Dir(path), 0o700))
	OK(h.T, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// Save writes a new file outside the home folder, and returns its path.
func (h Host) Save(text string) string {
	h.T.Helper()
	return h.Write(filepath.Join(h.T.TempDir(), "file"), text)
}

// Command returns a command that is killed when the test ends. deedlog and deedlog-verify
// are those of the checkout, also on the command's PATH.
func (h Host) Command(name string, args ...string) *exec.Cmd {
	h.T.Helper()
	env := h.Environ()
	if _, isOurs := recipes[name]; isOurs {
		name = Program(h.T, name)
	}
	line := slices.Concat(h.Wrapper, []string{name}, args)
	cmd := exec.CommandContext(h.T.Context(), line[0], line[1:]...)
	cmd.Dir = h.Path(h.Work)
	cmd.Env = env
	cmd.Stdin = h.Stdin
	cmd.WaitDelay = 10 * time.Second // for a child that keeps its output open
	return cmd
}

// Deedlog is [Host.Command] for deedlog.
func (h Host) Deedlog(args ...string) *exec.Cmd {
	h.T.Helper()
	return h.Command("deedlog", args...)
}

// Environ returns the environment of the host's commands.
func (h Host) Environ() []string {
	h.T.Helper()
	Program(h.T, "deedlog-verify")
	folder := filepath.Dir(Program(h.T, "deedlog"))
	env := []string{
		"HOME=" + h.Home,
		"TMPDIR=" + h.Path(h.Temp),
		"PATH=" + folder + string(os.PathListSeparator) + os.Getenv("PATH"),
		"GOCOVERDIR=" + os.Getenv("GOCOVERDIR"),
		"GORACE=atexit_sleep_ms=0",
	}
	if h.Ledger != "" {
		env = append(env, "DEEDLOG_DIR="+h.Path(h.Ledger))
	}
	return append(env, h.Env...)
}
