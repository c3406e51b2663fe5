package forward

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	vm "github.com/VictoriaMetrics/metrics"
	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/server/forward/ocsf"
	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

func TestMain(m *testing.M) { os.Exit(RunTests(m)) }

// secret is in the path of every sink's URL.
const secret = "made-up-secret"

// A fixture is a ledger with a clock that a test moves, and a service that notes what it is sent.
type fixture struct {
	testing.TB
	dir, postgres string
	ledger        *ledger.Ledger
	ahead         atomic.Int64
	service       *httptest.Server
	config        Config
	log           bytes.Buffer

	mu sync.Mutex
	// answer, if set, may write a reply. A request to which it writes none is taken.
	answer   func(w http.ResponseWriter, body string) (hasAnswered bool)
	reply    string
	requests []*http.Request
	taken    []string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	return fixtureIn(t, "")
}

func fixtureIn(t testing.TB, postgres string) *fixture {
	f := &fixture{TB: t, dir: t.TempDir(), postgres: postgres}
	if postgres == "" {
		OK(t, ledger.Init(t.Context(), f.dir, "example"))
	} else {
		OK(t, ledger.InitPostgres(t.Context(), f.dir, "example", postgres))
	}
	f.ledger = f.open()
	f.service = httptest.NewServer(f)
	t.Cleanup(f.service.Close)
	f.config = Config{Interval: time.Second, Console: Must(ParseURL("https://deedlog.example.com"))}
	return f
}

func (f *fixture) open() *ledger.Ledger {
	l := Must(ledger.Open(f.Context(), f.dir, ledger.Options{Postgres: f.postgres, Now: f.now}))
	f.Cleanup(func() { OK(f, l.Close()) })
	return l
}

func (f *fixture) now() time.Time { return time.Now().Add(time.Duration(f.ahead.Load())) }

func (f *fixture) pass(d time.Duration) { f.ahead.Add(int64(d)) }

func (f *fixture) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests = append(f.requests, r)
	if f.answer == nil || !f.answer(w, string(body)) {
		f.taken = append(f.taken, string(body))
		_, _ = io.WriteString(w, f.reply)
	}
}

func (f *fixture) answers(answer func(http.ResponseWriter, string) bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.answer = answer
}

// refuses has the service answer with a status to each request that has a text, and repeat its secret.
func (f *fixture) refuses(status int, text string) {
	f.answers(func(w http.ResponseWriter, body string) bool {
		if strings.Contains(body, text) {
			http.Error(w, "cannot POST /"+secret, status)
		}
		return strings.Contains(body, text)
	})
}

// take returns the bodies that the service has taken since it was last called.
func (f *fixture) take() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	taken := f.taken
	f.taken = nil
	return taken
}

func (f *fixture) endpoint() Endpoint {
	return Endpoint{URL: Must(ParseURL(f.service.URL + "/" + secret))}
}

// A testCourier is that of one server.
type testCourier struct {
	*courier
	f       *fixture
	metrics *vm.Set
}

// start does what a server does as it starts.
func (f *fixture) start(sink Sink) testCourier { return f.startOn(f.ledger, sink) }

func (f *fixture) startOn(l *ledger.Ledger, sink Sink) testCourier {
	sink.gap = 0
	config := f.config
	config.Sinks = []Sink{sink}
	log := slog.New(slog.NewTextHandler(&f.log, nil))
	OK(f, config.Begin(f.Context(), l, log))
	metrics := vm.NewSet()
	return testCourier{newCourier(config, sink, l, log, metrics), f, metrics}
}

// catchUp goes on until the courier would rest.
func (c testCourier) catchUp() {
	for hasMore := true; hasMore; {
		hasMore = c.round(c.f.Context())
	}
}

func (c testCourier) metric(name string) string {
	var text strings.Builder
	c.metrics.WritePrometheus(&text)
	_, rest, _ := strings.Cut(text.String(), fmt.Sprintf("deedlog_forward_%s{sink=%q} ", name, c.sender.name))
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

func (f *fixture) tenant(name string) *ledger.Tenant {
	return Must(f.ledger.Tenant(name, ledger.Host()))
}

// hook records steps as Claude Code's hooks do, and returns the seq of the first.
func (f *fixture) hook(steps ...record.Step) uint64 {
	return f.record("acme", "claude-hook", "s", steps...)
}

func (f *fixture) record(tenant, from, session string, steps ...record.Step) uint64 {
	for i := range steps {
		if steps[i].Time.IsZero() {
			steps[i].Time = f.now()
		}
	}
	_, receipts, err := f.tenant(tenant).Record(f.Context(), record.RunOptions{Source: from, Session: session}, steps...)
	OK(f, err)
	return receipts[0].Seq
}

func call(id, tool string, input map[string]string) record.Step {
	s := source.NewStep(record.ToolCall, source.Text(tool))
	s.Set("cwd", "/srv/app")
	s.Set("host", "pc-of-ana")
	s.Uses(source.Text(tool), format.Encode(input))
	return record.Step{Kind: record.ToolCall, Name: tool, CallID: id, User: "ana", Attrs: s.Fit()[0].Attrs}
}

func shell(id, command string) record.Step {
	return call(id, "Bash", map[string]string{"command": command})
}

func read(id, path string) record.Step { return call(id, "Read", map[string]string{"file_path": path}) }

func result(id, status string) record.Step {
	return record.Step{Kind: record.ToolResult, CallID: id, Status: status}
}

func reads(n int) (steps []record.Step) {
	for i := range n {
		steps = append(steps, read(fmt.Sprint("c", i), fmt.Sprint("/srv/app/file-", i)))
	}
	return steps
}

// events returns those that a webhook has taken since it was last asked.
func (f *fixture) events() (events []*ocsf.Event) {
	for _, body := range f.take() {
		var some []*ocsf.Event
		OK(f, json.Unmarshal([]byte(body), &some))
		events = append(events, some...)
	}
	return events
}

// outline has the activity, the message and the status of each event.
func outline(events []*ocsf.Event) string {
	var lines []string
	for _, e := range events {
		lines = append(lines, fmt.Sprintf("%s %s: %s", e.ActivityName, e.Message, e.Status))
	}
	return strings.Join(lines, "; ")
}

// sends requires a courier to deliver just these events.
func (c testCourier) sends(want string) []*ocsf.Event {
	c.f.Helper()
	c.catchUp()
	events := c.f.events()
	Equal(c.f, outline(events), want, "what was sent")
	return events
}

// timesSent counts the events by their uids.
func timesSent(events []*ocsf.Event) map[string]int {
	times := map[string]int{}
	for _, e := range events {
		times[e.Metadata.UID]++
	}
	return times
}
