package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/client"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// A site is a new ledger and its servers, which log every request to nowhere.
type site struct {
	b       *testing.B
	program func(line string) *exec.Cmd
	urls    []string
	pid     int
}

func newSite(b *testing.B, bin, database string, servers int) *site {
	run := programs(b, bin, b.TempDir())
	s := &site{b: b, program: func(line string) *exec.Cmd {
		cmd := run(line)
		cmd.Env = append(cmd.Env, "DEEDLOG_DB="+database)
		return cmd
	}}
	OK(b, s.program("deedlog init").Run())
	for range servers {
		cmd := s.program("deedlog serve --listen 127.0.0.1:0")
		out := bufio.NewReader(Must(cmd.StdoutPipe()))
		OK(b, cmd.Start())
		b.Cleanup(func() { _ = cmd.Wait() })
		s.urls, s.pid = append(s.urls, strings.TrimSpace(Must(out.ReadString('\n')))), cmd.Process.Pid
	}
	return s
}

func (s *site) token(tenant int) string {
	return strings.TrimSpace(string(Must(s.program(fmt.Sprint("deedlog token create --tenant t", tenant)).Output())))
}

// stores runs a benchmark on SQLite and on a PostgreSQL with its default settings.
func stores(b *testing.B, run func(b *testing.B, database string)) {
	b.Run("sqlite", func(b *testing.B) { run(b, "") })
	b.Run("postgres", func(b *testing.B) { run(b, NewPostgres(b).URL("postgres", "postgres")) })
}

// load has 256 clients each wait for one write after another.
func (s *site) load(tenants, writes int, unit string, write func(c *client.Client, id int)) {
	const clients = 256
	var tokens []string
	for tenant := range tenants {
		tokens = append(tokens, s.token(tenant))
	}
	took := make([]time.Duration, writes)
	rate(s.b, writes, unit, func() {
		var wg sync.WaitGroup
		for id := range clients {
			wg.Go(func() {
				c := Must(client.New(s.urls[id/tenants%len(s.urls)], tokens[id%tenants], client.Options{}))
				for i := id; i < writes; i += clients {
					start := time.Now()
					write(c, id)
					took[i] = time.Since(start)
				}
			})
		}
		wg.Wait()
	})
	slices.Sort(took)
	s.b.ReportMetric(float64(took[writes*99/100].Microseconds())/1000, "p99-ms")
	s.reportMemory()
}

func (s *site) reportMemory() {
	status, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(s.pid), "status"))
	if m := peakMemory.FindSubmatch(status); m != nil {
		s.b.ReportMetric(Must(strconv.ParseFloat(string(m[1]), 64))/1024, "server-MiB")
	}
}

var serverEvent = deedlog.Event{Actor: "agent-7", ActorKind: "agent", Action: "invoice.approve", Meta: map[string]any{"note": note, "total": 12.5}}

func BenchmarkServer(b *testing.B) {
	bin := built(b)
	for _, c := range []struct {
		name             string
		servers, tenants int
	}{{"events", 1, 1}, {"events-2-servers", 2, 1}, {"events-8-tenants", 1, 8}} {
		b.Run(c.name, func(b *testing.B) {
			stores(b, func(b *testing.B, database string) {
				newSite(b, bin, database, c.servers).load(c.tenants, 1<<15, "events", func(c *client.Client, _ int) { Must(c.Append(b.Context(), serverEvent)) })
			})
		})
	}
	b.Run("hook-steps", func(b *testing.B) {
		step := deedlog.Step{Kind: deedlog.ToolCall, Name: "Bash", User: "ana", Attrs: map[string]any{"cwd": "/srv/app"}, Content: map[string][]byte{"command": []byte(note)}}
		stores(b, func(b *testing.B, database string) {
			newSite(b, bin, database, 1).load(1, 1<<15, "steps", func(c *client.Client, id int) {
				OK(b, c.Observe(b.Context(), deedlog.RunOptions{Session: strconv.Itoa(id)}, deedlog.Observation{Steps: []deedlog.Step{step}}))
			})
		})
	})
}

