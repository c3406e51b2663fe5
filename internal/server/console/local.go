package console

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/deedlog/deedlog/internal/server/console/page"
)

// A Local serves a console to one person, below a secret path. It sets no cookie, since a browser
// would send that to every port of the host, and so to any server that an agent starts there.
type Local struct {
	secret, ticket string
	ticketIsUsed   atomic.Bool
	pages          http.Handler
}

// NewLocal serves routes to a viewer. It fills in how the site knows its viewer and its host.
func NewLocal(routes []page.Route, site *page.Site, viewer page.Viewer) *Local {
	site.CheckHost = checkIsLoopback
	l := &Local{secret: rand.Text(), ticket: rand.Text()}
	l.pages = http.StripPrefix("/"+l.secret, site.ForOne(viewer, routes))
	return l
}

// Path is that of the overview.
func (l *Local) Path() string { return "/" + l.secret + "/" }

// TicketPath leads to the overview once. It is for the command line of a browser, which other accounts can read.
func (l *Local) TicketPath() string { return "/" + l.ticket }

func (l *Local) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	first, _, hasMore := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	is := func(secret string) bool { return subtle.ConstantTimeCompare([]byte(first), []byte(secret)) == 1 }
	switch {
	case is(l.secret) && hasMore:
		l.pages.ServeHTTP(w, r)
	case is(l.secret), is(l.ticket) && !l.ticketIsUsed.Swap(true):
		http.Redirect(w, r, l.Path(), http.StatusSeeOther)
	default:
		http.Error(w, "Open the whole address that `deedlog ui` has printed. It is another one each time.", http.StatusForbidden)
	}
}

func checkIsLoopback(hostAndPort string) error {
	host, _, err := net.SplitHostPort(hostAndPort)
	if err != nil {
		host = strings.Trim(hostAndPort, "[]")
	}
	if !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback() {
		return fmt.Errorf("it answers only as localhost, and not as %.80q", host)
	}
	return nil
}
