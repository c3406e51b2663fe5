package signin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// providerPatience bounds all the requests to a provider that one sign-in or one check makes.
const providerPatience = 15 * time.Second

// withProviderClient returns the context for those requests.
func withProviderClient(ctx context.Context) (context.Context, context.CancelFunc) {
	// The client has a limit of its own, since keys are fetched outside any context.
	return context.WithTimeout(oidc.ClientContext(ctx, &http.Client{Timeout: providerPatience}), providerPatience)
}

// A provider is the team's OpenID Connect provider, as the file describes it.
type provider struct {
	Issuer      string        `toml:"issuer"`
	Title       string        `toml:"title"`
	ClientID    string        `toml:"client_id"`
	Secret      string        `toml:"client_secret"` // only so that it can be refused with advice
	SecretFile  string        `toml:"client_secret_file"`
	SecretEnv   string        `toml:"client_secret_env"`
	Scopes      []string      `toml:"scopes"`
	NameClaim   string        `toml:"name_claim"`
	GroupsClaim string        `toml:"groups_claim"`
	Recheck     time.Duration `toml:"recheck"`

	secret     string
	discovered atomic.Pointer[connection]
}

// A connection is a provider whose endpoints are known.
type connection struct {
	*provider
	endpoints *oidc.Provider
	oauth     *oauth2.Config
}

// connect asks for the endpoints when they are first needed, so a server starts while its provider is down.
func (p *provider) connect(ctx context.Context, callback string) (*connection, error) {
	if known := p.discovered.Load(); known != nil {
		return known, nil
	}
	endpoints, err := oidc.NewProvider(ctx, p.Issuer)
	if err != nil {
		return nil, err
	}
	c := &connection{provider: p, endpoints: endpoints, oauth: &oauth2.Config{
		ClientID:     p.ClientID,
		ClientSecret: p.secret,
		Endpoint:     endpoints.Endpoint(),
		RedirectURL:  callback,
		Scopes:       p.scopesAt(endpoints),
	}}
	p.discovered.Store(c)
	return c, nil
}

// scopesAt asks by default for groups and a refresh token only where those are offered, since some providers refuse an unknown scope.
func (p *provider) scopesAt(endpoints *oidc.Provider) []string {
	scopes := []string{oidc.ScopeOpenID}
	if p.Scopes != nil {
		others := slices.DeleteFunc(slices.Clone(p.Scopes), func(scope string) bool { return scope == oidc.ScopeOpenID })
		return append(scopes, others...)
	}
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	_ = endpoints.Claims(&offered) // the list is optional
	scopes = append(scopes, "email")
	for _, scope := range []string{"profile", "groups", oidc.ScopeOfflineAccess} {
		if slices.Contains(offered.Scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

// idTokenIn returns the verified ID token of a reply, or nil if it has none.
func (c *connection) idTokenIn(ctx context.Context, reply *oauth2.Token) (*oidc.IDToken, error) {
	text, _ := reply.Extra("id_token").(string)
	if text == "" {
		return nil, nil
	}
	return c.endpoints.Verifier(&oidc.Config{ClientID: c.ClientID}).Verify(ctx, text)
}

// redeem trades the code of a sign-in for who has signed in, and their refresh token, if the provider gives one.
func (c *connection) redeem(ctx context.Context, code string, f flow, needsGroups bool) (identity, string, error) {
	reply, err := c.oauth.Exchange(ctx, code, oauth2.VerifierOption(f.Verifier))
	if err != nil {
		return identity{}, "", withoutBody(err)
	}
	idToken, err := c.idTokenIn(ctx, reply)
	switch {
	case err != nil:
		return identity{}, "", err
	case idToken == nil || idToken.Subject == "":
		return identity{}, "", errors.New("it has sent no ID token with a subject")
	case idToken.Nonce != f.Nonce:
		return identity{}, "", errors.New("its ID token is of another sign-in")
	}
	who, err := c.describe(ctx, identity{Issuer: c.Issuer, Subject: idToken.Subject}, idToken, reply, needsGroups)
	return who, reply.RefreshToken, err
}

var errAccessEnded = errors.New("the provider no longer takes the refresh token")

// refresh asks who someone is by now. Even with an error it may return a refresh token, which replaces the old one.
func (c *connection) refresh(ctx context.Context, was identity, refreshToken string, needsGroups bool) (identity, string, error) {
	reply, err := c.oauth.TokenSource(ctx, &oauth2.Token{RefreshToken: refreshToken}).Token()
	if refusesPerson(err) {
		return was, "", errAccessEnded
	}
	if err != nil {
		return was, "", withoutBody(err)
	}
	idToken, err := c.idTokenIn(ctx, reply)
	if err != nil {
		return was, reply.RefreshToken, err
	}
	who, err := c.describe(ctx, was, idToken, reply, needsGroups)
	return who, reply.RefreshToken, err
}

// refusesPerson tells a provider's "no" from an outage, and from its refusal of the server's own secret.
func refusesPerson(err error) bool {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return false
	}
	if status := refusal.Response.StatusCode; status == http.StatusTooManyRequests || status >= http.StatusInternalServerError {
		return false
	}
	// The standard has the first. Dex answers invalid_request, and Entra interaction_required.
	return slices.Contains([]string{"invalid_grant", "invalid_request", "access_denied", "interaction_required"}, refusal.ErrorCode)
}

// withoutBody keeps a provider's reply out of the log, since it may quote a secret that it was sent.
func withoutBody(err error) error {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return err
	}
	return fmt.Errorf("its token endpoint has answered %d %.40q", refusal.Response.StatusCode, refusal.ErrorCode)
}
