// Package client records to a deedlog server, with the calls of package deedlog and the
// types of package [record]. A host that uses it holds a token and no key. Import record for
// the types: package deedlog has them too, but it links the database drivers.
//
//	c, err := client.New("https://deedlog.example.com", token, client.Options{})
//	...
//	run, err := c.OpenRun(ctx, record.RunOptions{Session: "s1"})
//	...
//	_, err = run.Add(ctx, record.Step{
//		Kind:    record.ToolCall,
//		Name:    "Bash",
//		Content: map[string][]byte{"command": []byte("rm -r build")},
//	})
//
// Content never leaves this host in clear. The client sends a salted commitment to it
// and whatever of it the server's vault keeps, encrypted to the vault's recipients.
//
// A write that returns nil is durable. One that meets a busy or unreachable server is
// sent again under the same idempotency key, and is never recorded twice. If it still
// fails it may have been recorded all the same: give steps a [record.Step.Key] to be
// able to repeat the call.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// Options configures a client. The zero value is valid.
type Options struct {
	// Tenant, if set, makes every call fail unless it is the token's tenant.
	Tenant string
	// HTTPClient makes the requests, as with a private certificate authority. No
	// redirect is followed.
	HTTPClient *http.Client
	// AllowHTTP lets the token go to another host over plain HTTP, where anyone on the
	// way can read it.
	AllowHTTP bool
	// RetryFor is how long a call is tried again; by default 30 seconds.
	RetryFor time.Duration
	// Spool, if set, is a folder in which [Client.Observe] keeps what the server does
	// not take in time. It serves one tenant of one server.
	Spool string
	// Cache, if set, is a folder in which the client notes the vault's recipients. That saves the
	// next process two requests. It serves one server.
	Cache string
}

// A Client talks to one server with one token. It is safe for concurrent use.
type Client struct {
	opts  Options
	base  string
	token string
	http  http.Client

	mu    sync.Mutex
	vault []string // the recipients as last heard, as a request lists them; nil until then
}

// ErrPlainHTTP is returned by [New] for an http:// URL of another host, unless
// [Options.AllowHTTP] is set.
var ErrPlainHTTP = errors.New("the token would cross the network in clear")

// New returns a client for the server at a URL. It makes no request.
func New(server, token string, opts Options) (*Client, error) {
	c, err := withoutToken(server, opts)
	if err != nil {
		return nil, err
	}
	c.token = strings.TrimSpace(token)
	if !isOneWord(c.token) {
		return nil, remedy.TokenIsPrinted.For(fmt.Errorf("%w: it must be one word", record.ErrBadToken))
	}
	return c, nil
}

func withoutToken(server string, opts Options) (*Client, error) {
	u, err := url.Parse(server)
	if err != nil || !isServerURL(u) {
		return nil, errors.New("the server is not given as a URL such as https://deedlog.example.com, with no user and no query")
	}
	if outbound.CrossesNetworkInClear(u) && !opts.AllowHTTP {
		return nil, fmt.Errorf("%w, since http://%s is not on this host and has no TLS", ErrPlainHTTP, u.Host)
	}
	opts.RetryFor = cmp.Or(opts.RetryFor, 30*time.Second)
	c := &Client{opts: opts, base: strings.TrimRight(u.String(), "/")}
	if opts.HTTPClient != nil {
		c.http = *opts.HTTPClient
	} else {
		c.http.Transport = sharedTransport()
	}
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c, nil
}

func isServerURL(u *url.URL) bool {
	isWeb := u.Scheme == "http" || u.Scheme == "https"
	hasExtras := u.User != nil || u.RawQuery != "" || u.Fragment != ""
	return isWeb && u.Host != "" && !hasExtras
}

// isOneWord reports whether text is printable ASCII with no space, and not empty.
func isOneWord(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

// Go's default transport keeps two connections, and would open one for nearly every concurrent call.
var sharedTransport = sync.OnceValue(func() http.RoundTripper {
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: 1024, IdleConnTimeout: 90 * time.Second, ExpectContinueTimeout: time.Second,
	}
})

// Info describes a token and its ledger.
type Info struct {
	Ledger string
	Token  record.TokenInfo
	// Vault has the recipients of a vault that keeps all content, and CommandVault those of one that keeps only commands.
	Vault        []string
	CommandVault []string
	// Replaces lists the retired tenants for which the token's tenant now records.
	Replaces []string
	// Gateways are the model APIs that the server relays.
	Gateways []record.Gateway
}

// Info asks the server about the token.
func (c *Client) Info(ctx context.Context) (Info, error) {
	self, err := get[api.Self](ctx, c, "/v1/self", nil)
	if err != nil {
		return Info{}, err
	}
	if self.Token.ID == "" {
		return Info{}, c.errStranger()
	}
	c.learnVault(self)
	return Info(self), nil
}

// Keep says what the vault keeps: [record.KeepNothing], [record.KeepCommands] or [record.KeepAll].
func (i Info) Keep() string {
	switch {
	case len(i.Vault) > 0:
		return record.KeepAll
	case len(i.CommandVault) > 0:
		return record.KeepCommands
	}
	return record.KeepNothing
}

// CreateToken is [deedlog.Ledger.CreateToken], for an admin.
func (c *Client) CreateToken(ctx context.Context, owner, scope string) (string, record.TokenInfo, error) {
	return c.IssueToken(ctx, record.TokenOptions{Owner: owner, Scope: scope})
}

// IssueToken is [Client.CreateToken] for a token that may have a role or an expiry.
func (c *Client) IssueToken(ctx context.Context, opts record.TokenOptions) (string, record.TokenInfo, error) {
	made, err := post[api.Token](ctx, c, "/v1/tokens", opts)
	if err == nil && made.Text == "" {
		err = fmt.Errorf("the token %s was made, but the reply that held it was lost; revoke it, and create another", made.ID)
	}
	return made.Text, made.TokenInfo, err
}

// RevokeToken is [deedlog.Ledger.RevokeToken], for an admin.
func (c *Client) RevokeToken(ctx context.Context, id string) (record.TokenInfo, error) {
	return post[record.TokenInfo](ctx, c, "/v1/tokens/"+url.PathEscape(format.TokenID(id))+"/revoke", struct{}{})
}

// Tokens is [deedlog.Ledger.Tokens], for an admin.
func (c *Client) Tokens(ctx context.Context) ([]record.TokenInfo, error) {
	page, err := get[api.Page[record.TokenInfo]](ctx, c, "/v1/tokens", nil)
	return page.Items, err
}
