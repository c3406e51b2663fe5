package testkit

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

// InCheckout returns the absolute path of a file that is named from the root of the checkout.
func InCheckout(name string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(here), "..", "..", name)
}

// DependOn makes Go's test cache forget a pass once a file under a folder of the checkout changes.
// The cache knows which folders a test has listed, and nothing of what its child processes have read.
func DependOn(folder string) {
	root := InCheckout(folder)
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || path == root {
			return nil //nolint:nilerr // a folder that has gone is a change of its parent
		}
		name := entry.Name()
		if strings.HasPrefix(name, ".") || name == "node_modules" || name == "testdata" {
			return fs.SkipDir
		}
		return nil
	})
}

// Shared returns the path of a file or folder in ../shared/data, beside the
// checkout. It skips the test where that data is absent.
func Shared(t testing.TB, name string) string {
	t.Helper()
	data := InCheckout("../shared/data")
	if _, err := os.Stat(data); err != nil {
		t.Skip("this test reads ../shared/data, which is absent")
	}
	return filepath.Join(data, name)
}

// SharedJSON parses a file of the shared data.
func SharedJSON[T any](t testing.TB, name string) (v T) {
	t.Helper()
	text := Must(os.ReadFile(Shared(t, name)))
	OK(t, json.Unmarshal(text, &v, json.MatchCaseInsensitiveNames(true)))
	return v
}

// Tool returns the path of a program that .ci/install provides, or else one on the PATH.
// It skips the test where there is none, and under -short.
func Tool(t testing.TB, name string) string {
	t.Helper()
	NotQuick(t, name)
	for _, folder := range []string{"bin", "node_modules/@foundry-rs/anvil-*/bin", "node_modules/.bin", "conda/bin"} {
		found, _ := filepath.Glob(filepath.Join(InCheckout(".ci/tools"), folder, name))
		if found != nil {
			return found[0]
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("this test needs %s, which is not on the PATH; .ci/install provides it", name)
	}
	return path
}

// NodeModules returns the packages that npm has installed for a folder of the checkout.
// It skips the test where there are none, and under -short.
func NodeModules(t testing.TB, folder string) string {
	t.Helper()
	NotQuick(t, "node")
	modules := InCheckout(folder + "/node_modules")
	if _, err := os.Stat(modules); err != nil {
		t.Skipf("this test needs `npm ci` in %s; .ci/install runs that", folder)
	}
	return modules
}
