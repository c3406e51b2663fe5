// Package ospath tidies a path that a user gave without changing the file that it names.
//
// filepath.Clean, and so Join, Dir and Abs, turn "link/../out" into "out". The system follows
// the link first, and so means a file beside the link's target.
package ospath

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Clean returns a path of the same file that is safe for the functions of package filepath.
// A path with ".." in it becomes absolute, and the folders up to its last ".." must exist.
func Clean(path string) (string, error) {
	elements := strings.Split(path, "/")
	// Windows itself drops ".." before it follows links.
	if runtime.GOOS == "windows" || !slices.Contains(elements, "..") {
		return filepath.Clean(path), nil
	}
	end := len(elements)
	for elements[end-1] != ".." {
		end--
	}
	above := strings.Join(elements[:end], "/")
	if !filepath.IsAbs(above) {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		above = here + "/" + above
	}
	resolved, err := filepath.EvalSymlinks(above)
	if err != nil {
		return "", fmt.Errorf(`%s cannot be followed up to its "..": %w`, path, err)
	}
	return filepath.Join(resolved, filepath.Join(elements[end:]...)), nil
}

// Abs is [Clean], and always gives an absolute path.
func Abs(path string) (string, error) {
	clean, err := Clean(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(clean)
}
