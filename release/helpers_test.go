package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

// This module does not import the product's test kit, so that its go.mod stays apart from the product's.

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[V comparable](t *testing.T, got, want V, what string) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func has(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Fatalf("want %q in:\n%.3000s", want, text)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", want)
	}
	has(t, err.Error(), want)
}

func read(elements ...string) string { return string(must(os.ReadFile(filepath.Join(elements...)))) }

func write(t *testing.T, path, text string, mode os.FileMode) {
	t.Helper()
	ok(t, os.MkdirAll(filepath.Dir(path), 0o755))
	ok(t, os.WriteFile(path, []byte(text), mode))
}

// succeeds runs a command, and returns all that it prints.
func succeeds(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	printed, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, printed)
	}
	return string(printed)
}

func tool(t *testing.T, name string) string {
	t.Helper()
	for _, path := range []string{name, "/usr/sbin/" + name} {
		if found, err := exec.LookPath(path); err == nil {
			return found
		}
	}
	t.Skip(name + " is not installed")
	return ""
}

var (
	host    = target{runtime.GOOS, runtime.GOARCH}
	sample  = release{checkout: "..", version: "1.2.0-rc.1", time: time.Unix(1_800_000_000, 0).UTC(), level: 1}
	scratch string
)

func TestMain(m *testing.M) {
	scratch = must(os.MkdirTemp("", "deedlog-release-test"))
	defer os.RemoveAll(scratch)
	m.Run()
}

// packedFolder has the sample release of the real programs, for this host. They are built without -trimpath,
// so that Go only links what other tests have compiled.
var packedFolder = sync.OnceValue(func() string {
	programs, out := filepath.Join(scratch, "programs"), filepath.Join(scratch, "dist")
	build := func(t target) (built, error) {
		must(output("..", []string{"CGO_ENABLED=0"}, "go", "build", "-buildvcs=false", sample.linkerFlags(), "-o", programs+"/", allPrograms))
		return sample.collect(t, programs)
	}
	must(0, sample.write(out, []target{host}, build, io.Discard))
	return out
})

// packed returns the path of the sample release's one file with an ending.
func packed(t *testing.T, ending string) string {
	paths := must(filepath.Glob(filepath.Join(packedFolder(), "*"+ending)))
	equal(t, len(paths), 1, "the files that end in "+ending)
	return paths[0]
}
