package mcpproxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/sse"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// A fixture is a proxy in front of a handler, with a list for a ledger.
type fixture struct {
	t       *testing.T
	url     string
	stop    func()
	reached atomic.Int64
	broken  atomic.Bool

	mu   sync.Mutex
	seen []source.Observation
}

func newFixture(t *testing.T, handler http.HandlerFunc) *fixture {
	f := &fixture{t: t}
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { f.reached.Add(1); handler(w, r) }))
	t.Cleanup(upstream.Close)
	listener := Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		done <- Serve(ctx, listener, HTTPConfig{
			Config: Config{Record: f.record, Warn: func(error) {}}, Upstream: Must(url.Parse(upstream.URL + "/v1?key=secret")), Origins: []string{"https://app.example"},
		})
	}()
	f.url, f.stop = "http://"+listener.Addr().String(), sync.OnceFunc(func() { cancel(); OK(t, <-done) })
	t.Cleanup(f.stop)
	return f
}

func (f *fixture) record(o source.Observation) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.broken.Load() {
		return errors.New("the disk is full")
	}
	f.seen = append(f.seen, o)
	return nil
}

// outline stops the proxy, and lists the steps as "name status" and the ends.
func (f *fixture) outline() string {
	f.stop()
	var list []string
	for _, o := range f.seen {
		for _, s := range o.Steps {
			list = append(list, strings.TrimSpace(s.Name+" "+s.Status))
			Equal(f.t, strings.Contains(fmt.Sprintf("%s %v %s", o.Session, s, s.Content), "secret"), false, "a credential in a step")
		}
		if o.End != "" {
			list[len(list)-1] += " " + o.End
		}
	}
	return strings.Join(list, ", ")
}

