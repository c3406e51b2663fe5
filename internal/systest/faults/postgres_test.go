package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// shutDown is PostgreSQL's fast shutdown, which ends every session and then writes all out.
func shutDown(t *testing.T, p *Postgres) {
	file := filepath.Join(p.Data, "postmaster.pid")
	var pid int
	Must(fmt.Sscan(string(Must(os.ReadFile(file))), &pid))
	OK(t, Must(os.FindProcess(pid)).Signal(os.Interrupt))
	Eventually(t, "PostgreSQL has stopped", func() bool {
		_, err := os.Stat(file)
		return err != nil
	})
	p.Crash() // only reaps it
}

func TestPostgreSQLRestartsUnderLoad(t *testing.T) {
	replayable(t)
	// With these settings a crash loses the commits of any client that does not ask for more.
	p := NewPostgres(t, "synchronous_commit=off", "wal_writer_delay=10s", "fsync=off", "max_connections=200")
	h := newHost(t, "DEEDLOG_DB="+p.Empty())
	h.fill()
	token, l := h.token(), newLoad(h)
	for range 2 {
		l.throughServer(h.serve(func(cmd *exec.Cmd) {
			EndWithTests(cmd)
			OK(t, cmd.Start())
			t.Cleanup(func() { _ = cmd.Wait() })
		}), token, 16)
	}
	l.directly(4)
	l.goesOn()
	random := randomFor(t)
	for round := range byForm(4, 60) {
		time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
		failures := l.failuresSoFar()
		if round%2 == 0 {
			p.Crash()
			count(t, "immediate shutdowns", 1)
		} else {
			shutDown(t, p)
			count(t, "fast shutdowns", 1)
		}
		Eventually(t, "a write fails", func() bool { return l.failuresSoFar() > failures })
		p.Start(t)
		l.goesOn()
	}
	l.stop()
	l.settles()
}
