package bench

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/deedlog/deedlog/client"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/models"
)

// A relay is a server whose gateway leads to a model on loopback.
type relay struct {
	*site
	provider *httptest.Server
	token    string
	client   *http.Client
	turns    atomic.Int64
	// between, if set, is called after each frame that the model sends.
	between func(frame string)
}

var streamed = models.Forms[0]

// turn returns a reply that asks for one command.
func turn(n int) models.Reply {
	call := models.Call{ID: fmt.Sprintf("toolu_%020d", n), Command: fmt.Sprintf("grep -rn TODO src/%d", n)}
	return models.Reply{ID: fmt.Sprintf("msg_%020d", n), Words: strings.Repeat("Let me look. ", 40), Calls: []models.Call{call}}
}

func (b *bench) relay(database string, between func(string)) *relay {
	r := &relay{site: b.site(database, 0), between: between, client: &http.Client{Transport: new(http.Transport)}}
	r.provider = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		_, _ = io.Copy(io.Discard, in.Body) // the client sees any failure
		streamed.Serve(w, turn(int(r.turns.Add(1))), r.between)
	}))
	r.serve("--gateway", "model="+r.provider.URL)
	r.token = r.site.token(0)
	return r
}

func (r *relay) close() {
	r.site.close()
	r.provider.Close()
}

func (r *relay) gateway() string { return r.urls[0] + "/gateway/model" }

func (r *relay) open(base, session, body string) *http.Response {
	request := Must(http.NewRequestWithContext(r.b.Context(), http.MethodPost, base+streamed.Path, strings.NewReader(body)))
	request.Header.Set("Deedlog-Token", r.token)
	request.Header.Set("X-Claude-Code-Session-Id", session)
	return Must(r.client.Do(request))
}

func (r *relay) finish(reply io.Reader) {
	if text := string(Must(io.ReadAll(reply))); !strings.Contains(text, "message_stop") {
		r.b.Errorf("the reply is %.300q", text)
	}
}

// call returns the time of a model call in ms.
func (r *relay) call(base, session, body string) float64 {
	return millis(func() {
		response := r.open(base, session, body)
		defer response.Body.Close()
		r.finish(response.Body)
	})
}

// nextCall is call with a request that brings the result of the model's last call.
func (r *relay) nextCall(base string) float64 {
	return r.call(base, "s", streamed.Request("hello", turn(int(r.turns.Load()))))
}

func gateway(b *bench) {
	b.Method = "A model on loopback streams some words and one shell call, in the Messages API. " +
		"A request brings the result of the call before it. Figures of time are medians of 200 calls, or of 30 with a long history, " +
		"on a new ledger; an append is a hook's step sent to the same server. 5 repeats, after a warm-up."
	postgres := NewPostgres(b)
	b.repeat(func() {
		for _, pause := range []time.Duration{0, 2 * time.Millisecond} {
			addedTime(b, "SQLite", "", pause)
			addedTime(b, "PostgreSQL", postgres.Empty(), pause)
		}
		longHistories(b)
		manyStreams(b)
	})
}

func addedTime(b *bench, store, database string, pause time.Duration) {
	r := b.relay(database, func(frame string) {
		if !strings.Contains(frame, "message_stop") {
			time.Sleep(pause)
		}
	})
	t, n := b.table("gateway"), pick(200, 2)
	if pause > 0 {
		store += fmt.Sprint(", ", pause, " between events")
	}
	defer r.close()
	hooks := Must(client.New(r.urls[0], r.token, client.Options{}))
	medianOf := func(work func() float64) func() float64 {
		return func() float64 {
			took := make([]float64, n)
			for i := range took {
				took[i] = work()
			}
			return median(took)
		}
	}
	took := b.turns(
		medianOf(func() float64 { return r.nextCall(r.provider.URL) }),
		medianOf(func() float64 { return r.nextCall(r.gateway()) }),
		medianOf(func() float64 { return millis(func() { OK(b, observeStep(b.Context(), hooks, 0)) }) }))
	t.add("a model call without the gateway", store, ms, took[0])
	t.add("through it", store, ms, took[1])
	t.add("a durable append through the server", store, ms, took[2])
	t.add("what the gateway adds, in appends", store, times, (took[1]-took[0])/took[2]).
		atMost(2, "what the gateway adds to a model call, to a durable append")
}

func longHistories(b *bench) {
	r, t := b.relay("", nil), b.table("gateway-history")
	defer r.close()
	var perByte []float64
	for _, n := range pick([]int{500, 5000}, []int{2, 20}) {
		history := make([]models.Reply, n)
		for i := range history {
			history[i] = turn(-1 - i)
		}
		body, column := streamed.Request("hello", history...), counted(n, "turns")
		r.call(r.gateway(), column, body)
		results := func() int {
			return strings.Count(r.output("deedlog steps --tenant t0 --kind tool_result --json"), "\n")
		}
		before := results()
		took := median(latencies(pick(30, 1), func() { r.call(r.gateway(), column, body) }))
		t.count("the request", column, mib, float64(len(body))/(1<<20))
		t.add("a model call", column, ms, took)
		t.count("results that are written again", column, "", float64(results()-before))
		perByte = append(perByte, took/float64(len(body)))
		if len(perByte) > 1 {
			t.add("its time for each byte, to that of the shorter", column, times, perByte[1]/perByte[0]).
				atMost(1.25, "the gateway's time for each byte of a history, to that of a tenth of it")
		}
	}
}

// manyStreams holds each stream in the midst of its tool call until all have come so far.
func manyStreams(b *bench) {
	n := pick(500, 4)
	var reached sync.WaitGroup
	reached.Add(n)
	r := b.relay("", func(frame string) {
		if strings.Contains(frame, `"tool_use"`) {
			reached.Wait()
		}
	})
	defer r.close()
	body := streamed.Request(strings.Repeat("x", pick(200<<10, 1<<10)), turn(0))
	OK(b, spread(n, n, func(_, i int) error {
		response := r.open(r.gateway(), fmt.Sprint(i), body)
		defer response.Body.Close()
		reply := bufio.NewReader(response.Body)
		_, err := reply.Peek(1)
		reached.Done()
		r.finish(reply)
		return err
	}))
	b.table("gateway-streams").add("the server's peak resident memory", counted(n, "streams, from requests of 200 KiB that come at once"), mib, r.memory()).
		atMost(256, "the server's memory with 500 streams")
}
