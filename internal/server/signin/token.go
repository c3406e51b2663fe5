package signin

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/record"
)

// holderOf returns who has a token. One that only records has no role, since agents can read it.
func holderOf(token record.TokenInfo) page.Viewer {
	viewer := page.Viewer{Name: token.Owner, Tenant: token.Tenant, Token: token.ID}
	switch {
	case token.Scope == record.ScopeAdmin:
		viewer.Role = page.Admin
	case token.Role != "":
		viewer.Role = page.RoleNamed(token.Role)
	case token.Scope == record.ScopeRead:
		viewer.Role = page.Reviewer
		viewer.ReadOnly = true
	}
	return viewer
}

func (s *Service) signInWithToken(v *page.Visit) error {
	// Only from the body, since an address is kept in logs and histories.
	token, err := s.ledger.Authenticate(v.Context(), strings.TrimSpace(v.PostForm.Get("token")))
	if errors.Is(err, record.ErrBadToken) {
		return s.signInPage(v, http.StatusUnauthorized, err)
	}
	if err != nil {
		return err
	}
	viewer := holderOf(token)
	if viewer.Role == page.Nobody {
		const text = "that token has the scope %s, so it only records and has no role here; ask whoever runs deedlog for one with a role"
		return s.signInPage(v, http.StatusForbidden, fmt.Errorf(text, token.Scope))
	}
	if err := s.begin(v, viewer, session{Token: token.ID}, "token"); err != nil {
		return err
	}
	return v.Redirect(page.LocalLink(v.Value("next")))
}

func (s *Service) showSignIn(v *page.Visit) error { return s.signInPage(v, http.StatusOK, nil) }

// signInPage shows the ways to sign in, and why the last attempt has failed, if one has.
func (s *Service) signInPage(v *page.Visit, status int, failure error) error {
	var data struct {
		Next, Failure          string
		Provider, ProviderLink string
		TriedToken, IsForLogin bool
	}
	data.Next = page.LocalLink(v.Value("next"))
	data.TriedToken = v.Method == http.MethodPost
	data.IsForLogin = strings.HasPrefix(data.Next, "login?")
	if p := s.settings().Provider; p != nil {
		data.Provider = p.Title
		data.ProviderLink = s.providerLink("next", v.Value("next"), "tenant", v.Value("tenant"))
	}
	if failure != nil {
		data.Failure = page.Sentence(failure.Error())
	}
	return v.Render(s.templates, page.Page{Template: "sign-in", Title: "Sign in", Status: status, Data: data})
}
