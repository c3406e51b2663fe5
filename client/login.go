package client

import (
	"cmp"
	"context"
	"net/url"
	"time"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/sys/here"
	"github.com/deedlog/deedlog/internal/sys/wait"
	"github.com/deedlog/deedlog/record"
)

// A Login is a write token that a server has given to someone who signed in, or to a CI job.
type Login struct {
	Token string
	Info  record.TokenInfo
	// Renews says that the server moves the token's expiry on while its owner has access.
	Renews bool
}

// LogIn gets a token in a person's name. It calls show with a link for them to open, and the
// code that they will see there. It returns once they have decided, or after ten minutes.
func LogIn(ctx context.Context, server string, opts Options, show func(link, code string)) (Login, error) {
	c, err := withoutToken(server, opts)
	if err != nil {
		return Login{}, err
	}
	var terminal api.NewLogin
	terminal.Account, terminal.Host = here.Names()
	begun, err := post[api.Login](ctx, c, "/v1/logins", terminal)
	if err != nil {
		return Login{}, err
	}
	// The link may be handed to the system's opener, which also runs files.
	console, err := url.Parse(cmp.Or(begun.Console, c.base))
	if err != nil || !isServerURL(console) || !isOneWord(begun.Code) {
		return Login{}, c.errStranger()
	}
	show(console.String()+"/login?code="+url.QueryEscape(begun.Code), begun.Code)
	for {
		if !wait.For(ctx, time.Second) {
			return Login{}, ctx.Err()
		}
		result, err := post[api.LoginResult](ctx, c, "/v1/logins/token", begun.LoginKey)
		if err != nil || result.Token != nil {
			return c.loginOf(result, err)
		}
	}
}

// LogInJob trades the OIDC token of a job of GitHub Actions for a short-lived token. Its audience must be the server's URL.
func LogInJob(ctx context.Context, server string, opts Options, idToken string) (Login, error) {
	c, err := withoutToken(server, opts)
	if err != nil {
		return Login{}, err
	}
	return c.loginOf(post[api.LoginResult](ctx, c, "/v1/logins/github", api.JobLogin{IDToken: idToken}))
}

func (c *Client) loginOf(result api.LoginResult, err error) (Login, error) {
	if err != nil {
		return Login{}, err
	}
	if result.Token == nil || !isOneWord(result.Token.Text) {
		return Login{}, c.errStranger()
	}
	return Login{Token: result.Token.Text, Info: result.Token.TokenInfo, Renews: result.Renews}, nil
}
