package server

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/server/signin"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
	"github.com/deedlog/deedlog/record"
)

func (s *site) beginLogin(headers ...string) api.LoginKey {
	return as[api.Login](s.call("", "POST /v1/logins", `{"account":"ana","host":"<b>laptop"}`, headers...).body).LoginKey
}

func (s *site) poll(key api.LoginKey) answer {
	return s.call("", "POST /v1/logins/token", string(format.Encode(key)))
}

func (v visitor) decide(key api.LoginKey, decision string) answer {
	return v.ask("POST /login", url.Values{"code": {key.Code}, "decision": {decision}})
}

// logIn returns the token of a login that a visitor approves.
func (s *site) logIn(v visitor) string {
	s.t.Helper()
	key := s.beginLogin()
	Has(s.t, v.decide(key, "approve").body, "The terminal is approved")
	return as[api.LoginResult](s.poll(key).body).Token.Text
}

// renew does a round of renewals, as a further server would.
func (m *firm) renew() error {
	var config Config
	m.tune(&config)
	return signin.New(m.engine, signin.Options{URL: config.URL, File: config.SignIn}).Renew(ctx)
}

// standing returns "valid", or the server's refusal of a token.
func (s *site) standing(token string) string {
	if a := s.call(token, "GET /v1/self", ""); a.status != http.StatusOK {
		return a.body
	}
	return "valid"
}

func TestALoginGivesOneWriteTokenToItsOwnTerminal(t *testing.T) {
	m := newFirm(t, firmRoles)
	v, _ := m.signIn(verified("kim@example.com"), "")
	key := m.beginLogin()
	Equal(t, m.poll(key).body, "{}\n", "the reply while it waits")
	Equal(t, m.stranger().decide(key, "approve").header.Get("Location"), "sign-in", "where a stranger is sent")
	Equal(t, m.signedIn(m.tokenOf("bo", read)).decide(key, "approve").status, http.StatusForbidden, "the status for a read token")
	Has(t, v.ask("GET /login?code="+strings.ToLower(strings.ReplaceAll(key.Code, "-", "")), nil).body, "&lt;b&gt;laptop")
	Equal(t, m.poll(key).body, "{}\n", "the reply once the page was only opened")
	v.decide(key, "approve")
	Equal(t, v.decide(key, "deny").status, http.StatusNotFound, "the status of a second decision")
	Equal(t, m.poll(api.LoginKey{Code: key.Code}).status, http.StatusNotFound, "the status without the secret")

	var polls sync.WaitGroup
	servers := []*site{m.site, m.another(m.tune)}
	for i := range 8 {
		polls.Go(func() { servers[i%2].poll(key) })
	}
	polls.Wait()
	made := `{"by":"kim@example.com","origin":"login","owner":"kim@example.com","scope":"write"}`
	Equal(t, strings.Count(m.metaOf(format.ActionTokenCreate), made), 1, "the tokens that are made")

	key = m.beginLogin()
	v.decide(key, "deny")
	Has(t, m.poll(key).body, "was denied")
	key = m.beginLogin(api.HeaderTenant, "beta")
	Has(t, v.ask("GET /login?code="+key.Code, nil).body, "Sign in to that tenant")
	Equal(t, v.decide(key, "approve").status, http.StatusForbidden, "the status for another tenant")
	m.wait(10 * time.Minute)
	Equal(t, m.poll(key).status, http.StatusNotFound, "the status after ten minutes")
	m.verifies()
}

func TestStrangersBeginOnlySoManyLogins(t *testing.T) {
	s := newSite(t, nil)
	for range 200 {
		Equal(t, s.call("", "POST /v1/logins", "").status, http.StatusOK, "the status within the limit")
	}
	Equal(t, s.call("", "POST /v1/logins", "").status, http.StatusTooManyRequests, "the status past the limit")
	Equal(t, s.call("", "POST /v1/logins", strings.Repeat(" ", 17<<10)).status, http.StatusRequestEntityTooLarge, "the status of a large body")
	s.wait(10 * time.Minute)
	OK(t, s.engine.Store.DeleteEndedSignIns(ctx))
	s.beginLogin()
	Equal(t, len(s.signInRows()), 1, "the rows that are left")
}

