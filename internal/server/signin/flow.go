package signin

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

// A flow is a sign-in that is under way at the provider. Only the browser has it, in a cookie,
// so a visitor who is not known yet makes the server store nothing.
type flow struct {
	State    string `json:"state"`
	Nonce    string `json:"nonce"`
	Verifier string `json:"verifier"`
	Next     string `json:"next"`
	Tenant   string `json:"tenant,omitzero"`
	// AsksConsent is set where a login needs a refresh token, which some providers give only after they have asked.
	AsksConsent bool `json:"asks_consent,omitzero"`
}

const (
	flowCookie = "deedlog-sign-in"
	flowTime   = 15 * time.Minute
	maxNext    = 2000 // bytes, so that the cookie stays within what browsers keep
)

var errNoProvider = errkind.NotFound.Errorf("this server has no provider; sign in with a token")

func (s *Service) connect(ctx context.Context, p *provider) (*connection, error) {
	return p.connect(ctx, s.opts.URL.String()+"/sign-in-callback")
}

// providerLink starts a flow. It has the public address, since the flow's cookie must be there when the provider sends the browser back.
func (s *Service) providerLink(pairs ...any) string {
	return s.opts.URL.String() + "/" + page.Link("sign-in-provider", pairs...)
}

func (s *Service) sendToProvider(v *page.Visit) error {
	p := s.settings().Provider
	if p == nil {
		return errNoProvider
	}
	f := flow{
		State:       rand.Text(),
		Nonce:       rand.Text(),
		Verifier:    oauth2.GenerateVerifier(),
		Tenant:      v.Value("tenant"),
		AsksConsent: v.Value("consent") != "",
	}
	if next := page.LocalLink(v.Value("next")); len(next) <= maxNext {
		f.Next = next
	}
	if err := format.CheckName("tenant", cmp.Or(f.Tenant, defaultTenant)); err != nil {
		return errkind.Invalid.Mark(err)
	}
	ctx, cancel := withProviderClient(v.Context())
	defer cancel()
	c, err := s.connect(ctx, p)
	if err != nil {
		return s.providerFailed(v, p, err)
	}
	cookie := s.cookie(flowCookie, base64.RawURLEncoding.EncodeToString(format.Encode(f)))
	cookie.MaxAge = int(flowTime.Seconds())
	v.SetCookie(cookie)
	// Google gives a refresh token for the last of these, and others ignore it.
	options := []oauth2.AuthCodeOption{oidc.Nonce(f.Nonce), oauth2.S256ChallengeOption(f.Verifier), oauth2.AccessTypeOffline}
	if f.AsksConsent {
		options = append(options, oauth2.ApprovalForce)
	}
	return v.Redirect(c.oauth.AuthCodeURL(f.State, options...))
}

func (s *Service) providerFailed(v *page.Visit, p *provider, cause error) error {
	s.opts.Log.Error("a sign-in through the provider has failed", "issuer", p.Issuer, "error", cause)
	failure := fmt.Errorf("signing in through %s does not work now, so try again later. The server's log has the cause", p.Title)
	return s.signInPage(v, http.StatusBadGateway, failure)
}

// flowOf returns the flow that this browser has begun, if the provider's answer is to that one.
func (s *Service) flowOf(v *page.Visit) (f flow, isOurs bool) {
	text, err := base64.RawURLEncoding.DecodeString(s.cookieValue(v.Request, flowCookie))
	if err != nil || json.Unmarshal(text, &f) != nil {
		return flow{}, false
	}
	return f, f.State != "" && f.State == v.Value("state")
}

func (s *Service) returnFromProvider(v *page.Visit) error {
	current := s.settings()
	p := current.Provider
	if p == nil {
		return errNoProvider
	}
	f, isOurs := s.flowOf(v)
	if !isOurs {
		return s.signInPage(v, http.StatusBadRequest, errors.New("that sign-in is too old, or was begun in another window; sign in again"))
	}
	v.SetCookie(s.cookie(flowCookie, ""))
	// For the links of a page that says why it has failed.
	v.Form.Set("next", f.Next)
	v.Form.Set("tenant", f.Tenant)
	if code := v.Value("error"); code != "" {
		return s.signInPage(v, http.StatusForbidden, fmt.Errorf("%s has not signed you in: %.300s", p.Title,
			cmp.Or(v.Value("error_description"), code)))
	}
	ctx, cancel := withProviderClient(v.Context())
	defer cancel()
	c, err := s.connect(ctx, p)
	if err != nil {
		return s.providerFailed(v, p, err)
	}
	who, refreshToken, err := c.redeem(ctx, v.Value("code"), f, current.Roles.useGroups())
	if err != nil {
		return s.providerFailed(v, p, err)
	}
	viewer := page.Viewer{Name: who.Name, Tenant: cmp.Or(f.Tenant, current.Roles.firstTenant(who))}
	viewer.Role = current.roleOf(who, viewer.Tenant)
	noted, err := s.noteSignIn(v.Context(), who, refreshToken, viewer.Role != page.Nobody)
	if err != nil {
		return err
	}
	if viewer.Role == page.Nobody {
		return s.signInPage(v, http.StatusForbidden, whyNoRole(p, who))
	}
	begun := session{Person: noted.Key, Refusals: noted.Refusals, Tenant: viewer.Tenant, AskedConsent: f.AsksConsent}
	if err := s.begin(v, viewer, begun, p.Issuer); err != nil {
		return err
	}
	return v.Redirect(page.LocalLink(f.Next))
}

func whyNoRole(p *provider, who identity) error {
	switch {
	case who.Name == "" && p.NameClaim != "":
		return fmt.Errorf("%s has given no %s for you that can be trusted; ask whoever runs deedlog", p.Title, p.NameClaim)
	case who.Name == "":
		return fmt.Errorf("%s has given no verified email address for you. Verify yours there, "+
			"or ask whoever runs deedlog to set name_claim", p.Title)
	case len(who.Groups) == 0:
		return fmt.Errorf("you are %s, in no group that %s has named, and have no role here; ask whoever runs deedlog for one",
			who.Name, p.Title)
	}
	return fmt.Errorf("you are %s, and have no role here; ask whoever runs deedlog for one", who.Name)
}
