package faults

import (
	"fmt"
	"os/exec"
	"sync"
	"syscall"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/disk"
)

// A spell is a time in which a disk fails. It lets some calls pass, and then fails some of those that it is for.
type spell struct {
	sync.Mutex
	pass, fail int
	fault      func(op disk.Op, first bool) disk.Fault
	begun      bool
}

func (s *spell) decide(c disk.Call) (fault disk.Fault) {
	s.Lock()
	defer s.Unlock()
	s.pass--
	if s.pass >= 0 || s.fail == 0 {
		return fault
	}
	fault = s.fault(c.Op, !s.begun)
	if fault != (disk.Fault{}) {
		s.fail--
		s.begun = true
	}
	return fault
}

func (s *spell) cast(t *testing.T, pass, fail int, fault func(disk.Op, bool) disk.Fault) {
	s.Lock()
	s.pass, s.fail, s.fault, s.begun = pass, fail, fault, false
	s.Unlock()
	Eventually(t, "the faults have been met", func() bool {
		s.Lock()
		defer s.Unlock()
		return s.fail == 0
	})
	count(t, "calls failed", fail)
}

func failing(only disk.Op, lands bool) func(disk.Op, bool) disk.Fault {
	return func(op disk.Op, _ bool) disk.Fault {
		if only != "" && op != only {
			return disk.Fault{}
		}
		return disk.Fault{Skip: !lands, Errno: syscall.EIO}
	}
}

func TestServerOutlivesItsDisk(t *testing.T) {
	needTracing(t)
	faults := []func(disk.Op, bool) disk.Fault{
		fullDisk, failing("", false), failing("", true), failing(disk.Sync, false), failing(disk.Sync, true), failing(disk.Rename, true),
	}
	for round := range byForm(2, 20) {
		t.Run(fmt.Sprint(round), func(t *testing.T) {
			t.Parallel()
			replayable(t)
			h := sampleHost(t)
			token, tr := h.token(), h.watch()
			var s spell
			var server *disk.Process
			url := tr.serve(func(cmd *exec.Cmd) { server = Must(tr.disk.Start(cmd, s.decide)) })
			defer server.Kill()

			l := newLoad(tr.host)
			l.throughServer(url, token, 8)
			for _, i := range tr.random.Perm(len(faults)) {
				s.cast(t, tr.random.IntN(100), []int{1, 2, 10}[tr.random.IntN(3)], faults[i])
				l.goesOn()
				count(t, "spells", 1)
			}
			// The power goes in the middle of the load, and in every other round just after an error.
			s.cast(t, tr.random.IntN(100), round%2, faults[tr.random.IntN(len(faults))])
			server.Kill()
			Equal(t, Must(server.Wait()), disk.Killed, "the exit code of a server that has run all this time")
			l.stop()
			tr.cutPower(tr.anyLuck())
			l.settles()
		})
	}
}

func (h *host) token() string { return h.Token("--scope", "admin") }
