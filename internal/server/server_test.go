package server

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/api"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

func gzipped(text string) string {
	var b bytes.Buffer
	w := Must(gzip.NewWriterLevel(&b, gzip.BestSpeed))
	Must(io.WriteString(w, text))
	w.Close()
	return b.String()
}

func TestRefusals(t *testing.T) {
	s := newSite(t, nil)
	s.token = s.newToken("acme", admin)
	s.ok("POST /v1/runs", "")
	step := func(members string) string { return `{"session":"s","steps":[{"kind":"prompt",` + members + `}]}` }
	zip, protobuf := []string{"Content-Encoding", "gzip"}, []string{"Content-Type", protobufType}
	bomb := gzipped(strings.Repeat(" ", api.MaxBody-1) + "{}")
	for _, c := range []struct {
		route, body string
		headers     []string
		status      int
		says        string
	}{
		{"POST /v1/events", `{"events":[`, nil, 400, "not valid JSON"},
		{"POST /v1/events", `{"actor":"a"}`, nil, 400, "unknown field"},
		{"POST /v1/events", ``, nil, 400, "has no"},
		{"POST /v1/events", strings.Replace(oneEvent, "deploy", "audit.checkpoint", 1), nil, 400, "reserved"},
		{"POST /v1/events", strings.Replace(oneEvent, `"ci"`, `""`, 1), nil, 400, "actor is missing"},
		{"POST /v1/events", strings.Replace(oneEvent, `}]`, `,"meta":{"n":9007199254740993}}]`, 1), nil, 400, "2^53"},
		{"POST /v1/events", `{"events":[{}` + strings.Repeat(",{}", api.MaxBatch) + `]}`, nil, 413, "10,000 events"},
		{"POST /v1/events", `{"events":[{}` + strings.Repeat(",{}", 1_000_000) + `]}`, nil, 413, "JSON values"},
		{"POST /v1/events", bomb, zip, 413, "64 MiB"},
		{"POST /v1/events", oneEvent, zip, 400, "cannot be read"},
		{"POST /v1/events", oneEvent, []string{"Content-Encoding", "br"}, 415, "gzip"},
		{"POST /v1/steps", step(`"name":"\u0000"`), nil, 400, "NUL"},
		{"POST /v1/steps", step(`"attrs":{"a":"` + strings.Repeat("x", 65400) + `"}`), nil, 400, "64 KiB"},
		{"POST /v1/steps", step(`"commitments":{"input":{}}`), nil, 400, "random salt"},
		{"POST /v1/steps", step(`"encrypted":"Y2xlYXI="`), nil, 400, "age file"},
		{"POST /v1/steps", step(`"covers":[""` + strings.Repeat(`,""`, 50_000) + `]`), nil, 413, "covered keys"},
		{"POST /v1/events", strings.Replace(oneEvent, `}]`, `,"meta":{"a":1,"a":"`+strings.Repeat("x", 1<<20)+`"}}]`, 1), nil, 400, "64 KiB"},
		{"POST /v1/traces", "\x7a\x80\x80\x80\x08" + strings.Repeat("\x01", 16<<20), protobuf, 413, "as JSON"},
		{"POST /v1/steps", `{"steps":[` + strings.Repeat(`{"attrs":{`+strings.Repeat(`"k" :0,`, 100_000)+`"k":0}},`, 11) + `{}]}`, nil, 413, "JSON values"},
		{"POST /v1/steps", `{"steps":[]}`, nil, 400, "session is missing"},
		{"POST /v1/observations", `{"session":"s","steps":[],"end":"why"}`, nil, 400, "fixed codes"},
		{"POST /v1/runs", `{"suite":"md5"}`, nil, 400, "hash suite"},
		{"POST /v1/runs/3/seal", ``, nil, 409, "no step yet"},
		{"POST /v1/runs/3/capsule", ``, nil, 409, "still open"},
		{"POST /v1/runs/x/seal", ``, nil, 404, "run's number"},
		{"POST /v1/transitions", `{"session":"s","event":"stopped"}`, nil, 409, api.CodeIllegal},
		{"POST /v1/hooks/vim", `{}`, nil, 404, "claude, codex, copilot"},
		{"POST /v1/tokens", `{"owner":"a","scope":"root"}`, nil, 400, "scope"},
		{"POST /v1/tokens/%00/revoke", ``, nil, 400, "NUL"},
		{"POST /v1/exports", `{"from_seq":99}`, nil, 400, "no range"},
		{"POST /v1/exports", `{"period":"soon"}`, nil, 400, "period"},
		{"POST /v1/proofs/inclusion", `{"seq":1,"checkpoint":"x"}`, nil, 400, "checkpoint"},
		{"GET /v1/events?sesion=s", ``, nil, 400, "no parameter"},
		{"GET /v1/events?session=%ff", ``, nil, 400, "UTF-8"},
		{"GET /v1/events?cursor=no", ``, nil, 400, "cursor"},
		{"GET /v1/events?limit=0", ``, nil, 400, "limit"},
		{"GET /v1/steps", ``, nil, 405, "takes POST"},
		{"POST /v1/profiles", ``, nil, 404, "no route"},
		{"POST /v1/traces", `{"resourceSpans":[`, nil, 400, `"code":3`},
		{"POST /v1/traces", `{"resourceSpans":7}`, nil, 400, "wrong type"},
		{"POST /v1/logs", span(1, 1, 0), nil, 400, "other signal"},
		{"POST /v1/traces", "\x0a\x05ab", protobuf, 400, "\x08\x03\x12"},
		{"POST /v1/traces", "{}", []string{"Content-Type", "text/plain"}, 415, protobufType},
		{"POST /v1/traces", bomb, zip, 413, "64 MiB"},
		{"POST /v1/traces", strings.Repeat("\x0a\x00", 2_000_001), protobuf, 413, "smaller batches"},
	} {
		a := s.call(s.token, c.route, c.body, c.headers...)
		Equal(t, a.status == c.status && strings.Contains(a.body, c.says), true, fmt.Sprintf("%s %.80q gives %d %s", c.route, c.body, a.status, a.body))
	}
	Equal(t, s.actions(), "deedlog.token_create run.open", "the events")
	Equal(t, s.log.has("sesion") || s.log.has(s.token), false, "the log has what was sent")
	s.ok("POST /v1/events", gzipped(strings.Repeat(" ", api.MaxBody-len(oneEvent))+oneEvent), zip...)
}

