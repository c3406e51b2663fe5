package faults

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"syscall"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/disk"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

const all = math.MaxInt

// kill ends a process before a call, or half way through a write.
func (tr *trial) kill(op operation, p point) (testhost.Result, bool) {
	torn := p.op() == disk.Write && tr.random.IntN(2) == 0
	return tr.inject(op, p, disk.Fault{Kill: true, Half: torn, Skip: !torn})
}

func TestKill(t *testing.T) {
	eachSetting(t, func(t *testing.T, s setting) {
		s.try(t, s.points(t), byForm(2, 70), func(tr *trial, p point) bool {
			r, hit := tr.kill(s.op, p)
			tr.recovers(r)
			return hit
		})
	})
}

// SQLite has words of its own, and does not say why a file could not be opened.
var causes = map[syscall.Errno]*regexp.Regexp{
	syscall.EIO:    regexp.MustCompile(`input/output error|disk I/O error|disk is full or failing`),
	syscall.ENOSPC: regexp.MustCompile(`no space left on device|disk is full`),
}

// survivesError checks a run that has met an error. One that goes on to succeed must not owe that to the cache.
func (tr *trial) survivesError(r testhost.Result, errno syscall.Errno) {
	switch {
	case r.Code == 0:
		count(tr.T, "the command succeeded", 1)
	case r.Code < 0, tr.op.failure != 0 && r.Code != tr.op.failure:
		tr.T.Errorf("that is not how %s fails: %v", tr.op.name, r)
	case !causes[errno].MatchString(r.Stderr):
		tr.T.Errorf("the message does not name the cause, %q: %v", errno, r)
	}
	if r.Code == 0 || tr.random.IntN(3) == 0 {
		tr.cutPower(disk.Luck{})
	}
	tr.recovers(r)
}

func testErrors(t *testing.T, fault disk.Fault) {
	eachSetting(t, func(t *testing.T, s setting) {
		s.try(t, s.points(t), byForm(1, all), func(tr *trial, p point) bool {
			r, hit := tr.inject(s.op, p, fault)
			tr.survivesError(r, fault.Errno)
			return hit
		})
	})
}

func TestErrorNotLanded(t *testing.T) { testErrors(t, disk.Fault{Skip: true, Errno: syscall.EIO}) }

func TestErrorLanded(t *testing.T) { testErrors(t, disk.Fault{Errno: syscall.EIO}) }

// fullDisk is what a disk does to a call once it is full, or to the one that fills it.
func fullDisk(op disk.Op, filling bool) disk.Fault {
	switch {
	case filling && op == disk.Write:
		return disk.Fault{Half: true}
	case op.NeedsSpace():
		return disk.Fault{Skip: true, Errno: syscall.ENOSPC}
	}
	return disk.Fault{}
}

func TestFullDisk(t *testing.T) {
	eachSetting(t, func(t *testing.T, s setting) {
		points := slices.DeleteFunc(s.points(t), func(p point) bool { return !p.op().NeedsSpace() })
		s.try(t, points, byForm(1, 20), func(tr *trial, p point) (full bool) {
			r := tr.run(s.op, func(call point) disk.Fault {
				if full = full || call == p; full {
					return fullDisk(call.op(), call == p)
				}
				return disk.Fault{}
			})
			tr.survivesError(r, syscall.ENOSPC)
			return full
		})
	})
}

func syncs(points []point) []point {
	return slices.DeleteFunc(points, func(p point) bool { return p.op() != disk.Sync })
}

// What is durable changes only at a sync, so a cut before each and one at the end are all the cuts there are.
func TestPowerCut(t *testing.T) {
	eachSetting(t, func(t *testing.T, s setting) {
		s.try(t, append([]point{end}, syncs(s.points(t))...), byForm(2, all), func(tr *trial, p point) bool {
			r, hit := tr.kill(s.op, p)
			tr.cutPower(disk.Luck{})
			tr.recovers(r)
			return hit
		})
	})
}

func TestPowerCutThatLosesAPart(t *testing.T) {
	eachSetting(t, func(t *testing.T, s setting) {
		s.try(t, append(syncs(s.points(t)), end), byForm(1, all), func(tr *trial, p point) bool {
			r, hit := tr.kill(s.op, p)
			tr.cutPower(tr.anyLuck())
			tr.recovers(r)
			return hit
		})
	})
}

func TestAPowerCutCatchesAProgramThatDoesNotSync(t *testing.T) {
	needTracing(t)
	for _, dropped := range []bool{false, true} {
		tr := newTrial(t, setting{op: operationNamed("append")})
		r := tr.run(tr.op, func(p point) disk.Fault { return disk.Fault{Skip: dropped && p.op() == disk.Sync} })
		Equal(t, len(decode[receipt](r.Stdout)), 24, "the number of receipts")
		tr.cutPower(disk.Luck{})
		lost := tr.lost(map[string][]event{"default": tr.events(), "other": tr.events("--tenant", "other")})
		Equal(t, len(lost), map[bool]int{true: 24}[dropped], fmt.Sprint("with syncs dropped ", dropped, ", the number of lost events"))
	}
}
