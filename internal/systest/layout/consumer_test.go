package layout

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

const (
	libraryPage = "../../../docs/library.md"
	consumer    = "testdata/consumer/main.go"
)

// The program is built by the page's own steps, beside a checkout.
func TestAProgramInAnotherModule(t *testing.T) {
	NotQuick(t, "a build of another module")
	t.Parallel()
	DependOn(".")
	parent := t.TempDir()
	dir := filepath.Join(parent, "app")
	OK(t, os.Symlink(Must(filepath.Abs("../../..")), filepath.Join(parent, "deedlog")))
	OK(t, os.CopyFS(dir, os.DirFS(filepath.Dir(consumer))))
	OK(t, os.WriteFile(filepath.Join(dir, "go.sum"), []byte(textOf("../../../go.sum")), 0o600)) // spares asking for the sums
	run := func(script string) string {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return string(out)
	}
	run("go mod init example.com/app")
	run(regexp.MustCompile("(?s)```sh\n(go mod edit.*?)```").FindStringSubmatch(textOf(libraryPage))[1])
	Equal(t, run("go run . "+filepath.Join(parent, "data")), textOf("testdata/consumer/output.txt"), "the output")
}

func TestThatProgramUsesWhatThePageNames(t *testing.T) {
	program := textOf(consumer)
	names := regexp.MustCompile("`(?:\\w+\\.)?([A-Z][a-z]\\w*|TSA)`").FindAllStringSubmatch(textOf(libraryPage), -1)
	Equal(t, len(names) > 50, true, "the page names over 50 things")
	for _, name := range names {
		if !strings.Contains(program, "."+name[1]) && !strings.Contains(program, name[1]+":") {
			t.Errorf("the program does not use %s", name[0])
		}
	}
}

func textOf(file string) string { return string(Must(os.ReadFile(file))) }
