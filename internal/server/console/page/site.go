// Package page is the frame of the console: its layout and style, and the guards that every request passes.
// It knows nothing of ledgers.
//
// Every page is one name below the console's root, as in "sessions?person=ana", and every link is relative.
// So the console works unchanged below any prefix, such as the secret in the URL of `deedlog ui`.
package page

import (
	"fmt"
	"net/http"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/deedlog/deedlog/internal/sys/errkind"
)

// A Route is a page, or the target of a form.
type Route struct {
	// Pattern is as in [http.ServeMux].
	Pattern string
	// Role is the least that may use it. With Nobody it is open to all, signed in or not.
	Role   Role
	Handle func(*Visit) error
}

// A Site is one console.
type Site struct {
	// Ledger is its name, and Banner, if set, stands above every page.
	Ledger, Banner string
	// Install, if set, is the command that makes an agent on this host record to the ledger.
	Install string
	// Viewer says who sends a request. It returns the zero Viewer for someone who has not signed in.
	Viewer func(*http.Request) (Viewer, error)
	// CheckHost refuses a Host header that is not the console's, as a page that rebinds its own name sends.
	CheckHost func(host string) error
	// HasSignIn is set if it has the routes "GET /sign-in" and "POST /sign-out".
	HasSignIn bool
	// IsOfEvidence is set if it has the route "GET /sample".
	IsOfEvidence bool
	// IsOnHTTPS is set if browsers reach it over TLS, which a proxy may end.
	IsOnHTTPS bool
	// IsLocal is set if the viewer runs the program, and so may be told the cause of any error.
	IsLocal bool
	// Observe, if set, is told of each request once it is answered.
	Observe func(Served)

	visits atomic.Int32
}

// Served describes an answered request. It has no URL, which may hold a command or a name.
type Served struct {
	ID, Pattern, Remote string
	Viewer              Viewer
	Status              int
	Took                time.Duration
	Err                 error
}

// maxVisits bounds the requests under way, so that readers cannot take a server's memory.
const maxVisits = 16

const maxFormBytes = 64 << 10

// Handler returns a route with its guards.
func (s *Site) Handler(route Route) http.Handler {
	forAsset := isAsset(route)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		setSafetyHeaders(w.Header(), s.IsOnHTTPS)
		v := newVisit(s, w, r)
		err := v.serve(route, forAsset)
		isBroken := err != nil && v.status != 0
		if err != nil && !isBroken {
			v.refuse(err)
		}
		if s.Observe != nil {
			s.Observe(Served{v.id, route.Pattern, r.RemoteAddr, v.Viewer, v.status, time.Since(start), err})
		}
		if isBroken {
			panic(http.ErrAbortHandler) // so that half a download does not pass for a whole one
		}
	})
}

// ForOne returns the handler of all routes, for the one viewer who runs the program.
func (s *Site) ForOne(viewer Viewer, routes []Route) http.Handler {
	s.Viewer = func(*http.Request) (Viewer, error) { return viewer, nil }
	s.IsLocal = true
	mux := http.NewServeMux()
	for _, route := range routes {
		mux.Handle(route.Pattern, s.Handler(route))
	}
	mux.Handle("/{name}", s.Handler(NotFound))
	return mux
}

// policy allows the console's own script and style, and nothing inline or from elsewhere.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func setSafetyHeaders(h http.Header, isOnHTTPS bool) {
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("X-Frame-Options", "DENY")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
	if isOnHTTPS {
		h.Set("Strict-Transport-Security", "max-age=31536000")
	}
}

func (v *Visit) serve(route Route, forAsset bool) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("deedlog has a bug: %v\n%s", cause, debug.Stack())
		}
	}()
	if err := v.site.CheckHost(v.Host); err != nil {
		return refusal{http.StatusMisdirectedRequest, "This is not the console's address", err}
	}
	if err := new(http.CrossOriginProtection).Check(v.Request); err != nil {
		return errkind.Forbidden.Errorf("another site has sent this form, so nothing was changed")
	}
	// The form is read before the visit takes a place, so that a slow stranger holds none.
	v.Body = http.MaxBytesReader(v.w, v.Body, maxFormBytes)
	formErr := v.ParseForm()
	defer v.site.visits.Add(-1)
	if v.site.visits.Add(1) > maxVisits && !forAsset {
		return errBusy
	}
	if !forAsset {
		v.Viewer, err = v.site.Viewer(v.Request)
		if err != nil {
			return err
		}
	}
	if err := v.authorize(route.Role); err != nil {
		return err
	}
	if formErr != nil {
		return errkind.Invalid.Errorf("the address or the form cannot be read: %w", formErr)
	}
	for name, values := range v.Form {
		if text := strings.Join(values, " "); !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			return errkind.Invalid.Errorf("the field %.40q has bytes that are no text", name)
		}
	}
	return route.Handle(v)
}

func (v *Visit) authorize(least Role) error {
	switch {
	case least == Nobody:
		return nil
	case v.Viewer.Name == "":
		return errSignedOut
	case v.Value("tenant") != "" && v.Value("tenant") != v.Viewer.Tenant:
		return errOtherTenant
	case v.Viewer.Role == Nobody:
		return errkind.Forbidden.Errorf("you are signed in as %s, who has no role here; ask whoever runs deedlog for one", v.Viewer.Name)
	case v.Method == http.MethodPost && v.Viewer.ReadOnly:
		return errkind.Forbidden.Errorf("you may read here, and change nothing")
	case v.Viewer.Role < least:
		return errkind.Forbidden.Errorf("this needs the role %s, and you have the role %s", least, v.Viewer.Role)
	}
	return nil
}
