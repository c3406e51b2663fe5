package testhost

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// ProgramsVariable names a folder with the programs, which `make programs` has just built.
// Without it, each package's tests build those that they run.
const ProgramsVariable = "DEEDLOG_TEST_PROGRAMS"

// A recipe says how `make programs` builds a program.
type recipe struct {
	folder string
	env    []string
}

var recipes = map[string]recipe{
	"deedlog":        {"cmd/deedlog", []string{"CGO_ENABLED=0"}},
	"deedlog-verify": {"cmd/deedlog-verify", []string{"CGO_ENABLED=0"}},
	"deedlog-rules":  {"cmd/deedlog-rules", []string{"CGO_ENABLED=0"}},
	"conformance":    {"conformance", []string{"CGO_ENABLED=0"}},
	"deedlog-cloud":  {"cmd/deedlog-cloud", nil}, // PKCS #11 needs cgo
}

var programs struct {
	sync.Mutex
	scratch string            // where they are built
	linked  map[string]func() // as given to Main
	paths   map[string]string
}

// Main is the TestMain of a package that uses hosts. It does not return.
//
// linked has main functions by name, which the test binary runs when it is started under that name.
// Under -race and -cover they stand in for the built programs, which neither would look into.
func Main(m testscript.TestingM, linked map[string]func()) {
	programs.linked = linked
	testscript.Main(withScratch{m}, linked)
}

type withScratch struct{ tests testscript.TestingM }

func (m withScratch) Run() int {
	programs.scratch = Must(os.MkdirTemp("", "deedlog-programs"))
	programs.paths = map[string]string{}
	defer os.RemoveAll(programs.scratch)
	return RunTests(m.tests)
}

// Program returns the path of one of the checkout's programs. All are in one folder.
func Program(t testing.TB, name string) string {
	t.Helper()
	programs.Lock()
	defer programs.Unlock()
	if programs.scratch == "" {
		t.Fatal("the package's TestMain must call testhost.Main")
	}
	if programs.paths[name] == "" {
		path, err := provide(name)
		OK(t, err)
		programs.paths[name] = path
	}
	return programs.paths[name]
}

func provide(name string) (path string, err error) {
	if programs.linked[name] != nil && isInstrumented() {
		return exec.LookPath(name) // where testscript has put it
	}
	DependOn(".")
	if given := os.Getenv(ProgramsVariable); given != "" {
		return exec.LookPath(filepath.Join(given, name))
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-o", programs.scratch, "./"+recipes[name].folder)
	build.Dir = InCheckout(".")
	build.Env = append(os.Environ(), recipes[name].env...)
	out, err := build.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, out)
	}
	return exec.LookPath(filepath.Join(programs.scratch, name))
}

func isInstrumented() bool {
	info, _ := debug.ReadBuildInfo()
	race := debug.BuildSetting{Key: "-race", Value: "true"}
	return testing.CoverMode() != "" || slices.Contains(info.Settings, race)
}

// Install puts deedlog at another path, with no other program beside it, and returns that path.
func (h Host) Install(name string) string {
	h.T.Helper()
	program := Program(h.T, "deedlog")
	path := h.Path(name)
	OK(h.T, os.MkdirAll(filepath.Dir(path), 0o755))
	if os.Link(program, path) == nil {
		return path
	}
	// A child that inherited the open file would keep it from being run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	OK(h.T, os.WriteFile(path, Must(os.ReadFile(program)), 0o755))
	return path
}
