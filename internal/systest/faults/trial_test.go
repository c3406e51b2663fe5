package faults

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/disk"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

// A point names a call of a run, such as "sync,ledger+ledger.db-wal,2" for the second sync of that file.
type point string

// end is the point after the process has exited.
const end point = "end"

func (p point) op() disk.Op {
	op, _, _ := strings.Cut(string(p), ",")
	return disk.Op(op)
}

func (p point) kind() string { return strings.TrimRight(string(p), "0123456789") }

// varying matches the parts of a file's name that differ from run to run.
var varying = regexp.MustCompile(`(partial-|deedlog-segment-|event-|checkpoint-|etilqs_|seg-)[\w-]+( \(deleted\))?`)

// A trial is one operation on one failing disk.
type trial struct {
	*host
	op      operation
	disk    *disk.Disk
	random  *rand.Rand
	release func() // ends the process that holds the database open
	calls   []point
}

func newTrial(t *testing.T, s setting) *trial {
	h := s.op.host(t)
	if s.op.settle != nil {
		s.op.settle(h)
	}
	release := func() {}
	if s.shared {
		release = h.holdOpen()
	}
	tr := h.watch()
	tr.op = s.op
	tr.release = release
	return tr
}

// watch takes all that the host has now as durable.
func (h *host) watch() *trial {
	tr := &trial{host: h, disk: Must(disk.Watch(h.Home)), random: randomFor(h.T), release: func() {}}
	h.T.Cleanup(tr.disk.Close)
	return tr
}

// run runs an operation under the tracer, and keeps what it has acknowledged.
func (tr *trial) run(op operation, decide func(point) disk.Fault) testhost.Result {
	cmd := tr.Deedlog(strings.Fields(op.args)...)
	in, out := Must(cmd.StdinPipe()), Must(cmd.StdoutPipe())
	stderr := Must(os.Create(tr.Save("")))
	defer out.Close()
	defer stderr.Close()
	cmd.Stderr = stderr
	tr.calls = nil
	seen := map[string]int{}
	process, err := tr.disk.Start(cmd, func(c disk.Call) disk.Fault {
		steadyPath := varying.ReplaceAllString(c.Path, "${1}X")
		kind := fmt.Sprint(c.Op, ",", strings.ReplaceAll(steadyPath, "/", "+"), ",")
		seen[kind]++
		call := point(fmt.Sprint(kind, seen[kind]))
		tr.calls = append(tr.calls, call)
		return decide(call)
	})
	OK(tr.T, err)
	hang := time.AfterFunc(Patience, process.Kill)
	stdout := converse(in, bufio.NewReader(out), op.input)
	r := testhost.Result{Code: Must(process.Wait()), Stdout: stdout, Stderr: tr.Read(stderr.Name())}
	if !hang.Stop() || panicked(r.Stderr) {
		tr.T.Fatalf("%s hung or crashed: %v", op.name, r)
	}
	tr.acknowledge(stdout)
	return r
}

func converse(in io.WriteCloser, out *bufio.Reader, parts []string) (stdout string) {
	for _, part := range parts {
		_, _ = io.WriteString(in, part) // the process may have ended
		for range strings.Count(part, "\n") {
			line, _ := out.ReadString('\n')
			stdout += line
		}
	}
	in.Close()
	return stdout + string(Must(io.ReadAll(out)))
}

// inject runs an operation with a fault at one point. Runs differ a little, so it may never get there.
func (tr *trial) inject(op operation, p point, fault disk.Fault) (r testhost.Result, hit bool) {
	r = tr.run(op, func(call point) disk.Fault {
		if call == p {
			return fault
		}
		return disk.Fault{}
	})
	hit = p == end || slices.Contains(tr.calls, p)
	if fault.Kill && p != end {
		Equal(tr.T, r.Code == disk.Killed, hit, "whether the process was killed")
	}
	return r, hit
}