func TestPagesCoverAListingOnceWhileItGrows(t *testing.T) {
	s := newSite(t, nil)
	reader := s.newToken("acme", read)
	grow := func() { s.ok("POST /v1/hooks/claude", fmt.Sprintf(`{"session_id":"%d"}`, time.Now().UnixNano())) }
	for range 5 {
		grow()
	}
	for _, path := range []string{"events?", "events?steps_only=true&", "runs?", "sessions?", "transitions?"} {
		want := as[api.Page[jsontext.Value]](s.call(reader, "GET /v1/"+path, "").body)
		var got []jsontext.Value
		for cursor := ""; ; grow() {
			page := as[api.Page[jsontext.Value]](s.call(reader, "GET /v1/"+path+"limit=3&cursor="+cursor, "").body)
			if got, cursor = append(got, page.Items...), page.Next; cursor == "" {
				break
			}
		}
		Equal(t, len(got) >= 5 && want.Next == "", true, "there are several pages")
		Equal(t, fmt.Sprint(got), fmt.Sprint(want.Items), "the items of "+path)
	}
}

func TestADatabaseThatIsDownLosesNothing(t *testing.T) {
	postgres := NewPostgres(t)
	s := siteOn(t, postgres.URL("postgres", "postgres"), nil)
	unseen := s.newToken("acme", write)
	send := func(n int) []answer {
		return []answer{s.call(s.token, "POST /v1/events", oneEvent, api.HeaderKey, fmt.Sprint(n)), s.call(s.token, "POST /v1/traces", span(1, byte(n), 99))}
	}
	// The crash comes in the midst of these, so some may land and not be answered.
	const requests = 40
	var senders sync.WaitGroup
	for n := 1; n <= requests; n++ {
		senders.Go(func() {
			time.Sleep(time.Duration(n) * time.Millisecond)
			for _, a := range send(n) {
				if a.status != http.StatusOK && a.status != http.StatusServiceUnavailable {
					t.Errorf("%d %s", a.status, a.body)
				}
			}
		})
	}
	time.Sleep(requests / 4 * time.Millisecond)
	postgres.Crash()
	senders.Wait()
	for _, a := range append(send(requests), s.call(unseen, "POST /v1/events", oneEvent), s.call("", "GET /healthz", "")) {
		Equal(t, fmt.Sprint(a.status, " ", a.header.Get("Retry-After"), " ", strings.Contains(a.body, "127.0.0.1")), "503 1 false", a.body)
	}
	Equal(t, s.log.has("127.0.0.1"), true, "the log has the cause")

	time.Sleep(time.Second) // after which the pools try a connection before they use it
	postgres.Start(t)
	for n := 1; n <= requests; n++ {
		Eventually(t, "a retry", func() bool { a := send(n); return a[0].status == http.StatusOK && a[1].status == http.StatusOK })
	}
	Equal(t, [2]int{strings.Count(s.actions(), "deploy"), len(s.steps())}, [2]int{requests, requests}, "the events and the steps")
	s.ok("GET /healthz", "")
	s.verifies()
}

func TestAFullDiskAsksForARetry(t *testing.T) {
	s := newSite(t, nil)
	mend := FailInserts(t, cmp.Or(s.database, s.dir), "deedlog_events")
	Equal(t, s.call(s.token, "POST /v1/traces", span(1, 1, 0)).status, http.StatusServiceUnavailable, "the status")
	mend()
	s.ok("POST /v1/traces", span(1, 1, 0))
	Equal(t, len(s.steps()), 1, "the steps")
}