// BenchmarkWritersByStore is the same load with no HTTP, which costs both stores alike.
func BenchmarkWritersByStore(b *testing.B) {
	stores(b, func(b *testing.B, database string) {
		ctx, dir := b.Context(), b.TempDir()
		if database == "" {
			OK(b, deedlog.Init(ctx, dir, ""))
		} else {
			OK(b, deedlog.InitPostgres(ctx, dir, "", database))
		}
		ledger := Must(deedlog.Open(ctx, dir, deedlog.Options{Postgres: database}))
		defer ledger.Close()
		rate(b, 1<<16, "events", func() { spread(256, 1<<16, func() { Must(ledger.Append(ctx, "default", serverEvent)) }) })
	})
}

// BenchmarkOverload has 256 clients send requests of 8 MiB, 2 GiB at a time, with no
// pause after a refusal. A hook's writes go on beside them.
func BenchmarkOverload(b *testing.B) {
	s := newSite(b, built(b), NewPostgres(b).URL("postgres", "postgres"), 1)
	token, value := s.token(0), strings.Repeat("x", 8<<20)
	var ids, taken, refused, broken atomic.Int64
	send := func() {
		start := fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%032x","spanId":"%016[1]x","attributes":[{"key":"input.value","value":{"stringValue":"`, ids.Add(1))
		request := Must(http.NewRequest(http.MethodPost, s.urls[0]+"/v1/traces", io.MultiReader(strings.NewReader(start), strings.NewReader(value), bytes.NewBufferString(`"}}]}]}]}]}`))))
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			broken.Add(1) // the refusal came while it was still sending
			return
		}
		response.Body.Close()
		if response.StatusCode == http.StatusOK {
			taken.Add(1)
		} else {
			Equal(b, response.StatusCode, http.StatusTooManyRequests, "the status")
			refused.Add(1)
		}
	}
	var senders sync.WaitGroup
	var slowest time.Duration
	end := time.Now().Add(20 * time.Second)
	for range 256 {
		senders.Go(func() {
			for time.Now().Before(end) {
				send()
			}
		})
	}
	for c := Must(client.New(s.urls[0], token, client.Options{})); time.Now().Before(end); {
		start := time.Now()
		Must(c.Append(b.Context(), serverEvent))
		slowest = max(slowest, time.Since(start))
	}
	senders.Wait()
	for unit, n := range map[string]int64{"taken": taken.Load(), "refused": refused.Load(), "broken": broken.Load(), "slowest-small-ms": slowest.Milliseconds(), "ns/op": 0} {
		b.ReportMetric(float64(n), unit)
	}
	s.reportMemory()
}

// BenchmarkLargestRequest sends one span of nearly 64 MiB, which is served whatever
// --max-memory says, with the vault on.
func BenchmarkLargestRequest(b *testing.B) {
	s := newSite(b, built(b), "", 1)
	OK(b, s.program("deedlog vault on "+string(Must(s.program("deedlog vault keygen vault.key").Output()))).Run())
	body := `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"` + strings.Repeat("1", 32) + `","spanId":"` + strings.Repeat("1", 16) +
		`","attributes":[{"key":"gen_ai.prompt.0.content","value":{"stringValue":"` + strings.Repeat("x", 63<<20) + `"}}]}]}]}]}`
	request := Must(http.NewRequest(http.MethodPost, s.urls[0]+"/v1/traces", strings.NewReader(body)))
	request.Header = http.Header{"Authorization": {"Bearer " + s.token(0)}, "Content-Type": {"application/json"}}
	latency(b, "request", 1, func(int) {
		response, err := http.DefaultClient.Do(request)
		OK(b, err)
		response.Body.Close()
		Equal(b, response.StatusCode, http.StatusOK, "the status")
	})
	s.reportMemory()
}

// BenchmarkRemoteHook is a PreToolUse hook of [BenchmarkLive], through a server on loopback.
func BenchmarkRemoteHook(b *testing.B) {
	bin := built(b)
	stores(b, func(b *testing.B, database string) {
		s := newSite(b, bin, database, 1)
		token := s.token(0)
		latency(b, "pre", 300, func(i int) {
			cmd := s.program("deedlog hook claude --server " + s.urls[0])
			cmd.Env = append(cmd.Env, "DEEDLOG_TOKEN="+token)
			cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"session_id":"s","hook_event_name":"PreToolUse","tool_name":"Bash","tool_use_id":"t%d","tool_input":{"command":"go test ./..."}}`, i))
			OK(b, cmd.Run())
		})
	})
}
