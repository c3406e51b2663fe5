package server

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/record"
)

// A class groups the routes that cost about the same.
type class int

const (
	writing class = iota
	listing
	accounting // a listing that may first have to build the index
	proving
	loggingIn
	relaying
	exporting
)

// timeouts has no entry for an export or a model's reply, which go on while their clients read.
var timeouts = map[class]time.Duration{
	writing:    30 * time.Second,
	listing:    30 * time.Second,
	accounting: 10 * time.Minute,
	proving:    10 * time.Minute,
	loggingIn:  30 * time.Second,
}

// A route needs a token, unless it is among loginRoutes. No route names a tenant: that is always the token's.
type route struct {
	pattern string
	scope   string // that it needs; "" is any
	class   class
	handle  func(*request) error
}

const write, read, admin = record.ScopeWrite, record.ScopeRead, record.ScopeAdmin

// admits reports whether a token with this scope may use the route.
func (r route) admits(scope string) bool {
	if scope == record.ScopeRelay {
		scope = write
	}
	return r.scope == "" || r.scope == scope || scope == admin
}

var routes = []route{
	{"GET /v1/self", "", writing, self},
	{"POST /v1/events", write, writing, appendEvents},
	{"POST /v1/runs", write, writing, openRun},
	{"POST /v1/runs/{run}/steps", write, writing, addSteps},
	{"POST /v1/runs/{run}/seal", write, writing, sealRun},
	{"POST /v1/steps", write, writing, recordSteps},
	{"POST /v1/observations", write, writing, observe},
	{"POST /v1/transitions", write, writing, transition},
	{"POST /v1/hooks/{client}", write, writing, hookPayload},
	{"POST " + tracesPath, write, writing, takeTraces},
	{"POST " + logsPath, write, writing, takeLogs},
	{"POST " + metricsPath, write, writing, dropMetrics},
	{"POST /v1/imports/find", write, listing, findImported},
	{"POST /v1/imports/outline", write, listing, outlineImported},

	{"GET /v1/events", read, listing, listEvents},
	{"GET /v1/size", read, listing, size},
	{"GET /v1/runs", read, listing, listRuns},
	{"GET /v1/calls", read, accounting, listCalls},
	{"GET /v1/calls/changed", read, accounting, listChangedCalls},
	{"GET /v1/summary", read, accounting, summarize},
	{"GET /v1/coverage", read, accounting, listCoverage},
	{"GET /v1/sessions", read, accounting, listSessions},
	{"GET /v1/session", read, accounting, getSession},
	{"GET /v1/session-id", read, accounting, findSession},
	{"GET /v1/timeline", read, accounting, listTimeline},
	{"GET /v1/findings", read, accounting, listFindings},
	{"GET /v1/reviews", read, listing, listReviews},
	{"GET /v1/transitions", read, listing, listTransitions},
	{"GET /v1/trust", read, listing, trust},
	{"POST /v1/checkpoints", read, proving, checkpoint},
	{"POST /v1/proofs/inclusion", read, proving, proveEvent},
	{"POST /v1/proofs/consistency", read, proving, proveConsistency},
	{"POST /v1/runs/{run}/capsule", read, proving, capsule},
	{"POST /v1/exports", read, exporting, exportArchive},

	{"GET /v1/runs/{run}/secrets", admin, proving, secrets},
	{"POST /v1/vault/readings", admin, proving, readVault},
	{"POST /v1/reviews", admin, writing, addReview},
	{"GET /v1/tokens", admin, listing, listTokens},
	{"POST /v1/tokens", admin, writing, createToken},
	{"POST /v1/tokens/{id}/revoke", admin, writing, revokeToken},
}

func (s *server) handler() http.Handler {
	mux := http.NewServeMux()
	for _, route := range routes {
		mux.Handle(route.pattern, s.observed(route.pattern, func(r *request) error { return r.serve(route) }))
	}
	for _, route := range grpcRoutes {
		mux.Handle(route.pattern, s.observed(route.pattern, func(r *request) error { return r.serveGRPC(route) }))
	}
	for _, route := range loginRoutes {
		mux.Handle(route.pattern, s.observed(route.pattern, func(r *request) error { return r.serveLogin(route) }))
	}
	mux.Handle(gatewayRoute.pattern, s.observed(gatewayRoute.pattern, relay))
	mux.Handle("GET /healthz", s.observed("GET /healthz", health))
	mux.Handle("GET /metrics", s.metrics)
	mux.Handle("GET /v1/openapi.yaml", s.observed("GET /v1/openapi.yaml", openAPI))
	mux.Handle("/", s.observed("other", func(r *request) error { return noRoute(r, mux) }))
	return s.withConsole(mux)
}

func noRoute(r *request, mux *http.ServeMux) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL}); strings.HasPrefix(pattern, method) {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) > 0 {
		r.w.Header().Set("Allow", strings.Join(allowed, ", "))
		return refusal{http.StatusMethodNotAllowed, "bad-method", fmt.Errorf("this route takes %s", strings.Join(allowed, " or "))}
	}
	err := fmt.Errorf("there is no route %.80q; /v1/openapi.yaml lists them, and OTLP's are %s and %s",
		r.URL.Path, tracesPath, logsPath)
	return refusal{http.StatusNotFound, api.CodeNotFound, err}
}

func openAPI(r *request) error { return r.send("application/yaml", api.OpenAPI) }

func health(r *request) error {
	ctx, cancel := context.WithTimeout(r.ctx, 3*time.Second)
	defer cancel()
	if err := r.ledger.Ping(ctx); err != nil {
		return err
	}
	return r.reply(map[string]string{"status": "ok"})
}
