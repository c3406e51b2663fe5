package server

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

var ctx = context.Background()

func TestMain(m *testing.M) { os.Exit(RunTests(m)) }

func TestTheSameTestsOnPostgreSQL(t *testing.T) {
	t.Parallel()
	RerunOnPostgres(t)
}

// A site is a ledger and a server of it. token writes to the tenant acme.
type site struct {
	*deedlog.Ledger
	engine        *ledger.Ledger // which the server uses
	t             *testing.T
	dir, database string
	url, token    string
	log           *syncBuffer
	stop          func()
	ahead         *atomic.Int64 // of the servers' clock
}

type syncBuffer struct {
	sync.Mutex
	strings.Builder
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.Builder.Write(p)
}

func (b *syncBuffer) has(text string) bool {
	b.Lock()
	defer b.Unlock()
	return strings.Contains(b.String(), text)
}

func newSite(t *testing.T, tune func(*Config)) *site {
	if OnPostgres() {
		return siteOn(t, SharedPostgres(t).Empty(), tune)
	}
	return siteOn(t, "", tune)
}

func siteOn(t *testing.T, database string, tune func(*Config)) *site {
	s := &site{t: t, dir: t.TempDir(), database: database, ahead: new(atomic.Int64)}
	if database == "" {
		OK(t, deedlog.Init(ctx, s.dir, "example"))
	} else {
		OK(t, deedlog.InitPostgres(ctx, s.dir, "example", database))
	}
	s = s.another(tune)
	s.token = s.newToken("acme", write)
	return s
}

// another starts a further server of the ledger, on PostgreSQL with keys of its own.
func (s *site) another(tune func(*Config)) *site {
	next := *s
	if s.database != "" {
		next.dir = s.t.TempDir()
		OK(s.t, os.CopyFS(next.dir, os.DirFS(s.dir)))
	}
	next.Ledger, next.log = Must(deedlog.Open(ctx, next.dir, deedlog.Options{Postgres: s.database})), new(syncBuffer)
	now := func() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) }
	next.engine = Must(ledger.Open(ctx, next.dir, ledger.Options{Postgres: s.database, Now: now}))
	s.t.Cleanup(func() { OK(s.t, next.engine.Close()) })
	config := Defaults()
	if config.Log = slog.New(slog.NewJSONHandler(next.log, nil)); tune != nil {
		tune(&config)
	}
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))
	running, cancel := context.WithCancel(ctx)
	done := make(chan error)
	go func() { done <- Serve(running, listener, next.engine, config) }()
	next.url, next.stop = "http://"+listener.Addr().String(), sync.OnceFunc(func() {
		http.DefaultClient.CloseIdleConnections()
		cancel()
		OK(s.t, <-done)
	})
	s.t.Cleanup(func() { next.stop(); OK(s.t, next.Close()) })
	// The first checkpoints are signed at the start, and would race with a test's events.
	Eventually(s.t, "the first upkeep", func() bool {
		return strings.Contains(next.call("", "GET /metrics", "").body, `seconds{job="checkpoint"}`)
	})
	return &next
}

func (s *site) newToken(tenant, scope string) string {
	token, _, err := s.CreateToken(ctx, tenant, "owner of "+tenant, scope)
	OK(s.t, err)
	return token
}

// tokenOf returns a new token of the tenant acme.
func (s *site) tokenOf(owner, scope string) string {
	token, _, err := s.CreateToken(ctx, "acme", owner, scope)
	OK(s.t, err)
	return token
}

func (s *site) issue(tenant string, opts record.TokenOptions) string {
	token, _, err := Must(s.engine.Tenant(tenant, ledger.Host())).IssueToken(ctx, opts)
	OK(s.t, err)
	return token
}

// wait moves the server's clock on.
func (s *site) wait(d time.Duration) { s.ahead.Add(int64(d)) }

type answer struct {
	status int
	body   string
	header http.Header
}

func (s *site) request(token, route string, body io.Reader, headers ...string) *http.Request {
	method, path, _ := strings.Cut(route, " ")
	r := Must(http.NewRequestWithContext(ctx, method, s.url+path, body))
	r.Header.Set("Content-Type", jsonType)
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return r
}

func do(r *http.Request) answer {
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	return answer{response.StatusCode, string(Must(io.ReadAll(response.Body))), response.Header}
}

func (s *site) call(token, route, body string, headers ...string) answer {
	return do(s.request(token, route, strings.NewReader(body), headers...))
}

func (s *site) ok(route, body string, headers ...string) string {
	s.t.Helper()
	a := s.call(s.token, route, body, headers...)
	Equal(s.t, a.status, http.StatusOK, "the status of "+route+", which says "+a.body)
	return a.body
}

func as[T any](text string) (v T) {
	if err := format.DecodeMeta([]byte(text), &v); err != nil {
		panic(fmt.Sprint(err, " in ", text))
	}
	return v
}

func (s *site) steps() (steps []format.Step) {
	for e, err := range s.Events(ctx, "acme", record.EventFilter{StepsOnly: true}) {
		OK(s.t, err)
		steps = append(steps, as[format.Step](string(e.Meta)))
	}
	return steps
}

func (s *site) actions() string {
	var actions []string
	for e, err := range s.Events(ctx, "acme", record.EventFilter{FromSeq: 2}) {
		OK(s.t, err)
		actions = append(actions, e.Action)
	}
	return strings.Join(actions, " ")
}

// runs lists the runs of acme as "steps end<previous".
func (s *site) runs() string {
	var runs []string
	for run, err := range s.Runs(ctx, "acme", record.RunFilter{}) {
		OK(s.t, err)
		runs = append(runs, strings.TrimSuffix(fmt.Sprint(run.Steps, " ", cmp.Or(run.End, "open"), "<", run.Previous), "<0"))
	}
	return strings.Join(runs, ", ")
}

func (s *site) verifies() {
	s.t.Helper()
	path := filepath.Join(s.t.TempDir(), "evidence")
	Must(s.Export(ctx, path, record.ExportOptions{}))
	Equal(s.t, Must(verify.Path(ctx, path, verify.Options{Trust: Must(s.Trust(ctx))})).Verdict, verify.Verified, "the verdict")
}

const oneEvent = `{"events":[{"actor":"ci","actor_kind":"system","action":"deploy"}]}`

// span returns a request with one span. Its ids are a byte, repeated.
func span(trace, id, parent byte) string {
	hex := func(b byte, n int) []byte { return bytes.Repeat([]byte{b}, n*int(min(b, 1))) }
	return fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%x","spanId":"%x","parentSpanId":"%x","name":"work"}]}]}]}`,
		hex(trace, 16), hex(id, 8), hex(parent, 8))
}

func (s *site) timeline(session string) []record.Row {
	return Must(s.Timeline(ctx, "acme", session, record.TimelineOptions{}))
}