// signInRows returns what someone who reads the database gets of sign-ins.
func (s *site) signInRows() (all []string) {
	rows := Must(s.engine.Store.GuestReader().QueryContext(ctx, `SELECT id, body FROM deedlog_sign_ins`))
	defer rows.Close()
	for rows.Next() {
		var id, body []byte
		OK(s.t, rows.Scan(&id, &body))
		all = append(all, string(id)+string(body))
	}
	OK(s.t, rows.Err())
	return all
}

func TestTheDatabaseHasNoSecretOfASignIn(t *testing.T) {
	m := newFirm(t, firmRoles)
	v, _ := m.signIn(verified("kim@example.com"), "")
	key := m.beginLogin()
	rows := m.signInRows()
	Equal(t, len(rows), 3, "the rows of a person, a session and a login")
	const startOfJWT = "eyJhbGci"
	for _, secret := range []string{v.Jar.Cookies(Must(url.Parse(m.url)))[0].Value, key.Secret, key.Code, startOfJWT, "kim@"} {
		Equal(t, strings.Contains(strings.Join(rows, ""), secret), false, "the database has "+secret)
	}
	OK(t, ExecIn(cmp.Or(m.database, m.dir), `UPDATE deedlog_sign_ins SET ends_at = '9999' WHERE kind = 'session'`))
	Equal(t, v.who(), "nobody", "the viewer whose session was prolonged in the database")
}

func TestALoginRenewsItselfWhileItsOwnerHasAccess(t *testing.T) {
	m := newFirm(t, firmRoles)
	ana := verified("ana@example.com", "devs")
	v, _ := m.signIn(ana, "")
	token := m.logIn(v)
	after := func(d time.Duration) string {
		m.wait(d)
		_ = m.renew() // it fails while the provider is down
		return m.standing(token)
	}
	for range 20 {
		Equal(t, after(6*day), "valid", "the token that is renewed")
	}

	m.provider.Intercept(isDown)
	Equal(t, after(6*day), "valid", "the token while the provider is down")
	Has(t, after(day), "could not confirm in time")
	m.provider.Intercept(nil)
	Equal(t, after(time.Hour), "valid", "the token once the provider is back")

	m.provider.Intercept(refusing("invalid_client"))
	m.wait(time.Hour)
	Refused(t, m.renew(), `400 "invalid_client"`)
	Equal(t, m.standing(token), "valid", "the token while the server's secret is wrong")
	m.provider.Intercept(nil)

	m.provider.Change(func() { ana.InToken["groups"] = []string{"auditors"} })
	Has(t, after(time.Hour), "its owner no longer has a role")
	m.provider.Change(func() { ana.InToken["groups"] = []string{"devs"} })
	Equal(t, after(time.Hour), "valid", "the token once she is in the group again")

	v, _ = m.signIn(ana, "")
	m.provider.Intercept(refusing("invalid_grant"))
	Has(t, after(16*time.Minute), "the provider has ended its owner's sign-in")
	Equal(t, v.who(), "nobody", "the viewer whom the provider has refused")
	m.provider.Intercept(nil)
	v, _ = m.signIn(ana, "")
	next := m.logIn(v)
	Has(t, after(time.Hour), "the provider has ended its owner's sign-in")
	Equal(t, m.standing(next), "valid", "her next token")

	m.configure("")
	Eventually(t, "the server follows the file", func() bool { return strings.Contains(m.standing(next), "no longer has a role") })
	m.configure(firmRoles)
	Eventually(t, "the role is back", func() bool { return m.standing(next) == "valid" })

	token = next
	Has(t, after(91*day), "lapsed")
	after(121 * day)
	Equal(t, len(m.signInRows()), 0, "the rows once nothing rests on them")
}

func refusing(code string) func(http.ResponseWriter, *http.Request, http.Handler) {
	return failing(http.StatusBadRequest, code)
}

