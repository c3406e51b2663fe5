package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/client"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func bothStores(postgres *Postgres) []database {
	return []database{{"SQLite", func() string { return "" }}, {"PostgreSQL", postgres.Empty}}
}

// processorTime returns the µs for which a process's threads have run so far.
func processorTime(pid int) (total float64) {
	for _, path := range Must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))) {
		if stat, err := os.ReadFile(path); err == nil { // else it has just ended
			total += Must(strconv.ParseFloat(strings.Fields(string(stat))[0], 64)) / 1000
		}
	}
	return total
}

// postgresTime is processorTime by process, for those of a database server.
func postgresTime(p *Postgres) map[int]float64 {
	parent := strings.Fields(string(Must(os.ReadFile(filepath.Join(p.Data, "postmaster.pid")))))[0]
	spent := map[int]float64{}
	for _, path := range Must(filepath.Glob("/proc/[0-9]*/stat")) {
		stat, _ := os.ReadFile(path) // the process may have ended
		_, afterName, _ := strings.Cut(string(stat), ") ")
		if fields := strings.Fields(afterName); len(fields) > 1 && fields[1] == parent {
			pid := Must(strconv.Atoi(filepath.Base(filepath.Dir(path))))
			spent[pid] = processorTime(pid)
		}
	}
	return spent
}

// libraryAppends returns the rate of events from as many goroutines as a server has clients.
func (b *bench) libraryAppends(database string) float64 {
	ledger := Must(deedlog.Open(b.Context(), b.site(database, 0).Path("ledger"), deedlog.Options{Postgres: database}))
	defer ledger.Close()
	n := pick(1<<15, 32)
	return rate(n, func() {
		OK(b, spread(clients(), n, func(_, _ int) error {
			_, err := ledger.Append(b.Context(), tenant, event)
			return err
		}))
	})
}

// hookSteps returns the rate of n steps through a server, and adds what they cost to a column of the table hook-costs.
func (b *bench) hookSteps(postgres *Postgres, database, keep, column string, n int) float64 {
	s := b.siteKeeping(database, keep)
	defer s.close()
	server := s.servers[0].Process.Pid
	serverBefore, clientsBefore, postgresBefore := processorTime(server), processorTime(os.Getpid()), postgresTime(postgres)
	writes, tail := s.load(1, n, func(c *client.Client, id int) error { return observeStep(b.Context(), c, id) })

	costs := b.table("hook-costs")
	costs.add("the clients' processor time", column, micros, (processorTime(os.Getpid())-clientsBefore)/float64(n))
	costs.add("the server's", column, micros, (processorTime(server)-serverBefore)/float64(n))
	if database != "" {
		spent := 0.0
		for pid, after := range postgresTime(postgres) {
			spent += after - postgresBefore[pid]
		}
		costs.add("PostgreSQL's", column, micros, spent/float64(n))
	}
	costs.add("the 99th percentile", column, ms, tail)
	costs.add("the server's peak memory", column, mib, s.memory())
	return writes
}

func hooks(b *bench) {
	b.Method = "256 clients each send one hook's step at a time, with an idempotency key, over plain HTTP on loopback, to a new ledger: " +
		"16,384 in all with the vault off, and 8,192 with it on. 256 goroutines append 32,768 events through the library. " +
		"PostgreSQL has its default settings and shares the cores. The three take turns within each of 5 repeats, after a warm-up."
	postgres, t := NewPostgres(b), b.table("hooks")
	b.repeat(func() {
		for _, store := range bothStores(postgres) {
			rates := b.turns(
				func() float64 { return b.libraryAppends(store.empty()) },
				func() float64 {
					return b.hookSteps(postgres, store.empty(), deedlog.KeepNothing, store.name+", vault off", pick(1<<14, 32))
				},
				func() float64 {
					return b.hookSteps(postgres, store.empty(), deedlog.KeepCommands, store.name+", commands kept", pick(1<<13, 32))
				},
			)
			t.add("an event from 256 goroutines, with no HTTP and no key", store.name, perSecond, rates[0])
			t.add("a hook's step, with the vault off", store.name, perSecond, rates[1])
			ratio := t.add("to those events", store.name, times, rates[1]/rates[0])
			t.add("a hook's step, with a command that its client encrypts", store.name, perSecond, rates[2])
			t.add("that, to those events", store.name, times, rates[2]/rates[0])
			if store.name == "SQLite" {
				ratio.atLeast(0.28, "hooks' steps through a server with the vault off, to the library's appends, on SQLite")
			}
		}
	})
}
