package faults

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

// A load is many writers at once. Each event has an id of its own.
type load struct {
	*host
	writers sync.WaitGroup
	ctx     context.Context
	cancel  context.CancelFunc

	mu       sync.Mutex
	recorded map[string]receipt // by id
	progress []int              // by writer
	failures int
}

func newLoad(h *host) *load {
	l := &load{host: h, recorded: map[string]receipt{}}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	h.T.Cleanup(l.stop)
	return l
}

func (l *load) stop() {
	l.cancel()
	l.writers.Wait()
}

// add starts a writer, which calls write with one new id after another. That returns what was printed or answered.
func (l *load) add(write func(id string) (answer string, ok bool)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	writer := len(l.progress)
	l.progress = append(l.progress, 0)
	l.writers.Go(func() {
		for n := 0; l.ctx.Err() == nil; n++ {
			id := fmt.Sprintf("load-%d-%d", writer, n)
			answer, ok := write(id)
			if !ok {
				l.failed()
				continue
			}
			l.mu.Lock()
			l.progress[writer]++
			before := len(l.receipts)
			l.acknowledge(answer)
			if len(l.receipts) > before {
				l.recorded[id] = l.receipts[before]
			}
			l.mu.Unlock()
		}
	})
}

func (l *load) failed() {
	l.mu.Lock()
	l.failures++
	l.mu.Unlock()
	time.Sleep(10 * time.Millisecond)
}

func (l *load) failuresSoFar() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failures
}

// goesOn waits until every writer has been answered twice more, so that one of those writes began after this call.
func (l *load) goesOn() {
	l.T.Helper()
	l.mu.Lock()
	before := slices.Clone(l.progress)
	l.mu.Unlock()
	for writer, n := range before {
		Eventually(l.T, fmt.Sprint("writer ", writer, " goes on"), func() bool {
			l.mu.Lock()
			defer l.mu.Unlock()
			return l.progress[writer] >= n+2
		})
	}
}

// throughServer adds writers that send a request again under its key until it is answered, and one that asks for checkpoints.
func (l *load) throughServer(url, token string, writers int) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: writers + 1}, Timeout: Patience}
	post := func(path, key, body string) (answer string, ok bool) {
		request := Must(http.NewRequest(http.MethodPost, url+path, strings.NewReader(body)))
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Idempotency-Key": {key}}
		response, err := client.Do(request)
		if err != nil {
			return "", false
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		if status := response.StatusCode; status != http.StatusOK && status != http.StatusServiceUnavailable {
			l.T.Errorf("a fault gave the status %d, after which no client tries again: %s", status, text)
			l.cancel()
		}
		return strings.TrimSpace(string(text)), err == nil && response.StatusCode == http.StatusOK
	}
	for range writers {
		l.add(func(id string) (string, bool) {
			for ; l.ctx.Err() == nil; l.failed() {
				if answer, ok := post("/v1/events", id, `{"events":[`+eventLine(id)+`]}`); ok {
					return strings.TrimSuffix(strings.TrimPrefix(answer, `{"receipts":[`), "]}") + "\n", true
				}
			}
			return "", false
		})
	}
	l.add(func(id string) (string, bool) {
		time.Sleep(50 * time.Millisecond)
		note, ok := post("/v1/checkpoints", id, "{}")
		return string(Must(json.Marshal(map[string]string{"checkpoint": note + "\n"}))) + "\n", ok
	})
}

// directly adds writers that each feed `deedlog append`, and start another when that has failed.
func (l *load) directly(writers int) {
	for range writers {
		var cmd *exec.Cmd
		var in io.Writer
		var out *bufio.Reader
		l.add(func(id string) (string, bool) {
			if cmd == nil {
				cmd = l.Deedlog("append")
				in, out = Must(cmd.StdinPipe()), bufio.NewReader(Must(cmd.StdoutPipe()))
				cmd.Stderr = new(strings.Builder)
				if cmd.Start() != nil {
					return "", false // the test has ended
				}
				process := cmd.Process
				context.AfterFunc(l.ctx, func() { _ = process.Kill() })
			}
			_, _ = io.WriteString(in, eventLine(id)+"\n")
			answer, err := out.ReadString('\n')
			if err != nil || l.ctx.Err() != nil {
				_ = cmd.Wait()
				r := testhost.Result{Code: cmd.ProcessState.ExitCode(), Stderr: fmt.Sprint(cmd.Stderr)}
				cmd = nil
				refused := r.Code > 0 && r.Stderr != "" && !panicked(r.Stderr)
				if l.ctx.Err() == nil && !refused {
					l.T.Errorf("append gave no receipt, and ended with %v", r)
				}
			}
			return answer, err == nil
		})
	}
}

// settles checks the ledger once the writers have stopped.
func (l *load) settles() {
	l.T.Helper()
	l.ok("check")
	found := map[string]receipt{}
	for _, e := range l.audit() {
		if first, twice := found[e.TargetID]; twice {
			l.T.Fatalf("%s is recorded as event %d and as event %d", e.TargetID, first.Seq, e.Seq)
		}
		if strings.HasPrefix(e.TargetID, "load-") {
			found[e.TargetID] = e.receipt
		}
	}
	for id, r := range l.recorded {
		Equal(l.T, found[id], r, "the event of "+id)
	}
	Equal(l.T, len(l.recorded) > 0 && len(l.notes) > 2 && l.failures > 0, true, "whether there were receipts, checkpoints and failures")
	count(l.T, "events acknowledged", len(l.recorded))
	count(l.T, "checkpoints handed out", len(l.notes))
	count(l.T, "requests that failed", l.failures)
}

// serve starts a server through start, and returns its URL. The server must not panic.
func (h *host) serve(start func(*exec.Cmd)) (url string) {
	cmd := h.Deedlog("serve", "--listen", "127.0.0.1:0", "--checkpoint-every", "200ms", "--log-level", "warn")
	server := h.StartBy(cmd, func() { start(cmd) })
	h.T.Cleanup(func() {
		if panicked(server.Log()) {
			h.T.Error("the server panicked")
		}
	})
	return server.URL
}
