package hookconfig

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

// Program returns the absolute path by which a hook should call this program.
func Program() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	// `go run` builds into a temporary folder, or into an entry of its cache.
	if regexp.MustCompile(`/go-build\d*/|/[0-9a-f]{64}-d/`).MatchString(filepath.ToSlash(self)) {
		return "", errors.New("this program was started by `go run`, and Go will delete it, " +
			"after which nothing would be recorded or blocked\n" +
			"Install it with `CGO_ENABLED=0 go install ./cmd/...`, and run that one")
	}
	// A link, as package managers make, still leads to the program after an upgrade.
	if called, err := exec.LookPath(os.Args[0]); err == nil && IsThisProgram(called) {
		return filepath.Abs(called)
	}
	return self, nil
}
