// Package bench measures every figure in docs/reference/performance.md and docs/contributing/design-choices.md,
// on Linux. It is a module of its own, so that the product requires no peer.
//
//	go test                                       # tiny sizes, and nothing is kept
//	go test -v -timeout 0 -full -run Suite        # rewrites results/ and the docs
//	go test -v -timeout 0 -full -run Suite/peers  # the same for one group
//	go test -run Docs -update                     # rewrites the docs from results/
package bench

import (
	"flag"
	"os"
	"path/filepath"
	"runtime/debug"
	"testing"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

var full = flag.Bool("full", false, "measure at the published sizes, and rewrite results/ and the docs")

// The group that takes longest comes last.
var groups = []struct {
	name string
	run  func(*bench)
}{
	{"peers", peers}, {"programs", programs}, {"verifier", verifier}, {"live", live}, {"scan", scan},
	{"encodings", encodings}, {"hashes", hashes}, {"signatures", signatures}, {"run", oneRun}, {"trees", trees},
	{"server", server}, {"hooks", hooks}, {"fairness", fairness}, {"storage", storage},
	{"gateway", gateway}, {"overload", overload}, {"anchors", anchors},
	{"packages", packages}, {"typescript", typescript}, {"erasure", erasure}, {"account", account}, {"vault", vault},
	{"console", console}, {"scale", scale},
}

// pick returns the published size, or the one that only shows that the code works.
func pick[T any](published, quick T) T {
	if *full {
		return published
	}
	return quick
}

func TestMain(m *testing.M) { testhost.Main(m, nil) }

func TestSuite(t *testing.T) {
	shared := &fixtures{root: t.TempDir(), made: map[string]bool{}}
	machine, out := describeMachine(shared.root), pick("results", t.TempDir())
	OK(t, os.MkdirAll(out, 0o755))
	for _, g := range groups {
		t.Run(g.name, func(t *testing.T) {
			defer func() {
				// One group's fault must not cost the others their hour.
				if fault := recover(); fault != nil {
					t.Errorf("%v\n%s", fault, debug.Stack())
				} else if *full && t.Skipped() {
					t.Error("its figures were not measured again")
				}
			}()
			start := time.Now()
			b := &bench{T: t, fixtures: shared, result: result{Group: g.name, Date: start.UTC().Format(time.DateOnly), Machine: machine}}
			g.run(b)
			if b.Seconds = int(time.Since(start).Seconds()); t.Failed() {
				return
			}
			OK(t, b.write(out))
			written := Must(readResult(filepath.Join(out, g.name+".json")))
			Equal(t, written.Method != "" && len(written.Figures) > 0, true, "whether it has a method and figures")
			for name, table := range tables([]result{written}) {
				t.Logf("%s\n%s", name, table)
			}
		})
	}
	results := Must(readResults(out))
	if *full {
		OK(t, updateDocs(results))
	} else if len(results) == len(groups) {
		// The suite still makes the tables that the docs show, and no others.
		_, err := generated(results)
		OK(t, err)
	}
}
