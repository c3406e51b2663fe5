package limits

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
)

// gzipped returns so many gzip members, each of the same content.
func gzipped(content io.Reader, members int) io.Reader {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	Must(io.Copy(w, content))
	Must(0, w.Close())
	return times(members, b.String())
}

// answers makes a request that must get this status, and a body that has want. With no body it is a GET.
func answers(t *testing.T, status int, want, url string, body io.Reader, headers ...string) {
	t.Helper()
	r := Must(http.NewRequestWithContext(t.Context(), map[bool]string{true: http.MethodGet, false: http.MethodPost}[body == nil], url, body))
	r.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	got, said := exchange(t, r)
	if got != status || !strings.Contains(said, want) {
		t.Errorf("%s gave %d %.300q; want %d and %q", url, got, said, status, want)
	}
}

// exchange reads the answer while it writes. Go's client may report only that a refused body broke off.
func exchange(t *testing.T, r *http.Request) (status int, body string) {
	conn := Must(new(net.Dialer).DialContext(t.Context(), "tcp", r.URL.Host))
	var writing sync.WaitGroup
	defer writing.Wait()
	defer conn.Close()
	writing.Go(func() { _ = r.Write(conn) })
	response, err := http.ReadResponse(bufio.NewReader(conn), r)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	said, _ := io.ReadAll(response.Body) // a stream may be broken off
	return response.StatusCode, string(said)
}

// within wraps protobuf in fields, from the inside out.
func within(data []byte, fields ...protowire.Number) io.Reader {
	for _, field := range fields {
		data = protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), data)
	}
	return bytes.NewReader(data)
}

func TestTheServer(t *testing.T) {
	h := newLedger(t).holding(128 * MiB)
	h.with(text(prompt)).says(0, "sealed 1 run", "deedlog import /dev/stdin")
	token := strings.TrimSpace(string(Must(h.command("deedlog token create --owner ana --scope admin").Output())))
	url := h.serve("deedlog serve")
	ask := func(status int, want, path string, body io.Reader, headers ...string) {
		t.Helper()
		answers(t, status, want, url+path, body, append(headers, "Authorization", "Bearer "+token)...)
	}
	const large, step = "limit of 64 MiB after decompression", `{"session":"s","source":"o","steps":[{"kind":"other"`
	ask(200, "receipts", "/v1/events", text(`{"events":[]}`, times(64*MiB-13, " ")))
	ask(413, large, "/v1/events", text(`{"events":[]}`, times(64*MiB-12, " ")))
	ask(413, large, "/v1/hooks/claude", endless(" "))
	for _, path := range []string{"/v1/events", "/v1/traces"} {
		ask(413, large, path, gzipped(times(MiB, " "), 32*KiB), "Content-Encoding", "gzip")
	}
	ask(415, "use gzip or none", "/v1/traces", zstdBomb(20, " "), "Content-Encoding", "zstd")
	ask(431, "Too Large", "/v1/self", nil, "Long", strings.Repeat("a", 40*KiB))

	ask(413, "limit of 10,000 events", "/v1/events", text(`{"events":[`, times(10_000, event+"},"), event, "}]}"))
	ask(413, "limit of 10,000 steps", "/v1/steps", text(step, times(10_000, `},{"kind":"other"`), "}]}"))
	ask(413, "limit of 50,000 covered keys", "/v1/steps", text(step, `,"covers":[`, times(50_000, `"a",`), `"a"]}]}`))
	ask(413, "limit of 1,000,000 JSON values", "/v1/events", text(`{"events":[`, times(20_000_000, "{},"), "{}]}"))
	ask(400, "limit of 1 KiB", "/v1/steps", text(step, `,"name":"`, times(KiB+1, "a"), `"}]}`))
	ask(400, "limit of 64 KiB", "/v1/events", text(`{"events":[`, event, `,"meta":{"a":[`, times(10_000_000, "1,"), "1]}}]}"))
	ask(400, "limit of 32", "/v1/steps", text(step, `,"attrs":{"a":`, times(31, "["), times(31, "]"), "}}]}"))
	ask(400, "from 1 to 1000", "/v1/events?limit=1001", nil)

	protobuf := []string{"Content-Type", "application/x-protobuf"}
	ask(413, "limit of 50,000 spans", "/v1/traces", within(bytes.Repeat([]byte{0x12, 0}, 50_001), 2, 1), protobuf...)
	ask(413, "2,000,000 parts", "/v1/logs", times(10_000_000, "\x0a\x00"), protobuf...)
	ask(413, "limit of 80 MiB", "/v1/traces", within(make([]byte, 14*MiB), 5, 2, 2, 1), protobuf...)
	ask(400, "limit of 100", "/v1/logs", text(`{"resourceLogs":`, times(101, "["), times(101, "]"), "}"))

	for _, empty := range []string{`""`, "null"} {
		ask(400, "leave it out to choose all", "/v1/runs/1/capsule", text(`{"only":`, empty, "}"))
		ask(400, "leave it out to choose all", "/v1/exports", text(`{"period":`, empty, "}"))
	}
	ask(400, "leave it out to choose all", "/v1/runs/1/secrets?only=", nil)
	ask(200, `"step":`, "/v1/runs/1/capsule", text("{}"))
}

