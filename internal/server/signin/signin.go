// Package signin says who a server's visitors are, and which role each has. docs/reference/sign-in.md has the rules.
//
// A session only says who has signed in. Their role is worked out on each request, so it ends as soon as its grounds do.
// All that must outlast a request is in the database, where several servers share it.
package signin

import (
	"crypto/tls"
	"embed"
	"log/slog"
	"net/url"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/server/console/page"
)

// Options describes the server.
type Options struct {
	// URL, if set, is the address at which people reach it.
	URL *url.URL
	// TLS is nil for plain HTTP.
	TLS *tls.Config
	// File, if set, names a provider, roles and repositories. It needs URL.
	File *File
	Log  *slog.Logger
}

// A Service signs people in to one server.
type Service struct {
	opts      Options
	ledger    *ledger.Ledger
	templates page.Templates
}

//go:embed *.html
var files embed.FS

// New returns the service of a ledger.
func New(l *ledger.Ledger, opts Options) *Service {
	return &Service{opts: opts, ledger: l, templates: page.NewTemplates(nil, files)}
}

// Routes returns its pages.
func (s *Service) Routes() []page.Route {
	return []page.Route{
		{Pattern: "GET /sign-in", Role: page.Nobody, Handle: s.showSignIn},
		{Pattern: "POST /sign-in", Role: page.Nobody, Handle: s.signInWithToken},
		{Pattern: "POST /sign-out", Role: page.Nobody, Handle: s.signOut},
		{Pattern: "GET /sign-in-provider", Role: page.Nobody, Handle: s.sendToProvider},
		{Pattern: "GET /sign-in-callback", Role: page.Nobody, Handle: s.returnFromProvider},
		{Pattern: "GET /login", Role: page.Member, Handle: s.showLogin},
		{Pattern: "POST /login", Role: page.Member, Handle: s.decideLogin},
	}
}

// settings returns what the file says now.
func (s *Service) settings() *settings {
	if s.opts.File == nil {
		return new(settings)
	}
	return s.opts.File.current(s.opts.Log)
}
