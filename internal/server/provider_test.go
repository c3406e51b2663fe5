package server

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/server/signin"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
)

// A firm is a site with a provider, which also stands in for GitHub's issuer.
type firm struct {
	*site
	provider *services.MockProvider
	file     string
}

const publicURL = "http://deedlog.example.com"

const firmRoles = `
[[role]]
role = "member"
tenant = "acme"
groups = ["devs"]

[[role]]
role = "admin"
tenant = "acme"
people = ["Kim@example.com"]

[[role]]
role = "reviewer"
tenant = "beta"
groups = ["devs", "auditors"]
`

// newFirm writes more after the first lines of [provider].
func newFirm(t *testing.T, more string) *firm {
	m := &firm{provider: services.StartMockProvider(t), file: filepath.Join(t.TempDir(), "sign-in.toml")}
	OK(t, os.WriteFile(filepath.Join(filepath.Dir(m.file), "secret"), []byte(m.provider.ClientSecret+"\n"), 0o600))
	m.configure(more)
	m.site = newSite(t, m.tune)
	return m
}

func (m *firm) tune(c *Config) {
	c.SignIn = Must(signin.Open(m.file))
	c.URL = Must(signin.ParseURL(publicURL))
}

func (m *firm) configure(more string) {
	const text = "[github]\nissuer = %[1]q\n[provider]\nissuer = %[1]q\nclient_id = %q\nclient_secret_file = 'secret'\n%s"
	if err := os.WriteFile(m.file, fmt.Appendf(nil, text, m.provider.Issuer(), m.provider.ClientID, more), 0o600); err != nil {
		panic(err)
	}
}

func verified(email string, groups ...string) *services.MockUser {
	return &services.MockUser{Subject: email, InToken: map[string]any{"email": email, "email_verified": true, "groups": groups}}
}

// callback takes a visitor to the provider, and returns the request with which that sends them back.
func (m *firm) callback(v visitor, user *services.MockUser, query string) string {
	m.t.Helper()
	m.provider.QueueUser(user)
	there := v.ask("GET /sign-in-provider?"+query, nil)
	Equal(m.t, there.status, http.StatusSeeOther, "the status of the start, which says "+there.body)
	back := v.ask("GET "+there.header.Get("Location"), nil)
	Has(m.t, back.header.Get("Location")+back.body, publicURL+"/sign-in-callback?")
	return "GET " + strings.TrimPrefix(back.header.Get("Location"), publicURL)
}

func (m *firm) signIn(user *services.MockUser, query string) (visitor, answer) {
	m.t.Helper()
	v := m.stranger()
	return v, v.ask(m.callback(v, user, query), nil)
}

func isDown(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.WriteHeader(http.StatusBadGateway)
}

