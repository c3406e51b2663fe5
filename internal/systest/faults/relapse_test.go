package faults

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/testkit/disk"
)

// A relapse is written like "sync,ledger+keys,2:checkpoint:end": a kill at that point, then that
// operation, and a power cut at that point of it.
func (tr *trial) relapse(p point) (hit bool) {
	parts := strings.Split(string(p), ":")
	next := operationNamed(parts[1])
	r, killed := tr.kill(tr.op, point(parts[0]))
	second, cut := tr.kill(next, point(parts[2]))
	tr.T.Logf("then %s ended with %v", next.name, second)
	if next.name == tr.op.name && r.Code != 0 {
		r = second
	}
	tr.cutPower(disk.Luck{})
	tr.recovers(r)
	return killed && cut
}

// relapses returns those that start so, for every cut in the next operation.
func (s setting) relapses(t *testing.T, kill point, next string) (points []point) {
	for _, cut := range append(ledgerSyncs(setting{operationNamed(next), s.shared}.rehearse(t)), end) {
		points = append(points, point(fmt.Sprint(kill, ":", next, ":", cut)))
	}
	return points
}

func ledgerSyncs(points []point) []point {
	return slices.DeleteFunc(syncs(points), func(p point) bool { return !strings.HasPrefix(string(p), "sync,ledger") })
}

// A killed process leaves writes that the next one can read, and that are not durable.
// The next must not sign, promise or delete anything on the strength of them.
func TestKillThenPowerCut(t *testing.T) {
	eachSetting(t, func(t *testing.T, s setting) {
		var points []point
		for _, kill := range ledgerSyncs(s.rehearse(t)) {
			points = slices.Concat(points, s.relapses(t, kill, s.op.name), s.relapses(t, kill, "checkpoint"))
		}
		slices.Sort(points)
		points = slices.Compact(points)
		randomFor(t).Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
		s.try(t, points, byForm(1, 20), (*trial).relapse)
	})
}

// These are the few of those that would end a ledger or lose an answer, so they are not left to chance.
func TestNothingRestsOnWhatAKilledProcessDidNotSync(t *testing.T) {
	needTracing(t)
	for _, c := range []struct {
		name, op string
		kill     point
		next     string
	}{
		{"a mark on a commit", "append", "sync,ledger+ledger.db-wal,2", "checkpoint"},
		{"a rotation on its new key", "rotate", "sync,ledger+keys,2", "rotate"},
		{"a retired key on its rotation", "rotate", "sync,ledger+ledger.db-wal,4", "rotate"},
		{"a checkpoint on its new key", "replace-key", "sync,ledger+keys,2", "checkpoint"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := setting{op: operationNamed(c.op)}
			if s.try(t, s.relapses(t, c.kill, c.next), all, (*trial).relapse) == 0 {
				t.Fatalf("%s makes no call %s", c.op, c.kill)
			}
		})
	}
}