func (f *fixture) request(method, path, body string, headers ...string) *http.Request {
	r := Must(http.NewRequestWithContext(f.t.Context(), method, f.url+path, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	return r
}

func (f *fixture) send(method, path, body string, headers ...string) (text string, header http.Header) {
	response, err := http.DefaultTransport.RoundTrip(f.request(method, path, body, headers...))
	OK(f.t, err)
	defer response.Body.Close()
	return fmt.Sprint(response.StatusCode, " ", string(Must(io.ReadAll(response.Body)))), response.Header
}

func (f *fixture) post(body string, headers ...string) string {
	text, _ := f.send(http.MethodPost, Endpoint, body, headers...)
	return text
}

const call = `{"id":1,"method":"tools/call","params":{"name":"wipe"}}`

func TestHeadersAndBytesPassAndNoCredentialIsRecorded(t *testing.T) {
	var got string
	f := newFixture(t, func(w http.ResponseWriter, r *http.Request) {
		body := string(Must(io.ReadAll(r.Body)))
		got = fmt.Sprint(r.Method, " ", r.URL, " ", r.Header.Get("Cookie"), r.Header.Get("Mcp-Param-Region"), r.Header.Get("Upgrade"), " ", body)
		switch {
		case r.Header.Get("Authorization") != "Bearer secret":
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, `{"id":1,"error":{"message":"the secret is wrong"}}`, http.StatusUnauthorized)
		case strings.Contains(body, "initialize"):
			w.Header().Set(sessionHeader, "secret-session")
			fmt.Fprint(w, `{"id":1,"result":{}}`)
		default:
			fmt.Fprint(w, body)
		}
	})
	text, header := f.send(http.MethodPost, Endpoint, call, "Authorization", "Bearer other-secret")
	Equal(t, text[:4]+header.Get("WWW-Authenticate"), "401 Bearer", "the refusal")
	_, header = f.send(http.MethodPost, "/v1", `{"id":1,"method":"initialize"}`, "Authorization", "Bearer secret")
	known := []string{"Authorization", "Bearer secret", sessionHeader, header.Get(sessionHeader), "Cookie", "secret", "Mcp-Param-Region", "=?base64?w6k=?=", "Connection", "Upgrade", "Upgrade", "websocket"}
	for _, body := range []string{"not JSON \xff\r\n", `{"method":"x", "params":"` + strings.Repeat("y", 3<<20) + `"}`} {
		Equal(t, f.post(body, known...) == "200 "+body && got == "POST /v1?key=secret secret=?base64?w6k=?= "+body, true, "the bytes are the same")
	}
	f.send(http.MethodGet, "/.well-known/oauth-protected-resource", "")
	Equal(t, got, "GET /.well-known/oauth-protected-resource  ", "the request for discovery")
	f.send(http.MethodDelete, Endpoint, "", known...)
	Equal(t, f.outline(), "wipe, wipe denied, initialize, initialize ok, unparsed_message, unparsed_message, x, x, HTTP DELETE, session_end requested, session_end signal", "the steps")
}

func TestWhatNeverReachesTheServer(t *testing.T) {
	f := newFixture(t, func(http.ResponseWriter, *http.Request) {})
	for want, headers := range map[string][]string{
		"origin": {"Origin", "https://evil.example"}, "not allowed": {"Origin", "null"}, "host": {"Host", "evil.example"}, "compressed": {"Content-Encoding", "gzip"},
	} {
		text := f.post(call, headers...)
		Equal(t, text[0] == '4' && strings.Contains(text, want), true, text)
	}
	text, _ := f.send(http.MethodPost, "/token", "client_secret=secret")
	Equal(t, text[:3], "404", "the status of another path")
	f.broken.Store(true)
	Equal(t, f.post(call), `200 {"jsonrpc":"2.0","id":1,"error":{"code":-32603,"message":"deedlog did not forward this: it could not be recorded: the disk is full"}}`, "the answer")
	Equal(t, f.post(`{"method":"tools/call"}`)[:3]+f.post("not JSON")[:3], "503503", "the statuses of what asks nothing")
	text, _ = f.send(http.MethodDelete, Endpoint, "")
	Equal(t, text[:3]+f.post("")[:3], "503503", "the statuses of what has no body")
	Equal(t, f.reached.Load(), 0, "the requests that reached the server")
	f.broken.Store(false)
	Equal(t, f.post(call, "Origin", "https://app.example")+f.post(call, "Origin", "http://localhost:6274"), "200 200 ", "the answers to allowed origins")
}

func TestARedirectDoesNotLeadPastTheProxy(t *testing.T) {
	f := newFixture(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/v2", http.StatusTemporaryRedirect) })
	text := f.post(call)
	Equal(t, strings.HasPrefix(text, "502") && strings.Contains(text, "final URL") && !strings.Contains(text, "secret"), true, text)
}

func TestAStreamIsFlushedAndCanBeResumed(t *testing.T) {
	left := make(chan struct{})
	f := newFixture(t, func(w http.ResponseWriter, r *http.Request) {
		Must(io.ReadAll(r.Body))
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		if r.Header.Get("Last-Event-ID") == "7" {
			fmt.Fprint(w, "data: {\"id\":1,\ndata: \"result\":{\"isError\":true}}\n\n")
			return
		}
		fmt.Fprint(w, ": alive\n")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
		close(left)
	})
	response, err := http.DefaultTransport.RoundTrip(f.request(http.MethodPost, Endpoint, call, sessionHeader, "secret"))
	OK(t, err)
	Equal(t, Must(bufio.NewReader(response.Body).ReadString('\n')), ": alive\n", "what arrives while the stream is open")
	OK(t, response.Body.Close())
	<-left
	f.send(http.MethodGet, Endpoint, "", sessionHeader, "secret", "Last-Event-ID", "7")
	Equal(t, f.outline(), "wipe, wipe error, session_end signal", "the steps")
}

func TestEventsKeepTheirBytes(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		stream := strings.ReplaceAll("\ufeffdata:a\n: comment\ndata:  b\nid: 1\n\nretry: 5\n\nid: 2\ndata\n\ndatax: no\ndata: cut", "\n", end)
		var admitted []string
		out := Must(io.ReadAll(&eventStream{in: sse.NewReader(iotest.OneByteReader(strings.NewReader(stream)), 99), admit: func(data []byte) error {
			admitted = append(admitted, string(data))
			return nil
		}}))
		Equal(t, fmt.Sprintf("%q %q", out, admitted), fmt.Sprintf(`%q ["a\n b\n" "\n" "cut\n"]`, stream), "the bytes and the data")
	}
	out, err := io.ReadAll(&eventStream{in: sse.NewReader(strings.NewReader(": alive\ndata: x\n\n"), 99), admit: func([]byte) error { return errHeldBack }})
	Equal(t, string(out) == ": alive\n" && errors.Is(err, errHeldBack), true, "only what was admitted passes")
}

func TestTheOlderTransportIsRefused(t *testing.T) {
	f := newFixture(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "event: endpoint\ndata: /messages?sessionId=secret\n\n")
	})
	response, err := http.DefaultTransport.RoundTrip(f.request(http.MethodGet, Endpoint, ""))
	var got []byte
	// It may break off before its headers are sent.
	if err == nil {
		defer response.Body.Close()
		got, err = io.ReadAll(response.Body)
	}
	Equal(t, err != nil && !strings.Contains(string(got), "secret") && f.outline() == "", true, "the stream is broken off before the address")
}

func TestACredentialIsNotPassedOnInClear(t *testing.T) {
	request := httptest.NewRequest(http.MethodPost, Endpoint, nil)
	request.Header.Set("Authorization", "Bearer secret")
	for _, c := range []struct {
		upstream  string
		allowHTTP bool
		want      int
	}{
		{"http://mcp.example/", false, http.StatusForbidden},
		{"http://mcp.example/", true, 0},
		{"https://mcp.example/", false, 0},
		{"http://127.0.0.1:8000/", false, 0},
	} {
		proxy := &httpProxy{HTTPConfig: HTTPConfig{Upstream: Must(url.Parse(c.upstream)), AllowHTTP: c.allowHTTP}}
		refusal, _ := proxy.check(request)
		Equal(t, refusal, c.want, "the refusal for "+c.upstream)
	}
}
