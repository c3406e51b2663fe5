package clients

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// A tap stands before the server and keeps the writes, so that one run of a client shows what each source gives alone.
type tap struct {
	mu     sync.Mutex
	writes []tapped
}

type tapped struct {
	kind   source.Kind
	path   string
	header http.Header
	body   []byte
}

// serveWithTap is serve, with a URL that leads through a tap.
func (h *host) serveWithTap() *tap {
	h.serve()
	t := new(tap)
	forward := httputil.NewSingleHostReverseProxy(Must(url.Parse(h.url)))
	h.url = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		if r.Method == http.MethodPost {
			t.keep(r, body)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		forward.ServeHTTP(w, r)
	})).URL
	return t
}

func (t *tap) keep(r *http.Request, body []byte) {
	write := tapped{kind: source.Telemetry, path: r.URL.Path, header: r.Header.Clone(), body: body}
	if write.path != "/v1/logs" && write.path != "/v1/traces" {
		var run struct {
			Source string `json:"source"`
		}
		_ = json.Unmarshal(body, &run) // any other write is of no kind
		write.kind = source.KindOf(run.Source)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.writes = append(t.writes, write)
}

// replay sends the writes of some kinds of source again, to another tenant. It returns that tenant's token file.
func (t *tap) replay(h *host, tenant string, kinds ...source.Kind) (tokenFile string) {
	tokenFile = h.newTokenFile(tenant, "write")
	token := strings.TrimSpace(readFile(h.T, tokenFile))
	t.mu.Lock()
	writes := slices.Clone(t.writes)
	t.mu.Unlock()
	for _, write := range writes {
		if !slices.Contains(kinds, write.kind) {
			continue
		}
		r := Must(http.NewRequestWithContext(h.T.Context(), http.MethodPost, h.server.URL+write.path, bytes.NewReader(write.body)))
		r.Header = write.header
		r.Header.Del("Deedlog-Tenant")
		r.Header.Set("Deedlog-Token", token)
		reply, err := http.DefaultClient.Do(r)
		OK(h.T, err)
		said := Must(io.ReadAll(reply.Body))
		OK(h.T, reply.Body.Close())
		Equal(h.T, reply.StatusCode, http.StatusOK, "the status of "+write.path+", which says "+string(said))
	}
	return tokenFile
}