// failing has the provider's token endpoint answer with an error.
func failing(status int, code string) func(http.ResponseWriter, *http.Request, http.Handler) {
	return func(w http.ResponseWriter, r *http.Request, provider http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/token") {
			provider.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", jsonType)
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"error":%q}`, code)
	}
}

func TestOneServerAsksTheProviderAndNoHookWaits(t *testing.T) {
	m := newFirm(t, firmRoles)
	v, _ := m.signIn(verified("ana@example.com", "devs"), "")
	token := m.logIn(v)
	refreshes := 0
	m.provider.Intercept(func(w http.ResponseWriter, r *http.Request, provider http.Handler) {
		if r.FormValue("client_id") != "" && r.FormValue("grant_type") == "refresh_token" {
			refreshes++
			if a := m.call(token, "POST /v1/events", oneEvent); a.status != http.StatusOK {
				t.Errorf("a write while the provider is being asked gets %s", a.body)
			}
		}
		provider.ServeHTTP(w, r)
	})
	m.wait(time.Hour)
	var servers sync.WaitGroup
	for range 6 {
		servers.Go(func() { _ = m.renew() })
	}
	servers.Wait()
	m.provider.Intercept(nil)
	Equal(t, refreshes, 1, "the uses of the refresh token")
}

func TestALoginByTokenEndsWithThatToken(t *testing.T) {
	s := newSite(t, nil)
	lasting := s.roleToken("acme", "ana", "member")
	expiring := s.issue("acme", record.TokenOptions{Owner: "bo", Role: "member", ExpiresAt: time.Now().Add(10 * day)})
	ana, bo := s.logIn(s.signedIn(lasting)), s.logIn(s.signedIn(expiring))
	renewals := signin.New(s.engine, signin.Options{})
	for range 20 {
		s.wait(6 * day)
		OK(t, renewals.Renew(ctx))
		Equal(t, s.standing(ana), "valid", "her token, though she never opens the console")
	}
	Has(t, s.standing(bo), "has reached its expiry")
	Equal(t, s.call(s.roleToken("acme", "boss", admin), "POST /v1/tokens/"+format.TokenID(lasting)+"/revoke", "").status, 200, "the status of the revocation")
	Has(t, s.metaOf("deedlog.token_revoke"), `{"by":"boss"}`)
	OK(t, renewals.Renew(ctx))
	Has(t, s.standing(ana), "has been revoked")
}

const firmRepositories = `
[[repository]]
id = 42
owner_id = "7"
name = "shop's CI"
tenant = "acme"
`

func (m *firm) loginJob(idToken string) answer {
	return m.call("", "POST /v1/logins/github", `{"id_token":"`+idToken+`"}`)
}

func TestJobsShareOneTokenAndEachExpires(t *testing.T) {
	m := newFirm(t, firmRepositories)
	job := func() string {
		renamed := map[string]any{"repository": "acme/renamed", "sub": "repo:acme@7/renamed@42:pull_request"}
		a := m.loginJob(m.provider.JobToken(publicURL, renamed))
		Equal(t, a.status, http.StatusOK, a.body)
		return as[api.LoginResult](a.body).Token.Text
	}
	first := job()
	Equal(t, m.call(first, "POST /v1/events", oneEvent).status, http.StatusOK, "the status of a write")
	Equal(t, m.call(first, "GET /v1/events", "").status, http.StatusForbidden, "the status of a listing")
	for i := len(first) - 56; i < len(first); i++ {
		other := map[bool]string{true: "B", false: "A"}[first[i] == 'A']
		Has(t, m.standing(first[:i]+other+first[i+1:]), "does not know it")
	}
	Equal(t, format.HideTokens(first), "<"+format.TokenID(first)+">", "the token when it is hidden")
	m.wait(5 * time.Hour)
	var last string
	for range 100 {
		last = job()
	}
	Equal(t, fmt.Sprint(len(Must(m.Tokens(ctx, "acme"))), len(m.signInRows())), "2 0", "the tokens, with the site's own, and other rows")
	Has(t, m.metaOf(format.ActionAccess), `"repository":"acme/renamed","repository_id":"42","run_id":"1001"`)
	m.wait(time.Hour)
	Has(t, m.standing(first), "has reached its expiry")
	Equal(t, m.standing(last), "valid", "a later job's token")

	Must(m.RevokeToken(ctx, "acme", last))
	Has(t, m.standing(last), "has been revoked")
	Equal(t, m.standing(job()), "valid", "the token of a job after the revocation")
	m.verifies()
}

func TestOnlyAListedRepositorysJobGetsAToken(t *testing.T) {
	m := newFirm(t, firmRepositories)
	good := m.provider.JobToken(publicURL, nil)
	for _, isKeysOnly := range []bool{false, true} {
		m.provider.Intercept(func(w http.ResponseWriter, r *http.Request, provider http.Handler) {
			if isKeysOnly && !strings.Contains(r.URL.Path, "jwks") {
				provider.ServeHTTP(w, r)
			} else {
				isDown(w, r, provider)
			}
		})
		Has(t, m.loginJob(good).body, `"unavailable","message":"the server cannot get the keys`)
	}
	m.provider.Intercept(nil)
	for _, c := range []struct {
		claim  string
		value  any
		status int
	}{
		{"repository_id", "43", 403}, {"repository_id", nil, 403}, {"repository_owner_id", "8", 403},
		{"aud", "https://github.com/acme", 401}, {"exp", 1, 401}, {"iss", services.Down(t), 401},
	} {
		a := m.loginJob(m.provider.JobToken(publicURL, map[string]any{c.claim: c.value}))
		Equal(t, a.status, c.status, fmt.Sprint("the status for ", c, ", which says ", a.body))
	}
	unlisted := m.provider.JobToken(publicURL, map[string]any{"repository_id": "43"})
	spliced := good[:strings.LastIndex(good, ".")] + unlisted[strings.LastIndex(unlisted, "."):]
	Equal(t, m.loginJob(spliced).status, http.StatusUnauthorized, "the status with another token's signature")
	Equal(t, len(Must(m.Tokens(ctx, "acme"))), 1, "the tokens, with the site's own")
	Equal(t, m.loginJob(good).status, http.StatusOK, "the status for the listed one")
}

