package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/client"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// A site is a new ledger and its servers, which log every request to nowhere.
type site struct {
	home
	urls    []string
	servers []*exec.Cmd
}

func (b *bench) site(database string, servers int) *site {
	s := &site{home: b.home(b.TempDir(), "DEEDLOG_DB="+database).init()}
	for range servers {
		s.serve()
	}
	return s
}

// siteKeeping returns a site with one server, whose vault keeps what `deedlog init --keep` is told.
func (b *bench) siteKeeping(database, keep string) *site {
	s := &site{home: b.home(b.TempDir(), "DEEDLOG_DB="+database)}
	s.run("deedlog init --keep " + keep)
	s.serve()
	return s
}

// serve starts one more server.
func (s *site) serve(flags ...string) {
	cmd := s.Deedlog(append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)
	server := s.StartBy(cmd, func() {
		cmd.Stderr = nil
		OK(s.b, cmd.Start())
	})
	s.urls = append(s.urls, server.URL)
	s.servers = append(s.servers, cmd)
}

func (s *site) close() {
	for _, cmd := range s.servers {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}

func (s *site) token(tenant int) string {
	return s.output(fmt.Sprint("deedlog token create --tenant t", tenant))
}

// memory returns the first server's peak so far, in MiB.
func (s *site) memory() float64 {
	status := Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", s.servers[0].Process.Pid)))
	return Must(strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)[1]), 64)) / 1024
}

func clients() int { return pick(256, 16) }

// load has each client wait for one write after another, n in all. It returns their rate and their 99th percentile.
func (s *site) load(tenants, n int, write func(c *client.Client, id int) error) (writes, tail float64) {
	var tokens []string
	for tenant := range tenants {
		tokens = append(tokens, s.token(tenant))
	}
	all := make([]*client.Client, clients())
	for id := range all {
		all[id] = Must(client.New(s.urls[id/tenants%len(s.urls)], tokens[id%tenants], client.Options{}))
	}
	took := make([]float64, n)
	writes = rate(len(took), func() {
		OK(s.b, spread(len(all), len(took), func(id, i int) (err error) {
			took[i] = millis(func() { err = write(all[id], id) })
			return err
		}))
	})
	return writes, percentile(99, took)
}

// observeStep sends what a hook does.
func observeStep(ctx context.Context, c *client.Client, session int) error {
	step := steps(0, 1)
	step[0].Key = ""
	return c.Observe(ctx, deedlog.RunOptions{Session: strconv.Itoa(session)}, deedlog.Observation{Steps: step})
}

func server(b *bench) {
	b.Method = "256 clients each send one write at a time, with an idempotency key, over plain HTTP on loopback, 16,384 in all, to a new ledger. " +
		"PostgreSQL has its default settings and shares the cores. The stores take turns within each of 5 repeats, after a warm-up."
	ctx, postgres := b.Context(), NewPostgres(b)
	t, costs := b.table("server"), b.table("server-costs")
	stores := [2]string{"SQLite", "PostgreSQL"}
	compare := func(row, unit string, measure func(store int, database string) float64) {
		b.repeat(func() {
			both := b.turns(func() float64 { return measure(0, "") }, func() float64 { return measure(1, postgres.Empty()) })
			t.add(row, stores[0], unit, both[0])
			t.add(row, stores[1], unit, both[1])
			t.add(row, "ratio", times, both[1]/both[0])
		})
	}
	appendEvent := func(c *client.Client, _ int) error {
		_, err := c.Append(ctx, event)
		return err
	}
	for _, c := range []struct {
		row              string
		servers, tenants int
	}{{"an event, one tenant", 1, 1}, {"the same through two servers", 2, 1}, {"an event, eight tenants", 1, 8}} {
		compare(c.row, perSecond, func(store int, database string) float64 {
			s := b.site(database, c.servers)
			defer s.close()
			writes, tail := s.load(c.tenants, pick(1<<14, 32), appendEvent)
			costs.add(c.row, "99th percentile, "+stores[store], ms, tail)
			costs.add(c.row, "a server's peak memory, "+stores[store], mib, s.memory())
			return writes
		})
	}
	compare("a lone `PreToolUse` hook, median", ms, func(_ int, database string) float64 {
		s := b.site(database, 1)
		defer s.close()
		agent := b.home(b.TempDir(), "DEEDLOG_TOKEN="+s.token(0))
		return median(latencies(pick(100, 1), func() {
			cmd := agent.hook("s", "PreToolUse", "")
			cmd.Args = append(cmd.Args, "--server", s.urls[0])
			b.run(cmd)
		}))
	})
}
