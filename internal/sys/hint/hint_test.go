package hint

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/deedlog/deedlog/internal/sys/remedy"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestAHintFollowsItsOwnError(t *testing.T) {
	noRun := remedy.ListRuns.For(errors.New("no run 7"))
	open := remedy.SealRun.For(errors.New("run 8 is open"), 8)
	for want, err := range map[string]error{
		"plain":                               errors.New("plain"),
		"no run 7; `deedlog runs` lists them": noRun,
		"a: no run 7; `deedlog runs` lists them\nb":                                    fmt.Errorf("a: %w\nb", noRun),
		"quoted: no run 7; `deedlog runs` lists them":                                  remedy.Reword(noRun, "quoted: %s", noRun.Error()),
		"other words; `deedlog runs` lists them":                                       remedy.Reword(noRun, "other words"),
		"from a later server":                                                          remedy.Name("unknown").For(errors.New("from a later server")),
		"no run 7; `deedlog runs` lists them\nrun 8 is open; `deedlog seal 8` ends it": errors.Join(noRun, open),
	} {
		Equal(t, Text(err), want, "the text")
	}
	Equal(t, noRun.Error(), "no run 7", "the library's text")
	Equal(t, Sprintf("%d: %v", 1, open), "1: run 8 is open; `deedlog seal 8` ends it", "a formatted error")
}

func TestEveryRemedyHasAHint(t *testing.T) {
	var names []string
	for _, file := range Must(filepath.Glob("../remedy/*.go")) {
		for _, found := range regexp.MustCompile(` Name = "(.+)"`).FindAllSubmatch(Must(os.ReadFile(file)), -1) {
			names = append(names, string(found[1]))
		}
	}
	hints := 0
	for _, table := range tables {
		hints += len(table)
	}
	Equal(t, len(names), hints, "the number of remedies")
	for _, name := range names {
		if hintFor(remedy.Remedy{Name: remedy.Name(name)}) == "" {
			t.Errorf("%s has no hint", name)
		}
	}
}
