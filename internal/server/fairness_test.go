package server

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/api"
	. "github.com/deedlog/deedlog/internal/testkit"
)

const hookRoute, hookPayloadText = "POST /v1/hooks/claude", `{"session_id":"s","hook_event_name":"PreToolUse","tool_name":"Read"}`

// stalled sends the start of a request, and no more until the test ends.
func (s *site) stalled(token, route, start string) {
	body, send := io.Pipe()
	var sending sync.WaitGroup
	sending.Go(func() { do(s.request(token, route, body)) })
	s.t.Cleanup(func() {
		send.CloseWithError(io.ErrUnexpectedEOF)
		sending.Wait()
	})
	Must(io.WriteString(send, start))
}

// floodsWith has so many stalled requests hold places, and checks that the server takes no more of them.
func (s *site) floodsWith(token, route string, places int) {
	s.t.Helper()
	Equal(s.t, s.call(token, "GET /v1/self", "").status, http.StatusOK, "the status that makes the flood's token known")
	for n := range places {
		s.stalled(token, route, " ")
		s.awaitMetric("deedlog_requests_in_flight", n+1)
	}
	start := time.Now()
	Equal(s.t, s.call(token, route, oneEvent).status, http.StatusTooManyRequests, "the status of the flood's next request")
	Equal(s.t, min(time.Since(start), refusalDelay), refusalDelay, "the time until that refusal, up to its delay")
}

func TestAFloodLeavesPlacesForOtherTenants(t *testing.T) {
	s := newSite(t, func(c *Config) { c.MaxRequests = 9 })
	s.floodsWith(s.newToken("flood", write), "POST /v1/events", 8)
	Equal(t, s.call(s.newToken("flood", write), "POST /v1/events", oneEvent).status, http.StatusTooManyRequests, "the status with another token")
	s.ok(hookRoute, hookPayloadText) // with a token that the server has not seen
	s.ok(hookRoute, hookPayloadText)
	Equal(t, len(s.steps()), 2, "the quiet tenant's steps")
	s.awaitMetric("deedlog_requests_in_flight", 8)
}

func TestAFloodLeavesPlacesAtTheGateway(t *testing.T) {
	s := newRelaySite(t)
	s.answers(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") })
	small := s.another(func(c *Config) {
		s.tune(c)
		c.MaxRequests = 9
	})
	const route = "POST /gateway/keyed/v1/messages/count_tokens"
	small.floodsWith(s.newToken("flood", write), route, 8)
	small.ok(route, "{}", api.HeaderToken, s.token)
}

func TestAFloodLeavesMemoryForOtherTenants(t *testing.T) {
	s := newSite(t, func(c *Config) { c.MaxMemory = 4 << 20 })
	flood, padding := s.newToken("flood", write), strings.Repeat(" ", 1<<20)
	s.stalled(flood, "POST /v1/events", padding)
	s.awaitMetric("deedlog_request_memory_bytes", len(padding)*costOfByte-allowance)
	hook := padding[:32<<10] + hookPayloadText
	Equal(t, s.call(flood, hookRoute, hook).status, http.StatusTooManyRequests, "the status of the flood's own large hook")
	s.ok(hookRoute, hook)
	Equal(t, len(s.steps()), 1, "the quiet tenant's steps")
}

func TestHeavyRequestsWaitOnlyForTheirOwnTenant(t *testing.T) {
	s := newSite(t, nil)
	running, stop := context.WithCancel(ctx)
	config := Defaults()
	config.Log = slog.New(slog.DiscardHandler)
	direct := newServer(running, s.engine, config)
	defer direct.console.Close()
	defer stop()
	handler := direct.handler()
	status := func(token, route, body string) int {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, s.request(token, route, strings.NewReader(body)))
		return w.Code
	}
	flood, quiet := s.newToken("flood", admin), s.newToken("acme", admin)
	for _, c := range []struct {
		class       class
		route, body string
	}{
		{writing, "POST /v1/events", strings.Repeat(" ", 64<<10) + oneEvent}, {listing, "GET /v1/events", ""}, {accounting, "GET /v1/calls", ""},
	} {
		name := turnName(c.class, "flood")
		var ends []func()
		for range heavyAtOnce() {
			ends = append(ends, Must(direct.gate.heavy.Take(ctx, name)))
		}
		waited := make(chan int)
		go func() { waited <- status(flood, c.route, c.body) }()
		Eventually(t, c.route+" waits for a turn", func() bool { return direct.gate.heavy.Waiting(name) == 1 })
		Equal(t, status(quiet, c.route, c.body), http.StatusOK, "the status of another tenant's "+c.route)
		Equal(t, status(flood, hookRoute, hookPayloadText), http.StatusOK, "the status of the same tenant's hook")
		ends[0]()
		Equal(t, <-waited, http.StatusOK, "the status of "+c.route+" after its wait")
		Must(direct.gate.heavy.Take(ctx, name))() // the turn that it has given back
		for _, end := range ends[1:] {
			end()
		}
	}
}

// The second part fails, which shows that the first had a commit of its own.
func TestALongTraceIsWrittenInParts(t *testing.T) {
	s := newSite(t, nil)
	var spans []string
	for id := range stepsAtOnce + 1 {
		spans = append(spans, fmt.Sprintf(`{"traceId":"%032x","spanId":"%016x","parentSpanId":"%016x","name":"work"}`, 1, id+2, 1))
	}
	body := `{"resourceSpans":[{"scopeSpans":[{"spans":[` + strings.Join(spans, ",") + `]}]}]}`
	OK(t, ExecIn(cmp.Or(s.database, s.dir), fmt.Sprintf(
		`CREATE UNIQUE INDEX full_disk ON deedlog_events ((CASE WHEN seq = %d THEN 1 ELSE seq END))`, stepsAtOnce+3)))
	Equal(t, s.call(s.token, "POST /v1/traces", body).status, http.StatusServiceUnavailable, "the status")
	Equal(t, len(s.steps()), stepsAtOnce, "the steps after the failure")
	OK(t, ExecIn(cmp.Or(s.database, s.dir), `DROP INDEX full_disk`))
	s.ok("POST /v1/traces", body)
	Equal(t, s.runs(), fmt.Sprint(stepsAtOnce+1, " open"), "the runs after the retry")
}

func TestABodyWithNoRoomIsNotAskedFor(t *testing.T) {
	s := newSite(t, func(c *Config) { c.MaxMemory = 4 << 20 })
	padding := strings.Repeat(" ", 1<<20)
	s.stalled(s.token, "POST /v1/events", padding)
	s.awaitMetric("deedlog_request_memory_bytes", len(padding)*costOfByte-allowance)
	body := strings.NewReader(padding)
	patient := &http.Transport{ExpectContinueTimeout: time.Minute}
	defer patient.CloseIdleConnections()
	response, err := patient.RoundTrip(s.request(s.token, "POST /v1/events", body, "Expect", "100-continue"))
	OK(t, err)
	defer response.Body.Close()
	Equal(t, [2]int{response.StatusCode, body.Len()}, [2]int{http.StatusTooManyRequests, len(padding)}, "the status, and the bytes not sent")
}
