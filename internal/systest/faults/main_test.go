// Package faults breaks the built programs on purpose: it kills them, fails their writes, cuts
// their power, restarts their database and flips its bits. docs/contributing/faults.md says what must hold.
package faults

import (
	"flag"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/disk"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

var (
	long = flag.Bool("long", false, "run the long form")
	seed = flag.Uint64("seed", 1, "decides which faults are tried")
	at   = flag.String("at", "", "try the fault at this `call` alone, as a failure names it")
)

// scratch holds the ledgers that each trial copies.
var scratch string

func TestMain(m *testing.M) { testhost.Main(suite{m}, nil) }

// A suite prints its tally after the tests.
type suite struct{ *testing.M }

func (s suite) Run() int {
	scratch = Must(os.MkdirTemp("", "deedlog-faults"))
	defer os.RemoveAll(scratch)
	code := s.M.Run()
	for _, name := range slices.Sorted(maps.Keys(tally.counts)) {
		fmt.Printf("%7d %s\n", tally.counts[name], name)
	}
	return code
}

// slow is the reason why `make test` leaves out this package's tests.
const slow = "kills, disk faults and power cuts"

func needTracing(t *testing.T) {
	NotQuick(t, slow)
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
		pattern := RunPattern(t.Name())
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