func TestAServerWithNoSignInFileLeavesTheProvidersLoginsAlone(t *testing.T) {
	m := newFirm(t, firmRoles)
	v, _ := m.signIn(verified("ana@example.com", "devs"), "")
	token := m.logIn(v)
	m.stop()
	m.site = m.another(nil)
	OK(t, signin.New(m.engine, signin.Options{}).Renew(ctx))
	Equal(t, m.standing(token), "valid", "the token")
	m.wait(7 * day)
	Has(t, m.standing(token), "could not confirm in time")
}

func TestAChangeFromPeopleToGroupsBlocksNobody(t *testing.T) {
	m := newFirm(t, "[[role]]\nrole = 'member'\ntenant = 'acme'\npeople = ['ana@example.com']")
	ana := verified("ana@example.com")
	delete(ana.InToken, "groups")
	ana.InUserInfo = map[string]any{"groups": []string{"devs"}}
	v, _ := m.signIn(ana, "")
	token := m.logIn(v)

	m.provider.Intercept(func(w http.ResponseWriter, r *http.Request, provider http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/userinfo") {
			isDown(w, r, provider)
		} else {
			provider.ServeHTTP(w, r)
		}
	})
	m.wait(20 * time.Minute)
	OK(t, m.renew())
	m.provider.Intercept(nil)

	m.configure(firmRoles)
	OK(t, m.renew())
	Equal(t, m.standing(token), "valid", "her token")
	Equal(t, v.who(), "ana@example.com member", "the viewer")
}

func TestAProviderThatThrottlesEndsNoLogin(t *testing.T) {
	m := newFirm(t, firmRoles)
	v, _ := m.signIn(verified("ana@example.com", "devs"), "")
	token := m.logIn(v)
	m.stop()
	m.provider.Intercept(failing(http.StatusTooManyRequests, "access_denied"))
	m.wait(time.Hour)
	Refused(t, m.renew(), "429")
	m.site = m.another(m.tune)
	Equal(t, m.standing(token), "valid", "the token")
}

func TestARefusalHoldsWhateverTheClockHasDone(t *testing.T) {
	m := newFirm(t, firmRoles)
	ana := verified("ana@example.com", "devs")
	m.wait(2 * day)
	v, _ := m.signIn(ana, "")
	token := m.logIn(v)
	m.provider.Intercept(refusing("invalid_grant"))
	m.wait(-day)
	Eventually(t, "her token lapses", func() bool {
		OK(t, m.renew())
		return strings.Contains(m.standing(token), "the provider has ended its owner's sign-in")
	})
	Equal(t, v.who(), "nobody", "the viewer whom the provider has refused")

	m.provider.Intercept(nil)
	m.wait(-day)
	v, _ = m.signIn(ana, "")
	Equal(t, m.standing(m.logIn(v)), "valid", "her next token")
	OK(t, m.renew())
	Has(t, m.standing(token), "the provider has ended its owner's sign-in")
}
