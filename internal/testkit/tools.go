package testkit

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Tool returns the path of a program that .ci/install provides, or else one on the PATH.
// It skips the test where there is none.
func Tool(t testing.TB, name string) string {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	for _, folder := range []string{"bin", "node_modules/@foundry-rs/anvil-*/bin", "node_modules/.bin", "conda/bin"} {
		if found, _ := filepath.Glob(filepath.Join(filepath.Dir(here), "../../.ci/tools", folder, name)); found != nil {
			return found[0]
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("this test needs %s, which is not on the PATH; .ci/install provides it", name)
	}
	return path
}