// talker is a service whose answer never ends.
func talker(t *testing.T, contentType, start string) string {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.Header().Set(api.HeaderRequest, "1")
		_, _ = io.Copy(w, text(start, endless("a"))) // until the program hangs up
	}))
	t.Cleanup(s.Close)
	return s.URL
}

func TestTheMCPProxy(t *testing.T) {
	h := newLedger(t).holding(256 * MiB)
	url := h.serve("deedlog mcp --upstream " + talker(t, "application/json", ""))
	answers(t, 413, "limit of 64 MiB", url, times(64*MiB+1, " "))
	answers(t, 413, "limit of 64 MiB", url, endless(" "))
	answers(t, 415, "compressed", url, gzipped(times(MiB, " "), 32*KiB), "Content-Encoding", "gzip")
	answers(t, 502, "limit of 256 MiB", url, text(`{"id":1,"method":"ping"}`))
}

func TestAnEventThatNeverEnds(t *testing.T) {
	h := newLedger(t).holding(256 * MiB)
	url := h.serve("deedlog mcp --upstream " + talker(t, "text/event-stream", ": start\ndata: "))
	status, body := exchange(t, Must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)))
	Equal(t, status, http.StatusOK, "the status")
	Equal(t, body, ": start\n", "what has passed")
	answers(t, 404, "the endpoint is", url+"/other", nil) // the proxy is still there
}

func TestAWitness(t *testing.T) {
	url := newLedger(t).serve("deedlog witness serve --state witness --name w.example --trust trust.json")
	answers(t, 400, "limit of 128 KiB", url+"/add-checkpoint", text("old 0\n\n", times(128*KiB-6, "a")))
	answers(t, 400, "limit of 128 KiB", url+"/add-checkpoint", endless("a"))
}

func TestAServiceThatNeverStopsTalking(t *testing.T) {
	h, url := newLedger(t), talker(t, "text/plain", "")
	h.with(text(event, "}")).says(0, "", "deedlog append")
	h.file("root.pem", bytes.NewReader(services.NewAuthority().Root))
	h.says(1, "limit of 1 MiB", "deedlog anchor --tsa-root root.pem --tsa "+url)
	const monitor = "deedlog monitor --once --trust trust.json --state kept "
	h.says(3, "limit of 1 MiB", monitor+"--tiles "+url)
	h.sparse("tiles/checkpoint", 64*GiB)
	h.says(3, "limit of 1 MiB", monitor+"--tiles tiles")
	h.file("token", text(format.NewToken()))
	h.holding(64*MiB).says(3, "limit of 64 MiB", monitor+"--token-file token --server "+url)
}
