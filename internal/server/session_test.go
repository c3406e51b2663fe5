package server

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/server/signin"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

const day = 24 * time.Hour

// who returns the name and the role that the top of a page shows, or "nobody".
func (v visitor) who(headers ...string) string {
	shown := regexp.MustCompile(`<bdi>(.*?)</bdi>(?: <span class="soft">(\w+))?`).FindStringSubmatch(v.ask("GET /sign-in", nil, headers...).body)
	if shown == nil {
		return "nobody"
	}
	return strings.TrimSpace(shown[1] + " " + shown[2])
}

// metaOf returns the meta of acme's events with an action, one a line.
func (s *site) metaOf(action string) (all string) {
	for e, err := range s.Events(ctx, "acme", record.EventFilter{Action: action}) {
		OK(s.t, err)
		all += string(e.Meta) + "\n"
	}
	return all
}

func TestATokenSignsInWithItsRole(t *testing.T) {
	s := newSite(t, nil)
	for _, role := range []string{"member", "reviewer", "investigator", "admin"} {
		Equal(t, s.signedIn(" "+s.roleToken("acme", "ana", role)+"\r\n").who(), "ana "+role, "the viewer")
		Has(t, s.metaOf(format.ActionAccess), `{"kind":"sign-in","of":{"role":"`+role+`","with":"token"},"owner":"ana"}`)
	}
	Equal(t, s.signedIn(s.tokenOf("bo", read)).who(), "bo reviewer", "the holder of a read token")
	for token, want := range map[string]int{s.token: 403, s.tokenOf("bo", record.ScopeRelay): 403, "": 401, s.token + "A": 401} {
		a := s.stranger().ask("POST /sign-in", url.Values{"token": {token}})
		Equal(t, fmt.Sprint(a.status, a.header["Set-Cookie"]), fmt.Sprint(want, " []"), "the answer to "+token)
	}
	token := s.roleToken("acme", "ana", admin)
	Equal(t, s.stranger().ask("POST /sign-in?token="+token, url.Values{}).status, 401, "the status for a token in the address")
	Equal(t, s.stranger().ask("POST /sign-in", url.Values{"token": {token}}, "Sec-Fetch-Site", "cross-site").status, 403, "the status from another site")
	for next, want := range map[string]string{"sessions?person=ana": "sessions?person=ana", "//example.com": "./", "https://example.com": "./"} {
		Equal(t, s.stranger().ask("POST /sign-in", url.Values{"token": {token}, "next": {next}}).header.Get("Location"), want, "the next page")
	}
	Equal(t, s.log.has(token), false, "the log has the token")
	Has(t, s.call("", "GET /metrics", "").body, `deedlog_requests_total{route="POST /sign-in",status="303"}`)
	Equal(t, slices.ContainsFunc(s.consoleRoutes(), func(r page.Route) bool { return r.Pattern == "POST /sign-out" }), true, "sign-out is listed")
	s.verifies()
}

func TestARoleGetsNoMoreThroughTheAPI(t *testing.T) {
	s := newSite(t, nil)
	example := s.furnish(s.newToken("acme", admin), "acme", "x")
	for _, role := range []string{"member", "reviewer", "investigator"} {
		token := s.roleToken("acme", "ana", role)
		for _, r := range routes {
			line, body := example(r)
			want := http.StatusForbidden
			if r.scope == "" || r.scope == read && role != "member" {
				want = http.StatusOK
			}
			Equal(t, s.call(token, line, body).status, want, "the status of "+line+" for the role "+role)
		}
	}
}

func TestASessionIsSharedAndEnds(t *testing.T) {
	s := newSite(t, nil)
	token := s.roleToken("acme", "ana", "member")
	v := s.signedIn(token)
	other := visitor{v.Client, s.another(nil).url}
	Equal(t, other.who(), "ana member", "the viewer at another server")
	cookie := v.Jar.Cookies(Must(url.Parse(s.url)))[0].String()
	other.ask("POST /sign-out", nil)
	Equal(t, s.stranger().who("Cookie", cookie), "nobody", "the old cookie's viewer after signing out")

	v = s.signedIn(token)
	s.wait(59 * time.Minute)
	Equal(t, v.who("Deedlog-Refresh", "1"), "ana member", "the viewer within the hour")
	s.wait(2 * time.Minute)
	Equal(t, v.who(), "nobody", "the viewer after an hour of polling")

	v = s.signedIn(token)
	for range 14 {
		s.wait(50 * time.Minute)
		Equal(t, v.who(), "ana member", "the viewer who stays active")
	}
	s.wait(21 * time.Minute)
	Equal(t, v.who(), "nobody", "the viewer after 12 hours")

	v = s.signedIn(token)
	Must(s.RevokeToken(ctx, "acme", token))
	Equal(t, v.who(), "nobody", "the viewer whose token is revoked")

	v = s.signedIn(s.issue("acme", record.TokenOptions{Owner: "bo", Role: "member", ExpiresAt: s.engine.Now().Add(10 * time.Minute)}))
	s.wait(10 * time.Minute)
	Equal(t, v.who(), "nobody", "the viewer whose token has lapsed")
}