// cutPower moves the host to what is left of its disk.
func (tr *trial) cutPower(luck disk.Luck) {
	left := tr.T.TempDir()
	OK(tr.T, tr.disk.PowerCut(left, luck))
	tr.release()
	tr.Home = left
	tr.T.Logf("the power is cut, with %+v", luck)
}

// anyLuck draws how much of what was not synced survives: nothing, the names, or any part.
func (tr *trial) anyLuck() disk.Luck {
	luck := []disk.Luck{{}, {Names: 1}, {Names: 0.5, Data: 0.5}, {Names: 0.5, Data: 0.98}}[tr.random.IntN(4)]
	luck.Seed = tr.random.Uint64()
	return luck
}

// recovers checks all that must hold after a run that has ended so.
func (tr *trial) recovers(r testhost.Result) {
	tr.T.Logf("%s ended with %v", tr.op.name, r)
	if r.Code == 0 || !tr.op.mends {
		tr.ok("check")
	}
	if r.Code != 0 {
		if tr.op.broken != nil {
			tr.op.broken(tr.host)
		}
		tr.acknowledge(tr.feed(strings.Join(tr.op.input, ""), strings.Fields(tr.op.args)...))
	}
	if tr.op.done != nil {
		tr.op.done(tr.host)
	}
	tr.audit()
}

// A setting is an operation, alone with the database or beside a process that has it open.
type setting struct {
	op     operation
	shared bool
}

func (s setting) String() string {
	if s.shared {
		return s.op.name + "-shared"
	}
	return s.op.name + "-alone"
}

// eachSetting runs a subtest for each setting.
func eachSetting(t *testing.T, test func(*testing.T, setting)) {
	needTracing(t)
	for _, op := range operations {
		for _, s := range []setting{{op, false}, {op, true}} {
			if s.shared && op.alone {
				continue
			}
			t.Run(s.String(), func(t *testing.T) {
				t.Parallel()
				test(t, s)
			})
		}
	}
}

var rehearsals sync.Map

// rehearse returns the calls that a setting makes when nothing fails.
func (s setting) rehearse(t *testing.T) []point {
	calls, known := rehearsals.Load(s.String())
	if !known {
		tr := newTrial(t, s)
		r, _ := tr.inject(s.op, end, disk.Fault{})
		if r.Code != 0 || len(syncs(slices.Clone(tr.calls))) == 0 {
			t.Fatalf("with no fault %s makes the calls %v, and ends with %v", s, tr.calls, r)
		}
		tr.release()
		calls, _ = rehearsals.LoadOrStore(s.String(), tr.calls)
	}
	return slices.Clone(calls.([]point))
}

// points returns those calls in a random order that takes one of each kind in turn.
// A few of them so reach the renames and syncs, and not only the many writes of pages.
func (s setting) points(t *testing.T) (points []point) {
	kinds := map[string][]point{}
	for _, p := range s.rehearse(t) {
		kinds[p.kind()] = append(kinds[p.kind()], p)
	}
	random := randomFor(t)
	for len(kinds) > 0 {
		names := slices.Sorted(maps.Keys(kinds))
		for _, n := range random.Perm(len(names)) {
			left := kinds[names[n]]
			i := random.IntN(len(left))
			points = append(points, left[i])
			kinds[names[n]] = slices.Delete(left, i, i+1)
			if len(left) == 1 {
				delete(kinds, names[n])
			}
		}
	}
	return points
}

// try runs trials at one point after another, until limit of them have hit theirs. It returns how many have.
func (s setting) try(t *testing.T, points []point, limit int, test func(*trial, point) (hit bool)) (hits int) {
	if *at != "" {
		points = []point{point(*at)}
	}
	for _, p := range points {
		if hits == limit {
			break
		}
		t.Run(string(p), func(t *testing.T) {
			replayable(t, "-at", string(p))
			hit := true // a failure counts too, or a broken build would try every point
			defer func() {
				if hit {
					hits++
					count(t, "in all", 1)
					count(t, s.op.name, 1)
				}
			}()
			hit = test(newTrial(t, s), p)
		})
	}
	return hits
}
