package manage

import (
	"encoding/json"
	"html"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/server/console/page"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/scratch"
	"github.com/deedlog/deedlog/record"
)

func TestMain(m *testing.M) { os.Exit(RunTests(m)) }

func TestTheSameTestsOnPostgreSQL(t *testing.T) {
	t.Parallel()
	RerunOnPostgres(t)
}

const (
	always  = "2020-01-01..2999-01-01"
	hostile = `<img src=x onerror="alert(1)">&amp;`
)

// A fixture is a server's console, on a ledger whose tenant acme is empty.
type fixture struct {
	t        *testing.T
	ledger   *ledger.Ledger
	host     *ledger.Tenant
	database string // as ExecIn takes it
	screens  *Screens
	// asHost makes it the console of `deedlog ui`.
	asHost bool
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, database: t.TempDir()}
	dir, url := f.database, ""
	if OnPostgres() {
		url = SharedPostgres(t).Empty()
		f.database = url
		OK(t, ledger.InitPostgres(t.Context(), dir, "example", url))
	} else {
		OK(t, ledger.Init(t.Context(), dir, "example"))
	}
	f.ledger = scratch.Engine(t, dir, url)
	f.host = f.tenant("acme")
	f.screens = New(t.Context(), func(v page.Viewer) (*ledger.Tenant, error) {
		if f.asHost {
			return f.ledger.Tenant(v.Tenant, ledger.Host())
		}
		return f.ledger.Tenant(v.Tenant, ledger.Person(v.Tenant, v.Name, v.Token))
	}, slog.New(slog.DiscardHandler))
	t.Cleanup(f.screens.Close)
	return f
}

func (f *fixture) tenant(name string) *ledger.Tenant {
	return Must(f.ledger.Tenant(name, ledger.Host()))
}

// work records calls of a person in a session of its own, and returns the seq of the first.
func (f *fixture) work(in *ledger.Tenant, person, session string, calls int) uint64 {
	steps := make([]record.Step, calls)
	for i := range steps {
		steps[i] = record.Step{Kind: record.ToolCall, Name: "Bash", User: person}
	}
	_, receipts, err := in.Record(f.t.Context(), record.RunOptions{Session: session}, steps...)
	OK(f.t, err)
	return receipts[0].Seq
}

func (f *fixture) size() uint64 { return Must(f.host.Size(f.t.Context())) }

func (f *fixture) event(seq uint64) *format.Event {
	return &Must(f.host.Log().Event(f.t.Context(), seq)).Event
}

// A user sends requests as one viewer.
type user struct {
	*fixture
	viewer page.Viewer
	header http.Header
}

func (f *fixture) as(name string, role page.Role) user {
	return user{fixture: f, viewer: page.Viewer{Name: name, Tenant: "acme", Role: role}, header: http.Header{}}
}

func (f *fixture) admin() user { return f.as("root@example.com", page.Admin) }

// stranger is an admin of another tenant, which has events.
func (f *fixture) stranger() user {
	f.work(f.tenant("rival"), "eve", "rivals-session", 1)
	u := f.as("eve@example.org", page.Admin)
	u.viewer.Tenant = "rival"
	return u
}

type reply struct {
	t *testing.T
	*httptest.ResponseRecorder
}

func (u user) serve(routes []page.Route, r *http.Request) reply {
	site := &page.Site{
		Ledger:    "example",
		Viewer:    func(*http.Request) (page.Viewer, error) { return u.viewer, nil },
		CheckHost: func(string) error { return nil },
		IsLocal:   u.asHost,
	}
	mux := http.NewServeMux()
	for _, route := range routes {
		mux.Handle(route.Pattern, site.Handler(route))
	}
	r.Header = u.header.Clone()
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	w := httptest.NewRecorder()
	mux.ServeHTTP(w, r)
	return reply{u.t, w}
}

func (u user) get(link string) reply {
	return u.serve(u.screens.Routes(), httptest.NewRequestWithContext(u.t.Context(), http.MethodGet, "/"+link, nil))
}

// post sends a form of names and values, and follows a redirect until the page asks no more.
func (u user) post(link string, pairs ...string) reply {
	form := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	r := u.serve(u.screens.Routes(), httptest.NewRequestWithContext(u.t.Context(), http.MethodPost, "/"+link, strings.NewReader(form.Encode())))
	if r.Code != http.StatusSeeOther {
		return r
	}
	return u.settled(r.Header().Get("Location"))
}

func (u user) settled(link string) (r reply) {
	Eventually(u.t, "the end of the work on "+link, func() bool {
		r = u.get(link)
		return !strings.Contains(r.Body.String(), "data-refresh")
	})
	return r
}

// standingOf returns what the overview gets from a Standing method.
func (u user) standingOf(standing func(*page.Visit) ([]page.Status, error)) (statuses []page.Status) {
	route := page.Route{Pattern: "/", Role: page.Member, Handle: func(v *page.Visit) error {
		return json.NewEncoder(v).Encode(Must(standing(v)))
	}}
	r := u.serve([]page.Route{route}, httptest.NewRequestWithContext(u.t.Context(), http.MethodGet, "/", nil))
	OK(u.t, json.Unmarshal(r.Body.Bytes(), &statuses))
	return statuses
}

func (u user) standing() (statuses []page.Status) {
	Eventually(u.t, "the end of the check", func() bool {
		statuses = u.standingOf(u.screens.Standing)
		return !statuses[0].Busy
	})
	return statuses
}

// text is what a browser would show.
func (r reply) text() string {
	bare := regexp.MustCompile(`</?(bdi|strong|code|a)\b[^>]*>`).ReplaceAllString(r.Body.String(), "")
	bare = regexp.MustCompile(`<[^>]*>`).ReplaceAllString(bare, " ")
	return html.UnescapeString(strings.Join(strings.Fields(bare), " "))
}

// shows also makes sure that no hostile text has become markup.
func (r reply) shows(status int, texts ...string) reply {
	r.t.Helper()
	if r.Code != status || strings.Contains(r.Body.String(), "<img src=x") {
		r.t.Fatalf("got the status %d, want %d and no user's markup:\n%s", r.Code, status, r.Body)
	}
	for _, text := range texts {
		Has(r.t, r.text(), text)
	}
	return r
}

func (r reply) lacks(texts ...string) reply {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.text(), text) {
			r.t.Fatalf("the page should not show %q: %s", text, r.text())
		}
	}
	return r
}

// find returns the first group of a pattern in the page's HTML.
func (r reply) find(pattern string) string {
	r.t.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(r.Body.String())
	if found == nil {
		r.t.Fatalf("the page has no %s: %s", pattern, r.text())
	}
	return html.UnescapeString(found[1])
}

func (r reply) job() string { return r.find(`name="job" value="(\w+)"`) }
