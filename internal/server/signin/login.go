package signin

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"math/big"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

// A login is a terminal that waits for a token, much as in RFC 8628. It is stored under its
// code, which a person approves in a browser. Only the terminal has the secret that then fetches the token.
type login struct {
	api.NewLogin
	Secret  string    `json:"secret"`
	Address string    `json:"address"` // from which the terminal has asked
	Tenant  string    `json:"tenant"`  // for which it has asked, if for any
	BeganAt time.Time `json:"began_at"`

	IsDenied bool      `json:"is_denied,omitzero"`
	Approval *approval `json:"approval,omitzero"`
}

// An approval says who gets the token.
type approval struct {
	Person   string `json:"person"`   // the key of their record
	Refusals int    `json:"refusals"` // as in their session
	Name     string `json:"name"`
	Tenant   string `json:"tenant"`
	Token    string `json:"token"` // with which they have signed in, if they did so
}

const loginTime = 10 * time.Minute

// Anyone can begin a login, so those that wait are bounded: in all, and for each address.
const (
	maxLogins            = 2000
	maxLoginsFromAddress = 200
)

// ErrTooManyLogins is returned past those bounds.
var ErrTooManyLogins = errors.New("too many logins wait for their approval; try again in ten minutes")

var errNoLogin = errkind.NotFound.Errorf("no login waits under that code; one ends after ten minutes")

func (s *Service) logins() table[login] { return table[login]{s.ledger.Store, "login"} }

func (l login) endsAt() time.Time { return l.BeganAt.Add(loginTime) }

func (l login) isDecided() bool { return l.IsDenied || l.Approval != nil }

// newCode returns a code such as "BDFG-HJKL". With no vowels it spells no word, and has no letter that looks like a digit.
func newCode() string {
	const letters = "BCDFGHJKLMNPQRSTVWXZ"
	code := make([]byte, 8)
	for i := range code {
		n, _ := rand.Int(rand.Reader, big.NewInt(int64(len(letters)))) // that reader cannot fail
		code[i] = letters[n.Int64()]
	}
	return plainCode(string(code))
}

// plainCode spells a code as it is stored, however it was typed.
func plainCode(typed string) string {
	code := strings.NewReplacer("-", "", " ", "").Replace(strings.ToUpper(typed))
	if len(code) != 8 {
		return ""
	}
	return code[:4] + "-" + code[4:]
}

// BeginLogin stores the request of a terminal at an address. tenant may be "".
func (s *Service) BeginLogin(ctx context.Context, in api.NewLogin, address, tenant string) (api.Login, error) {
	const maxName = 256
	if max(len(in.Account), len(in.Host), len(tenant)) > maxName {
		return api.Login{}, errkind.Invalid.Errorf("a name is over the limit of %d bytes", maxName)
	}
	if err := s.checkRoomForLogin(ctx, address); err != nil {
		return api.Login{}, err
	}
	begun := login{NewLogin: in, Secret: rand.Text(), Address: address, Tenant: tenant, BeganAt: s.ledger.Now()}
	out := api.Login{LoginKey: api.LoginKey{Code: newCode(), Secret: begun.Secret}}
	if s.opts.URL != nil {
		out.Console = s.opts.URL.String()
	}
	return out, s.logins().add(ctx, out.Code, begun)
}

func (s *Service) checkRoomForLogin(ctx context.Context, address string) error {
	waiting, err := s.logins().all(ctx)
	if err != nil {
		return err
	}
	fromAddress := 0
	for _, other := range waiting {
		if other.value.Address == address {
			fromAddress++
		}
	}
	if len(waiting) >= maxLogins || fromAddress >= maxLoginsFromAddress {
		return ErrTooManyLogins
	}
	return nil
}

// FinishLogin makes the token of a login that is approved, once. Its reply has no token while the login waits.
func (s *Service) FinishLogin(ctx context.Context, key api.LoginKey) (api.LoginResult, error) {
	found, err := s.logins().get(ctx, plainCode(key.Code))
	if err != nil {
		return api.LoginResult{}, err
	}
	if !found.exists || subtle.ConstantTimeCompare([]byte(found.value.Secret), []byte(key.Secret)) != 1 {
		return api.LoginResult{}, errNoLogin
	}
	if !found.value.isDecided() {
		return api.LoginResult{}, nil
	}
	// After a crash from here on, the person logs in again. A token that was made by then has reached nobody.
	err = s.ledger.Store.DeleteSignIn(ctx, found.row)
	switch {
	case errors.Is(err, store.ErrSignInChanged):
		return api.LoginResult{}, errNoLogin
	case err != nil:
		return api.LoginResult{}, err
	case found.value.IsDenied:
		return api.LoginResult{}, errkind.Forbidden.Errorf("the login was denied in the browser")
	}
	return s.issue(ctx, *found.value.Approval)
}

func (s *Service) issue(ctx context.Context, a approval) (api.LoginResult, error) {
	owner, err := s.people().get(ctx, a.Person)
	if err != nil {
		return api.LoginResult{}, err
	}
	access, err := s.accessOf(ctx, s.settings(), owner.value, a.Tenant, a.Name, a.Refusals != owner.value.Refusals)
	if err != nil {
		return api.LoginResult{}, err
	}
	if access.refusal != "" {
		return api.LoginResult{}, errkind.Forbidden.Errorf("no token is made, because %s", access.refusal)
	}
	tenant, err := s.tenantOf(page.Viewer{Name: a.Name, Tenant: a.Tenant, Token: a.Token})
	if err != nil {
		return api.LoginResult{}, err
	}
	text, token, err := tenant.IssueLoginToken(ctx, access.until)
	if err != nil {
		return api.LoginResult{}, err
	}
	_, err = s.people().update(ctx, a.Person, func(p *person) {
		p.Logins = append(p.Logins, token.ID)
		if p.Refusals != a.Refusals {
			p.RefusedLogins = append(p.RefusedLogins, token.ID)
		}
	})
	return api.LoginResult{Token: &api.Token{TokenInfo: token, Text: text}, Renews: owner.value.canBeRechecked()}, err
}
