package bench

import (
	"flag"
	"os"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite the docs from results/")

func TestDocsShowTheResults(t *testing.T) {
	results := Must(readResults("results"))
	Equal(t, len(results), len(groups), "the number of groups in results/")
	if *update {
		OK(t, updateDocs(results))
	}
	files, err := generated(results)
	OK(t, err)
	for path, want := range files {
		if string(Must(os.ReadFile(path))) != want {
			t.Errorf("%s differs from results/; `go -C bench test -run Docs -update` rewrites it", path)
		}
	}
}
