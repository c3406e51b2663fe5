package signin

import (
	"errors"
	"net/http"

	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

// A loginPage is what the templates of a login get.
type loginPage struct {
	Code    string
	Login   login
	Failure string
	// At most one of these links is set, if the viewer has to follow it before they can approve.
	SwitchTenant, Consent string
	// Provider is the title of the one through which the viewer has signed in.
	Provider string
	Renews   bool
}

func (s *Service) renderLogin(v *page.Visit, template string, status int, data loginPage) error {
	return v.Render(s.templates, page.Page{Template: template, Title: "Connect a terminal", Status: status, Data: data})
}

func (s *Service) askForCodeAgain(v *page.Visit) error {
	return s.renderLogin(v, "login-code", http.StatusNotFound, loginPage{Failure: page.Sentence(errNoLogin.Error())})
}

func (s *Service) showLogin(v *page.Visit) error {
	if v.Value("code") == "" {
		return s.renderLogin(v, "login-code", http.StatusOK, loginPage{})
	}
	code := plainCode(v.Value("code"))
	found, err := s.logins().get(v.Context(), code)
	if err != nil {
		return err
	}
	if !found.exists || found.value.isDecided() {
		return s.askForCodeAgain(v)
	}
	data := loginPage{Code: code, Login: found.value, Renews: true}
	if !found.value.suits(v.Viewer) {
		data.SwitchTenant = page.Link("sign-in", "tenant", found.value.Tenant, "next", v.Here())
	} else if p := s.settings().Provider; p != nil && v.Viewer.Token == "" {
		if err := s.describeRenewal(v, p, &data); err != nil {
			return err
		}
	}
	return s.renderLogin(v, "login", http.StatusOK, data)
}

func (l login) suits(viewer page.Viewer) bool { return l.Tenant == "" || l.Tenant == viewer.Tenant }

// describeRenewal sends a viewer who has no refresh token to the provider once more, to consent to one.
func (s *Service) describeRenewal(v *page.Visit, p *provider, data *loginPage) error {
	own, err := s.sessionOf(v.Request)
	if err != nil {
		return err
	}
	owner, err := s.people().get(v.Context(), own.value.Person)
	if err != nil {
		return err
	}
	data.Provider = p.Title
	data.Renews = owner.value.canBeRechecked()
	if !data.Renews && !own.value.AskedConsent {
		data.Consent = s.providerLink("consent", "yes", "tenant", v.Viewer.Tenant, "next", v.Here())
	}
	return nil
}

func (s *Service) decideLogin(v *page.Visit) error {
	found, err := s.logins().get(v.Context(), plainCode(v.Value("code")))
	if err != nil {
		return err
	}
	if !found.exists || found.value.isDecided() {
		return s.askForCodeAgain(v)
	}
	if !found.value.suits(v.Viewer) {
		return errkind.Forbidden.Errorf("that login is for another tenant than yours")
	}
	found.value.IsDenied = v.Value("decision") != "approve"
	if !found.value.IsDenied {
		found.value.Approval, err = s.approvalBy(v)
		if err != nil {
			return err
		}
	}
	err = s.logins().save(v.Context(), found)
	if errors.Is(err, store.ErrSignInChanged) {
		return s.askForCodeAgain(v)
	}
	if err != nil {
		return err
	}
	return s.renderLogin(v, "login-decided", http.StatusOK, loginPage{Login: found.value})
}

// approvalBy also gives a viewer who has signed in with a token the record on which their logins rest.
func (s *Service) approvalBy(v *page.Visit) (*approval, error) {
	a := &approval{Name: v.Viewer.Name, Tenant: v.Viewer.Tenant, Token: v.Viewer.Token}
	if a.Token == "" {
		own, err := s.sessionOf(v.Request)
		if err != nil {
			return nil, err
		}
		a.Person = own.value.Person
		a.Refusals = own.value.Refusals
		return a, nil
	}
	a.Person = a.Token
	now := s.ledger.Now()
	_, err := s.people().update(v.Context(), a.Person, func(p *person) {
		p.Key, p.Token = a.Person, a.Token
		p.SignedInAt, p.AskedAt, p.ConfirmedAt = now, now, now
	})
	return a, err
}
