package bench

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/client"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// A flood is one tenant's clients, each of which sends one request after another.
type flood struct {
	name    string
	clients int
	// prepare returns a function that sends a request, and reports whether the server took it.
	prepare func(s *site, token string) func(ctx context.Context, id int) bool
}

func floods() []flood {
	return []flood{
		{"no flood", 0, func(*site, string) func(context.Context, int) bool { return nil }},
		{"2,048 clients send hooks' steps", pick(2048, 4), floodOfSteps},
		{"64 clients import 1,024 steps at a time", pick(64, 2), floodOfImports},
		{"64 clients send spans of 8 MiB", pick(64, 2), floodOfSpans},
		{"64 clients read pages of 1,000 events and calls", pick(64, 2), floodOfReads},
	}
}

func floodOfSteps(s *site, token string) func(context.Context, int) bool {
	c := Must(client.New(s.urls[0], token, client.Options{}))
	return func(ctx context.Context, id int) bool { return observeStep(ctx, c, id) == nil }
}

func floodOfImports(s *site, token string) func(context.Context, int) bool {
	c := Must(client.New(s.urls[0], token, client.Options{}))
	batch := steps(0, pick(1024, 4))
	var sessions atomic.Int64
	return func(ctx context.Context, _ int) bool {
		_, _, err := c.Record(ctx, deedlog.RunOptions{Session: sessionID(int(sessions.Add(1)))}, batch...)
		return err == nil
	}
}

func floodOfSpans(s *site, token string) func(context.Context, int) bool {
	value := strings.Repeat("x", pick(8<<20, 1<<10))
	var ids atomic.Int64
	return func(context.Context, int) bool {
		return s.sendSpan(token, ids.Add(1), "input.value", value) == http.StatusOK
	}
}

func floodOfReads(s *site, token string) func(context.Context, int) bool {
	c := Must(client.New(s.urls[0], token, client.Options{}))
	_, _, err := c.Record(s.b.Context(), deedlog.RunOptions{Session: "long"}, steps(0, pick(2000, 4))...)
	OK(s.b, err)
	return func(ctx context.Context, id int) bool {
		path := []string{"/v1/events", "/v1/calls"}[id%2]
		request := Must(http.NewRequestWithContext(ctx, http.MethodGet, s.urls[0]+path+"?limit=1000", nil))
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		return err == nil && response.StatusCode == http.StatusOK
	}
}

// start returns once the server has taken one of the flood's requests. stop also ends the server.
func (f flood) start(s *site) (stop func()) {
	send := f.prepare(s, s.output("deedlog token create --tenant flood --scope admin"))
	ctx, cancel := context.WithCancel(s.b.Context())
	var senders sync.WaitGroup
	var isTaken atomic.Bool
	for id := range f.clients {
		senders.Go(func() {
			for ctx.Err() == nil {
				if send(ctx, id) {
					isTaken.Store(true)
				} else {
					time.Sleep(50 * time.Millisecond) // the Go client's first pause
				}
			}
		})
	}
	Eventually(s.b, "the flood has begun", func() bool { return f.clients == 0 || isTaken.Load() })
	return func() {
		cancel()
		s.close()
		senders.Wait()
	}
}

// hooksBeside runs one hook after another for a quiet tenant. It returns what each took, and how many blocked their call.
func (b *bench) hooksBeside(f flood, database string) (took []float64, blocked int) {
	s := b.siteKeeping(database, deedlog.KeepNothing)
	agent := b.home(b.TempDir(), "DEEDLOG_TOKEN="+s.token(0))
	stop := f.start(s)
	defer stop()
	span := pick(2*time.Second, 0)
	for start := time.Now(); len(took) == 0 || time.Since(start) < span && len(took) < 50; {
		cmd := agent.hook("s", "PreToolUse", "")
		cmd.Args = append(cmd.Args, "--server", s.urls[0])
		took = append(took, millis(func() {
			if err := attempt(cmd); err != nil {
				b.Log(err)
				blocked++
			}
		}))
	}
	return took, blocked
}

func fairness(b *bench) {
	b.Method = "A new server with the default limits and the vault off. Once it has taken a request of one tenant's flood, another tenant runs " +
		"one PreToolUse hook after another, for 2 s or 50 hooks. PostgreSQL has its default settings and shares the cores. 3 repeats, with no warm-up."
	postgres, t := NewPostgres(b), b.table("fairness")
	b.repeatLong(func() {
		for _, f := range floods() {
			blockedOnBoth := 0
			for _, store := range bothStores(postgres) {
				took, blocked := b.hooksBeside(f, store.empty())
				t.add(f.name, store.name+", median", ms, median(took))
				t.add(f.name, store.name+", slowest", ms, slices.Max(took))
				blockedOnBoth += blocked
			}
			t.add(f.name, "calls that are blocked", "", float64(blockedOnBoth))
		}
	})
}
