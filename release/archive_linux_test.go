package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestTheArchiveHasTheProgramsAndTheirNotices(t *testing.T) {
	t.Parallel()
	check := exec.Command("sha256sum", "--check", "--strict", "SHA256SUMS")
	check.Dir = packedFolder()
	equal(t, strings.Count(succeeds(t, check), ": OK\n"), 3, "the files whose checksums hold")

	unpacked := t.TempDir()
	succeeds(t, exec.Command("tar", "-xzf", packed(t, ".tar.gz"), "-C", unpacked))
	folder := filepath.Join(unpacked, "deedlog_1.2.0-rc.1_linux_"+host.arch)
	has(t, succeeds(t, exec.Command(filepath.Join(folder, "deedlog-verify"), "--version")), "version v1.2.0-rc.1\n")
	equal(t, read(folder, "LICENSE"), read("../LICENSE"), "the licence")
	notices, modules := read(folder, "THIRD-PARTY-NOTICES"), 0
	has(t, notices, "The Go Authors")
	for line := range strings.Lines(succeeds(t, exec.Command("go", "version", "-m", folder))) {
		if fields := strings.Fields(line); len(fields) > 2 && fields[0] == "dep" {
			has(t, notices, "\n"+fields[1]+" "+fields[2]+": ")
			modules++
		}
	}
	equal(t, modules > 100, true, "the programs link over 100 modules")
}

// smallCheckout has the release's own files, and one program that prints its version.
func smallCheckout(t *testing.T, name string, mode os.FileMode) string {
	folder := filepath.Join(t.TempDir(), name)
	texts := map[string]string{
		"go.mod":                    "module github.com/deedlog/deedlog\n\ngo 1.26\n",
		"internal/cli/command/c.go": "package command\nvar released string\nfunc Print() { println(released) }\n",
		"cmd/deedlog/main.go": "package main\nimport \"github.com/deedlog/deedlog/internal/cli/command\"\n" +
			"func main() { command.Print() }\n",
		"LICENSE":            read("../LICENSE"),
		"release/README.txt": read("README.txt"),
	}
	for _, path := range append(must(filepath.Glob("deb/*")), "image/serve.toml") {
		texts["release/"+path] = read(path)
	}
	for path, text := range texts {
		write(t, filepath.Join(folder, path), text, mode)
	}
	return folder
}

// Only the host's target is compiled. Its program stands in for those of the others.
func TestTwoCheckoutsGiveTheSameBytes(t *testing.T) {
	dist := func(name string, mode os.FileMode) (out string) {
		r := sample
		r.checkout, out = smallCheckout(t, name, mode), filepath.Join(t.TempDir(), "dist")
		programs := must(r.build(host))
		build := func(as target) (built, error) {
			programs.target = as
			return programs, nil
		}
		ok(t, r.write(out, must(parseTargets("")), build, io.Discard))
		refused(t, r.write(out, nil, build, io.Discard), "exists")
		return out
	}
	first := dist("one", 0o644)
	time.Sleep(time.Second) // the step of an archive's clock
	t.Setenv("GOFLAGS", "-gcflags=-N")
	t.Setenv("GOAMD64", "v2")
	t.Setenv("GOEXPERIMENT", "nogreenteagc")
	second := dist("another one", 0o700)
	sums := read(first, "SHA256SUMS")
	equal(t, read(second, "SHA256SUMS"), sums, "the checksums")
	equal(t, strings.Count(sums, "\n"), 10, "the files")

	unpacked := t.TempDir()
	succeeds(t, exec.Command(tool(t, "unzip"), filepath.Join(first, "deedlog_1.2.0-rc.1_windows_arm64.zip"), "-d", unpacked))
	program := filepath.Join(unpacked, "deedlog_1.2.0-rc.1_windows_arm64", "deedlog")
	equal(t, succeeds(t, exec.Command(program)), "v1.2.0-rc.1\n", "the version that the zip file's program prints")
}
