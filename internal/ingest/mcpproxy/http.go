package mcpproxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/deedlog/deedlog/internal/source/mcp"
	"github.com/deedlog/deedlog/internal/sys/outbound"
)

// Endpoint is the path under which the proxy serves the server's endpoint.
const Endpoint = "/mcp"

const maxRequest = 64 << 20

// HTTPConfig describes a reverse proxy for Streamable HTTP.
type HTTPConfig struct {
	Config
	Upstream *url.URL
	// Origins lists the web origins that may call, besides those on loopback.
	Origins []string
	// AllowHTTP lets a credential go on to another host over plain HTTP.
	AllowHTTP bool
}

type httpProxy struct {
	HTTPConfig
	sessions  sessions
	transport *http.Transport
	loopback  bool
	exchanges atomic.Uint64
	// serving is held for reading by each request.
	serving sync.RWMutex
}

// Serve runs the proxy until ctx ends, and then ends its sessions.
func Serve(ctx context.Context, listener net.Listener, config HTTPConfig) error {
	p := &httpProxy{
		HTTPConfig: config,
		sessions:   sessions{Config: config.Config, byID: map[string]*tracked{}},
		transport:  http.DefaultTransport.(*http.Transport).Clone(),
		loopback:   isLoopback("//" + listener.Addr().String()),
	}
	p.transport.DisableCompression = true
	// A stream has no end, so only the headers have a time limit.
	server := &http.Server{Handler: p, ReadHeaderTimeout: 30 * time.Second, ErrorLog: quiet}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(listener) }()
	var err error
	select {
	case err = <-stopped:
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // streams are still open
	}
	p.serving.Lock()
	p.transport.CloseIdleConnections()
	p.sessions.endAll("signal")
	return err
}

// quiet keeps URLs, which may hold a credential, out of logs.
var quiet = log.New(io.Discard, "", 0)

func isLoopback(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, err := netip.ParseAddr(u.Hostname())
	return strings.EqualFold(u.Hostname(), "localhost") || err == nil && ip.IsLoopback()
}

func (p *httpProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.serving.RLock()
	defer p.serving.RUnlock()
	if status, err := p.check(r); err != nil {
		reply(w, status, mcp.Failure(err))
		return
	}
	if isDiscovery(r) {
		target := *p.Upstream
		target.Path, target.RawPath, target.RawQuery = r.URL.Path, "", r.URL.RawQuery
		p.forward(w, r, &target, nil)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		reply(w, http.StatusRequestEntityTooLarge, mcp.Failure(errLargeRequest))
		return
	}
	if err != nil {
		return // the client has left
	}
	p.exchange(w, r, body)
}

var errLargeRequest = errors.New("the request is over the limit of 64 MiB")

func isDiscovery(r *http.Request) bool {
	isPlainGet := r.Method == http.MethodGet && r.ContentLength == 0
	isWellKnown := strings.HasPrefix(r.URL.Path, "/.well-known/") && !strings.Contains(r.URL.Path, "..")
	return isPlainGet && isWellKnown
}

func isCompressed(h http.Header) bool {
	encoding := h.Get("Content-Encoding")
	return encoding != "" && encoding != "identity"
}

// check refuses what could reach the server unrecorded, and what a web page could
// send by rebinding its name: the server sees its own Host, and cannot tell.
func (p *httpProxy) check(r *http.Request) (status int, err error) {
	origin := r.Header.Get("Origin")
	switch {
	case p.loopback && !isLoopback("//"+r.Host):
		return http.StatusForbidden, fmt.Errorf("the host %.80q is not this proxy's", r.Host)
	case origin != "" && !isLoopback(origin) && !slices.Contains(p.Origins, origin):
		return http.StatusForbidden, fmt.Errorf("the origin %.80q is not allowed; see --allow-origin", origin)
	case r.URL.Path != Endpoint && r.URL.Path != "/" && r.URL.Path != p.Upstream.Path && !isDiscovery(r):
		return http.StatusNotFound, errors.New("the endpoint is " + Endpoint)
	case r.Header.Get("Authorization") != "" && outbound.CrossesNetworkInClear(p.Upstream) && !p.AllowHTTP:
		return http.StatusForbidden, errors.New("its Authorization header would cross the network in clear; " +
			"use an https:// upstream, or --allow-http")
	case isCompressed(r.Header):
		return http.StatusUnsupportedMediaType, errors.New("a compressed request cannot be recorded")
	case r.ContentLength > maxRequest:
		return http.StatusRequestEntityTooLarge, errLargeRequest
	}
	return 0, nil
}

func reply(w http.ResponseWriter, status int, message []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(message) // a client that has left needs no answer
}
