// Package server offers a ledger over HTTP: the API of internal/api/openapi.yaml,
// OTLP over HTTP and gRPC, the gateway and the console.
// It keeps no state that matters, so any number can share one database.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/upkeep"
	"github.com/deedlog/deedlog/internal/server/console"
	"github.com/deedlog/deedlog/internal/server/forward"
	"github.com/deedlog/deedlog/internal/server/gateway"
	"github.com/deedlog/deedlog/internal/server/signin"
	"github.com/deedlog/deedlog/internal/vault"
)

// Config configures a server. Every duration and limit must be positive.
type Config struct {
	Log *slog.Logger
	TLS *tls.Config // nil for plain HTTP
	// URL, if set, is the address at which people reach the server.
	URL *url.URL
	// SignIn, if set, names a provider, roles and repositories. It needs URL.
	SignIn *signin.File
	// Identities open the vault for the console.
	Identities vault.Identities
	// Providers are the model APIs that the gateway relays.
	Providers []gateway.Provider
	// Forward names the sinks for calls and findings.
	Forward forward.Config

	upkeep.Schedule

	// MaxRequests and MaxMemory bound the requests under way. The rest get 429.
	MaxRequests int
	MaxMemory   int64
}

// Defaults returns the configuration of `deedlog serve` with no flags.
func Defaults() Config {
	return Config{
		Log:         slog.Default(),
		Schedule:    upkeep.DefaultSchedule(),
		MaxRequests: 1024,
		MaxMemory:   512 << 20,
	}
}

// The time limits.
const (
	headerTimeout = 10 * time.Second
	bodyTimeout   = time.Minute
	stallTimeout  = time.Minute // of a client that does not read its reply
	drainTimeout  = 25 * time.Second
)

const maxConnections = 10_000

type server struct {
	Config
	ledger  *ledger.Ledger
	metrics *metrics
	gate    *gate
	tokens  tokenCache
	signIn  *signin.Service
	gateway *gateway.Gateway
	console console.Console
}

// newServer returns a server whose console works in the background until ctx ends, and must then be closed.
func newServer(ctx context.Context, l *ledger.Ledger, config Config) *server {
	s := &server{Config: config, ledger: l, gate: newGate(config, l.Now), gateway: gateway.New(config.Providers)}
	s.metrics = newMetrics(s.gate)
	s.signIn = signin.New(l, signin.Options{URL: config.URL, TLS: config.TLS, File: config.SignIn, Log: config.Log})
	s.console = console.OfLedger(ctx, l, console.LedgerOptions{Caller: console.SignedIn, Identities: config.Identities, Log: config.Log})
	s.console.Routes = append(s.console.Routes, s.signIn.Routes()...)
	return s
}

// protocols has HTTP/2 also without TLS, for a client that starts with it, as one of gRPC does.
func protocols() *http.Protocols {
	all := new(http.Protocols)
	all.SetHTTP1(true)
	all.SetHTTP2(true)
	all.SetUnencryptedHTTP2(true)
	return all
}

// Serve answers requests and keeps the ledger up until ctx ends. It then takes no new
// request, and gives those under way some time to finish.
func Serve(ctx context.Context, listener net.Listener, l *ledger.Ledger, config Config) error {
	ctx, stop := context.WithCancel(ctx)
	s := newServer(ctx, l, config)
	defer s.console.Close()
	defer s.gateway.Close()
	web := &http.Server{
		Handler:           s.handler(),
		TLSConfig:         config.TLS,
		ErrorLog:          slog.NewLogLogger(config.Log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       bodyTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		Protocols:         protocols(),
		HTTP2: &http.HTTP2Config{
			MaxReadFrameSize: 16 << 10, // which a connection may hold before it has shown a token
			// A stream's own deadline cannot end it while its connection takes no bytes.
			WriteByteTimeout: stallTimeout,
		},
	}
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	schedule := config.Schedule
	monitor := newMonitor(config.Log, s.metrics)
	background.Go(func() { schedule.Run(ctx, l, monitor) })
	background.Go(func() { config.Forward.Run(ctx, l, config.Log, s.metrics.set) })
	background.Go(func() { s.renewLogins(ctx, monitor) })

	failed := make(chan error, 1)
	go func() {
		listener := netutil.LimitListener(listener, maxConnections)
		if config.TLS != nil {
			failed <- web.ServeTLS(listener, "", "")
		} else {
			failed <- web.Serve(listener)
		}
	}()
	select {
	case err := <-failed:
		return errors.Join(err, web.Close())
	case <-ctx.Done():
	}
	s.Log.Info("stopping")
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if web.Shutdown(drain) != nil {
		s.Log.Warn("requests were still under way, and were cut off")
	}
	return web.Close()
}
