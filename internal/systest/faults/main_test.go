// Package faults breaks the built programs on purpose: it kills them, fails their writes, cuts
// their power, restarts their database and flips its bits. docs/contributing/faults.md says what must hold.
package faults

import (
	"flag"
	"fmt"
	"hash/fnv"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/disk"
)

var (
	long = flag.Bool("long", false, "run the long form")
	seed = flag.Uint64("seed", 1, "decides which faults are tried")
	at   = flag.String("at", "", "try the fault at this `call` alone, as a failure names it")
)

// scratch holds what the tests share: the programs, and the ledger that each trial copies.
var scratch string

func TestMain(m *testing.M) {
	scratch = Must(os.MkdirTemp("", "deedlog-faults"))
	defer os.RemoveAll(scratch)
	RunTests(m)
	for _, name := range slices.Sorted(maps.Keys(tally.counts)) {
		fmt.Printf("%7d %s\n", tally.counts[name], name)
	}
}

var build = sync.OnceValue(func() error {
	// The test cache knows only the files that a test opens, or whose folder it opens.
	_ = filepath.WalkDir("../../..", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", ".ci", "node_modules"}, entry.Name()) {
			return fs.SkipDir
		}
		return nil
	})
	cmd := exec.Command("go", "build", "-o", scratch, "../../../cmd/deedlog", "../../../cmd/deedlog-verify")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
})

func needTracing(t *testing.T) {
	if !disk.Supported {
		t.Skip(disk.ErrUnsupported)
	}
}

// byForm returns a size for the short form or for the long one.
func byForm(short, full int) int {
	if *long {
		return full
	}
	return short
}

// randomFor depends on the seed and the test's name alone, so a test that is run by itself draws the same.
func randomFor(t *testing.T) *rand.Rand {
	name := fnv.New64a()
	name.Write([]byte(t.Name()))
	return rand.New(rand.NewPCG(*seed, name.Sum64()))
}

// replayable has a test that fails print the command that runs it alone.
func replayable(t *testing.T, flags ...string) {
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		if *long {
			flags = append(flags, "-long")
		}
		pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
		t.Logf("replay: go test ./internal/systest/faults -run '%s' -seed %d %s", pattern, *seed, strings.Join(flags, " "))
	})
}

var tally = struct {
	sync.Mutex
	counts map[string]int
}{counts: map[string]int{}}

// count adds to a figure that is printed at the end.
func count(t *testing.T, what string, n int) {
	tally.Lock()
	defer tally.Unlock()
	test, _, _ := strings.Cut(t.Name(), "/")
	tally.counts[test+": "+what] += n
}
