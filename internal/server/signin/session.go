package signin

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/record"
)

// A session ends after this long without a request, and in any case after this long.
const (
	sessionIdle = time.Hour
	sessionMax  = 12 * time.Hour
)

const sessionCookie = "deedlog-session"

// A session is a browser that has signed in. It is stored under its cookie's value.
type session struct {
	// It has signed in with the token that has this id, or else as the person with this key, to one tenant.
	Token  string `json:"token,omitzero"`
	Person string `json:"person,omitzero"`
	Tenant string `json:"tenant,omitzero"`
	// Refusals are the person's when it began. One more ends it.
	Refusals int `json:"refusals,omitzero"`
	// AskedConsent is set if the provider has had its chance to give a refresh token.
	AskedConsent bool `json:"asked_consent,omitzero"`

	BeganAt  time.Time `json:"began_at"`
	ActiveAt time.Time `json:"active_at"`
}

func (s *Service) sessions() table[session] { return table[session]{s.ledger.Store, "session"} }

func (s session) endsAt() time.Time {
	return s.ActiveAt.Add(min(sessionIdle, sessionMax-s.ActiveAt.Sub(s.BeganAt)))
}

// Viewer says who sends a request, or returns the zero Viewer.
func (s *Service) Viewer(r *http.Request) (page.Viewer, error) {
	found, err := s.sessionOf(r)
	if err != nil || !found.exists {
		return page.Viewer{}, err
	}
	viewer, err := s.viewerOf(r.Context(), found.value)
	isPolling := r.Header.Get("Deedlog-Refresh") != ""
	if viewer.Name != "" && !isPolling {
		s.noteActivity(r.Context(), found)
	}
	return viewer, err
}

func (s *Service) sessionOf(r *http.Request) (*stored[session], error) {
	secret := s.cookieValue(r, sessionCookie)
	if secret == "" {
		return new(stored[session]), nil
	}
	return s.sessions().get(r.Context(), secret)
}

// viewerOf returns the zero Viewer if the grounds of a session have ended.
func (s *Service) viewerOf(ctx context.Context, of session) (page.Viewer, error) {
	if of.Person != "" {
		p, err := s.people().get(ctx, of.Person)
		if err != nil || !p.exists || of.Refusals != p.value.Refusals {
			return page.Viewer{}, err
		}
		who := p.value.Identity
		return page.Viewer{Name: who.Name, Tenant: of.Tenant, Role: s.settings().roleOf(who, of.Tenant)}, nil
	}
	token, err := s.ledger.UseToken(ctx, of.Token)
	if errors.Is(err, record.ErrBadToken) {
		return page.Viewer{}, nil
	}
	return holderOf(token), err
}

// noteActivity writes at most once a minute.
func (s *Service) noteActivity(ctx context.Context, found *stored[session]) {
	now := s.ledger.Now()
	if now.Sub(found.value.ActiveAt) < time.Minute {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	found.value.ActiveAt = now
	_ = s.sessions().save(ctx, found) // a reader must not fail with a writer, and the next request tries again
}

// begin records a sign-in, and gives the browser a new session in place of any that it had.
// A crash in between leaves an event for a sign-in that led to no session.
func (s *Service) begin(v *page.Visit, viewer page.Viewer, begun session, with string) error {
	ctx := v.Context()
	if err := s.recordSignIn(ctx, viewer, with); err != nil {
		return err
	}
	if err := s.sessions().remove(ctx, s.cookieValue(v.Request, sessionCookie)); err != nil {
		return err
	}
	begun.BeganAt = s.ledger.Now()
	begun.ActiveAt = begun.BeganAt
	secret := rand.Text()
	if err := s.sessions().add(ctx, secret, begun); err != nil {
		return err
	}
	v.SetCookie(s.cookie(sessionCookie, secret))
	v.Viewer = viewer
	return nil
}

func (s *Service) tenantOf(viewer page.Viewer) (*ledger.Tenant, error) {
	return s.ledger.Tenant(viewer.Tenant, ledger.Person(viewer.Tenant, viewer.Name, viewer.Token))
}

// recordSignIn lets people in to a ledger that has stopped writing, since the console is where they learn of that.
func (s *Service) recordSignIn(ctx context.Context, viewer page.Viewer, with string) error {
	tenant, err := s.tenantOf(viewer)
	if err != nil {
		return err
	}
	err = tenant.RecordAccess(ctx, format.AccessSignIn, map[string]string{"with": with, "role": viewer.Role.String()})
	if errors.Is(err, record.ErrStale) || errors.Is(err, record.ErrDamaged) {
		// The log names no person, since no erasure reaches it.
		s.opts.Log.Error("a sign-in is not recorded", "tenant", viewer.Tenant, "token", viewer.Token, "role", viewer.Role.String(), "error", err)
		return nil
	}
	return err
}

func (s *Service) signOut(v *page.Visit) error {
	if err := s.sessions().remove(v.Context(), s.cookieValue(v.Request, sessionCookie)); err != nil {
		return err
	}
	v.SetCookie(s.cookie(sessionCookie, ""))
	return v.Redirect("sign-in")
}
