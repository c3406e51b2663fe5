package server

import (
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/deedlog/deedlog/internal/server/console/page"
)

// withConsole puts the console's pages before the API, which answers all else under any Host.
func (s *server) withConsole(api *http.ServeMux) http.Handler {
	site := &page.Site{
		Ledger:    s.ledger.Name(),
		Viewer:    s.signIn.Viewer,
		CheckHost: s.signIn.CheckHost,
		HasSignIn: true,
		IsOnHTTPS: s.signIn.IsOnHTTPS(),
		Observe:   s.observePage,
	}
	mux := http.NewServeMux()
	for _, route := range s.console.Routes {
		mux.Handle(route.Pattern, site.Handler(route))
	}
	notFound := site.Handler(page.NotFound)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if asksForUnknownPage(r, api) {
			notFound.ServeHTTP(w, r)
		} else {
			api.ServeHTTP(w, r)
		}
	})
	return mux
}

// asksForUnknownPage reports whether a browser asks for a name beside the console's pages that the API does not have either.
func asksForUnknownPage(r *http.Request, api *http.ServeMux) bool {
	isFromBrowser := r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html")
	if !isFromBrowser || strings.Count(r.URL.Path, "/") != 1 {
		return false
	}
	_, pattern := api.Handler(r)
	return pattern == "/"
}

// observePage counts and logs a request of the console. The log names no person, since no erasure reaches it.
func (s *server) observePage(served page.Served) {
	s.metrics.request(served.Pattern, served.Status, served.Took)
	attrs := []slog.Attr{
		slog.String("id", served.ID),
		slog.String("route", served.Pattern),
		slog.Int("status", served.Status),
		slog.Float64("ms", float64(served.Took.Microseconds())/1000),
		slog.String("remote", served.Remote),
		slog.String("tenant", served.Viewer.Tenant),
		slog.String("token", served.Viewer.Token),
		slog.String("role", served.Viewer.Role.String()),
	}
	level := slog.LevelInfo
	isBroken := served.Err != nil && served.Status == http.StatusOK
	switch {
	case isBroken, served.Status >= http.StatusInternalServerError:
		level = slog.LevelError
		attrs = append(attrs, slog.Any("error", served.Err))
	case served.Status >= http.StatusBadRequest:
		level = slog.LevelWarn // without the error, which may quote what was sent
	}
	s.Log.LogAttrs(context.Background(), level, "request", attrs...)
}