func TestTheProviderSaysWhoSignsIn(t *testing.T) {
	type claims = map[string]any
	const kim, trusting = "kim@example.com", "name_claim = 'email'\n"
	m := newFirm(t, firmRoles)
	for _, c := range []struct {
		setting             string
		inToken, inUserInfo claims
		want, says          string
	}{
		{inToken: verified("Ana@example.com", "devs").InToken, want: "ana@example.com member"},
		{inToken: verified(kim, "devs").InToken, want: kim + " admin"},
		{inToken: claims{"email": kim, "email_verified": "true"}, want: kim + " admin"},
		{inToken: claims{"email": kim, "xms_edov": true}, want: kim + " admin"},
		{inUserInfo: claims{"email": "ana@example.com", "email_verified": true, "groups": "devs"}, want: "ana@example.com member"},
		{inToken: claims{"email": "ana@example.com", "email_verified": true}, inUserInfo: claims{"groups": []string{"devs"}}, want: "ana@example.com member"},
		{setting: trusting, inToken: claims{"email": kim}, want: kim + " admin"},
		{setting: "name_claim = 'upn'\ngroups_claim = 'roles'\n", inToken: claims{"upn": "bo", "roles": []string{"devs"}}, want: "bo member"},

		{inToken: verified("eve@example.com", "Devs").InToken, says: "have no role here"},
		{inToken: verified("\u212aim@example.com").InToken, says: "have no role here"},
		{inToken: claims{"email": kim, "groups": []string{"devs"}}, says: "no verified email"},
		{inToken: claims{"email": kim, "email_verified": false, "xms_edov": true}, says: "no verified email"},
		{inToken: claims{"email": kim}, inUserInfo: claims{"email": "eve@example.com", "email_verified": true}, says: "eve@example.com, in no group"},
		{setting: trusting, inToken: claims{"email": kim, "email_verified": false}, says: "no email for you that can be trusted"},
		{inUserInfo: claims{"sub": "other", "email": kim, "email_verified": true}, says: "does not work now"},
		{inToken: claims{"email": kim, "email_verified": true, "nonce": "other"}, says: "does not work now"},
		{inToken: claims{"email": kim, "email_verified": true, "aud": "other"}, says: "does not work now"},
		{inToken: claims{"email": kim, "email_verified": true, "exp": 1}, says: "does not work now"},
	} {
		m.configure(c.setting + firmRoles)
		v, a := m.signIn(&services.MockUser{Subject: fmt.Sprint(c), InToken: c.inToken, InUserInfo: c.inUserInfo}, "")
		if c.want == "" {
			c.want = "nobody"
			Has(t, a.body, c.says)
		}
		Equal(t, v.who(), c.want, fmt.Sprint("the viewer for ", c))
	}
	Has(t, m.metaOf(format.ActionAccess), `{"kind":"sign-in","of":{"role":"member","with":"`+m.provider.Issuer()+`"},"owner":"ana@example.com"}`)
	Equal(t, m.log.has(m.provider.ClientSecret), false, "the log has the client's secret")
}

func TestAFlowIsBoundToItsBrowser(t *testing.T) {
	m := newFirm(t, firmRoles)
	own, other := m.stranger(), m.stranger()
	asked := Must(url.Parse(other.ask("GET /sign-in-provider", nil).header.Get("Location"))).Query()
	Equal(t, asked.Get("code_challenge_method")+" "+asked.Get("scope"), "S256 openid email profile groups", "what is asked of the provider")
	callback := m.callback(own, verified("ana@example.com", "devs"), "tenant=beta&next=search%3Fprogram%3Drm")
	for _, v := range []visitor{other, m.stranger()} {
		Equal(t, v.ask(callback, nil).status, http.StatusBadRequest, "the status in another browser")
	}
	Equal(t, own.ask(callback, nil).header.Get("Location"), "search?program=rm", "the next page")
	Equal(t, own.who(), "ana@example.com reviewer", "the viewer in the tenant that she has chosen")
	Equal(t, own.ask(callback, nil).status, http.StatusBadRequest, "the status of a repeat")
	_, a := m.signIn(verified("kim@example.com"), "tenant=beta")
	Equal(t, a.status, http.StatusForbidden, "the status for another tenant's admin")
}

func TestARoleEndsWithItsLineInTheFile(t *testing.T) {
	m := newFirm(t, firmRoles)
	v, _ := m.signIn(verified("kim@example.com", "devs"), "")
	m.configure(strings.Replace(firmRoles, "Kim@", "bo@", 1))
	Equal(t, v.who(), "kim@example.com member", "the viewer who is no admin any more")
	m.configure("rolle = 1")
	Equal(t, v.who(), "kim@example.com member", "the viewer while the file is broken")
	Equal(t, m.log.has("so its last settings hold"), true, "the log tells of the broken file")
	m.configure("")
	Has(t, v.ask("GET /login", nil).body, "has no role here")
}

func TestAProviderThatIsDownHarmsOnlyItsSignIns(t *testing.T) {
	m := newFirm(t, firmRoles)
	m.provider.Intercept(isDown)
	m.site = m.another(m.tune)
	m.ok("POST /v1/events", oneEvent)
	m.ok("GET /healthz", "")
	Equal(t, m.stranger().ask("GET /sign-in-provider", nil).status, http.StatusBadGateway, "the status of a sign-in")
	Equal(t, m.signedIn(m.tokenOf("boss", admin)).who(), "boss admin", "the holder of a token")
	m.provider.Intercept(nil)
	v, _ := m.signIn(verified("kim@example.com"), "")
	Equal(t, v.who(), "kim@example.com admin", "the viewer once it is up")
}