// slowly sends the start of a request, and the rest when told to.
func (s *site) slowly(start string) (finish func() answer) {
	body, send := io.Pipe()
	answered := make(chan answer)
	go func() { answered <- do(s.request(s.token, "POST /v1/events", body)) }()
	Must(io.WriteString(send, start))
	return func() answer {
		Must(io.WriteString(send, oneEvent))
		send.Close()
		return <-answered
	}
}

func TestOverloadGets429(t *testing.T) {
	s := newSite(t, func(c *Config) { c.MaxRequests, c.MaxMemory = 3, 1<<20 }) // of which one place is kept for other tenants
	reader, padding := s.newToken("acme", read), strings.Repeat(" ", 256<<10)
	// One alone may take more than the limit.
	large := s.slowly(padding)
	// All of it must be counted first. Until then there is room for another.
	s.awaitMetric("deedlog_request_memory_bytes", len(padding)*costOfByte-allowance)
	a := s.call(s.token, "POST /v1/events", padding[:64<<10]+oneEvent)
	Equal(t, fmt.Sprint(a.status, " ", a.header.Get("Retry-After")), "429 1", "a second large request")
	s.ok("POST /v1/events", oneEvent)

	small := s.slowly(" ")
	s.awaitMetric("deedlog_requests_in_flight", 2)
	Equal(t, s.call(s.token, "POST /v1/traces", span(1, 1, 0)).status, http.StatusTooManyRequests, "a third write")
	Equal(t, s.call(reader, "GET /v1/runs", "").status, http.StatusOK, "a read meanwhile")
	Equal(t, [2]int{large().status, small().status}, [2]int{200, 200}, "those that were let in")
	s.awaitMetric("deedlog_request_memory_bytes", 0)
	s.awaitMetric(`deedlog_requests_total{route="POST /v1/events",status="429"}`, 1)
	Equal(t, s.actions(), "deedlog.token_create deploy deploy deploy", "the events")
}

func TestShutdownFinishesWhatIsUnderWay(t *testing.T) {
	s := newSite(t, nil)
	finish := s.slowly(" ")
	s.awaitMetric("deedlog_requests_in_flight", 1)
	var stopping sync.WaitGroup
	stopping.Go(s.stop)
	Eventually(t, "new requests are refused", func() bool { return s.call("", "GET /healthz", "").status == 0 })
	Equal(t, finish().status, http.StatusOK, "the status")
	stopping.Wait()
	Equal(t, s.actions(), "deploy", "the events")
}

func TestServersSealAndCheckpointOnceBetweenThem(t *testing.T) {
	s := newSite(t, nil)
	s.ok("POST /v1/traces", span(1, 2, 1))
	s.ok("POST /v1/traces", span(1, 1, 0))
	s.ok("POST /v1/traces", span(2, 2, 1))
	s.ok("POST /v1/hooks/codex", `{"session_id":"s"}`)
	s.ok("POST /v1/steps", `{"session":"held","steps":[{"kind":"other"}]}`)
	first := as[api.Page[record.RunInfo]](s.call(s.newToken("acme", read), "GET /v1/runs", "").body).Items[0].ID
	const soon = 40 * time.Millisecond
	await := func(runs string) {
		Eventually(t, runs, func() bool { return s.runs() == runs })
	}
	for range 2 {
		s.another(func(c *Config) { c.Grace, c.CheckpointInterval = soon, soon })
	}
	await("2 finished, 1 open, 1 open, 1 open")
	// A child that outlives its root is kept, in a run that names the first.
	s.ok("POST /v1/traces", span(1, 3, 1))
	s.ok("POST /v1/traces", span(1, 2, 1))
	await(fmt.Sprint("2 finished, 1 open, 1 open, 1 open, 1 finished<", first))
	s.another(func(c *Config) { c.TraceIdle, c.Idle = soon, soon })
	await(fmt.Sprint("2 finished, 1 idle, 1 idle, 1 open, 1 finished<", first))
	s.another(func(c *Config) { c.Abandoned = soon })
	await(fmt.Sprint("2 finished, 1 idle, 1 idle, 1 idle, 1 finished<", first))

	// A checkpoint that was signed beside the last seal is followed by one more, however late.
	var settled string
	Eventually(t, "an idle ledger that gets no more checkpoints", func() bool {
		settled = s.actions()
		time.Sleep(10 * soon)
		return strings.HasSuffix(settled, "audit.checkpoint") && s.actions() == settled
	})
	Equal(t, [2]int{strings.Count(settled, "run.seal"), strings.Count(settled, "session.stopped")}, [2]int{5, 1}, "the seals and stops")
	s.verifies()
}