func TestTheConsoleChecksItsHostAndTheAPIDoesNot(t *testing.T) {
	s := newSite(t, func(c *Config) { c.URL = Must(signin.ParseURL("https://deedlog.example.com/")) })
	for host, want := range map[string]int{"Deedlog.example.com": 200, "localhost:1": 200, "[::1]": 200, "other.example.com": 421} {
		Equal(t, s.stranger().ask("GET /sign-in", nil, "Host", host).status, want, "the status for "+host)
		Equal(t, s.stranger().ask("GET /v1/self", nil, "Host", host, "Deedlog-Token", s.token).status, 200, "the API's status for "+host)
	}
	cookie := s.stranger().ask("POST /sign-in", url.Values{"token": {s.tokenOf("ana", admin)}}).header.Get("Set-Cookie")
	Equal(t, regexp.MustCompile(`=\w{26};`).ReplaceAllString(cookie, "=X;"), "__Host-deedlog-session=X; Path=/; HttpOnly; Secure; SameSite=Lax", "the cookie")

	Has(t, s.stranger().ask("GET /nothing", nil).body, "The console has no such page")
	Has(t, s.stranger().ask("GET /healthz", nil).body, `"ok"`)
	Has(t, s.stranger().ask("GET /v1/nothing", nil).body, `"code":"not-found"`)
	Has(t, s.call(s.token, "POST /", "").body, "OTLP's are /v1/traces")
}

func TestATokenLapses(t *testing.T) {
	s := newSite(t, nil)
	owner := s.tokenOf("boss", admin)
	expiring := as[struct {
		Token string `json:"token"`
	}](s.call(owner, "POST /v1/tokens",
		`{"owner":"bo","expires_at":"`+time.Now().Add(day).Format(time.RFC3339)+`"}`).body).Token
	Has(t, s.metaOf(format.ActionTokenCreate), `{"by":"boss","expires_at":"`)
	Equal(t, s.call(expiring, "POST /v1/events", oneEvent).status, 200, "the status before the expiry")
	s.wait(day)
	Has(t, s.call(expiring, "POST /v1/events", oneEvent).body, "because it has reached its expiry")
	for range 3 {
		s.wait(88 * day)
		s.ok("GET /v1/self", "")
	}
	a := s.call(owner, "GET /v1/tokens", "")
	Equal(t, a.status, 401, "the status for an unused token")
	Has(t, a.body, "because it was not used for 90 days")
	for _, wrong := range []string{`"expires_at":"2020-01-01T00:00:00Z"`, `"role":"member","scope":"read"`, `"role":"boss"`, `"scope":"console"`} {
		Equal(t, s.call(s.roleToken("acme", "boss", admin), "POST /v1/tokens", `{"owner":"bo",`+wrong+`}`).status, 400, "the status for "+wrong)
	}
}

func TestALedgerThatRefusesToWriteStillLetsPeopleIn(t *testing.T) {
	s := newSite(t, nil)
	token := s.tokenOf("boss", admin)
	OK(t, ExecIn(cmp.Or(s.database, s.dir), `UPDATE deedlog_ledger SET recovering = 1`))
	Equal(t, s.signedIn(token).who(), "boss admin", "the viewer")
	Equal(t, s.log.has("a sign-in is not recorded"), true, "the log tells of it")
	Equal(t, s.log.has("boss"), false, "the log names the person")
}

func TestATokenFromBeforeLapsesNeverDoes(t *testing.T) {
	s := newSite(t, nil)
	text := format.NewToken()
	old := store.Token{ID: format.TokenID(text), Owner: "ana", Scope: write, Hash: sha256.Sum256([]byte(text))}
	OK(t, s.engine.Store.Write(ctx, "acme", func(tx *store.Tx) error {
		tx.CreateToken(old, store.Draft{Subject: format.Upkeep(format.ActionTokenCreate), Meta: []byte("{}")})
		return nil
	}))
	s.wait(3650 * day)
	Equal(t, s.standing(text), "valid", "the token after ten years")
}

func TestFormsThatArriveSlowlyKeepNobodyOut(t *testing.T) {
	s := newSite(t, nil)
	v := s.signedIn(s.roleToken("acme", "ana", "member"))
	const head = "POST /sign-in HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n" +
		"Content-Type: application/x-www-form-urlencoded\r\nContent-Length: 9\r\n\r\n"
	for range 20 {
		slow := Must(net.Dial("tcp", strings.TrimPrefix(s.url, "http://")))
		defer slow.Close()
		Must(slow.Write([]byte(head)))
		Must(slow.Read(make([]byte, 1))) // the server now waits for the form
	}
	Equal(t, v.who(), "ana member", "the viewer")
}
