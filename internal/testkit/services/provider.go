package services

import (
	"maps"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// A MockProvider is an OpenID Connect provider that signs in whoever is queued, and asks nothing.
type MockProvider struct {
	*mockoidc.MockOIDC

	mu        sync.Mutex // the mock itself has none
	intercept func(http.ResponseWriter, *http.Request, http.Handler)
}

// StartMockProvider starts one.
func StartMockProvider(t testing.TB) *MockProvider {
	p := &MockProvider{MockOIDC: Must(mockoidc.NewServer(nil))}
	OK(t, p.AddMiddleware(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.intercept != nil {
				p.intercept(w, r, next)
			} else {
				next.ServeHTTP(w, r)
			}
		})
	}))
	Must(p.Keypair.KeyID()) // which it works out on first use
	OK(t, p.Start(Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")), nil))
	t.Cleanup(func() { OK(t, p.Server.Close()) })
	return p
}

// Intercept has a function answer each request from now on, or with nil the provider again.
func (p *MockProvider) Intercept(f func(w http.ResponseWriter, r *http.Request, provider http.Handler)) {
	p.Change(func() { p.intercept = f })
}

// Change runs f between two requests, as to change a [MockUser].
func (p *MockProvider) Change(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

// JobToken returns an OIDC token as GitHub Actions issues it, with the provider as its issuer. changes replace its claims.
func (p *MockProvider) JobToken(audience string, changes map[string]any) string {
	claims := jwt.MapClaims{
		"iss": p.Issuer(), "aud": audience, "exp": time.Now().Add(5 * time.Minute).Unix(),
		"sub": "repo:acme/shop:ref:refs/heads/main", "repository": "acme/shop", "repository_id": "42", "repository_owner_id": "7",
		"run_id": "1001", "actor": "ana", "sha": "9fceb02", "job_workflow_ref": "acme/shop/.github/workflows/agent.yml@refs/heads/main",
	}
	maps.Copy(claims, changes)
	return Must(p.Keypair.SignJWT(claims))
}

// A MockUser has any claims, in the ID token and at the userinfo endpoint.
type MockUser struct {
	Subject             string
	InToken, InUserInfo map[string]any
}

// ID implements [mockoidc.User].
func (u *MockUser) ID() string { return u.Subject }

// Userinfo implements [mockoidc.User].
func (u *MockUser) Userinfo([]string) ([]byte, error) {
	claims := map[string]any{"sub": u.Subject}
	maps.Copy(claims, u.InUserInfo)
	return json.Marshal(claims)
}

// Claims implements [mockoidc.User].
func (u *MockUser) Claims(_ []string, base *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	claims := jwt.MapClaims{"iss": base.Issuer, "sub": u.Subject, "aud": base.Audience, "exp": base.ExpiresAt, "nonce": base.Nonce}
	maps.Copy(claims, u.InToken)
	return claims, nil
}
