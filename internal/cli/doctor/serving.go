package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// serverNote is the file in a ledger's folder with the URL at which it was last served from this host.
const serverNote = "server-url"

// NoteServer lets doctor find a server that is starting. The note stays when the server ends,
// so that doctor can tell that it has.
func NoteServer(dir, address string) error {
	return durable.WriteFile(filepath.Join(dir, serverNote), []byte(address+"\n"))
}

// ownServer checks this host as a server's, and reports whether it is one: whether its
// ledger has been served, or has tokens.
func (d *doctor) ownServer(ctx context.Context) (isServer bool) {
	l, err := ledger.Open(ctx, d.LocalDir, ledger.Options{Postgres: d.Postgres})
	note, noteErr := os.ReadFile(filepath.Join(d.LocalDir, serverNote))
	if err != nil {
		if noteErr == nil {
			d.find(Problem, "ledger", "%v", err)
		}
		return noteErr == nil
	}
	defer l.Close()
	tokens, err := recordingTokens(ctx, l)
	if err != nil {
		d.find(Problem, "ledger", "%v", err)
	}
	if noteErr != nil && len(tokens) == 0 {
		return false
	}
	if noteErr != nil {
		d.find(Unknown, "server", "the ledger in %s has tokens, but no server has noted its URL there; "+
			"start `deedlog serve`, or restart it", d.LocalDir)
	} else {
		d.health(ctx, strings.TrimSpace(string(note)))
	}
	if len(tokens) == 0 {
		d.find(Warning, "server", "no token can record yet; make one with `deedlog token create`")
	}
	for _, tenant := range slices.Sorted(maps.Keys(tokens)) {
		if t, err := l.Tenant(tenant, ledger.Host()); err == nil { // as it was when its tokens were listed
			d.writable(ctx, t, Target{Dir: d.LocalDir, Tenant: tenant})
		}
		d.tokenUse(tenant, tokens[tenant])
	}
	d.offHostKeys(ctx, d.LocalDir)
	d.report.KeysReadable, _ = canReadKeys(d.LocalDir)
	return true
}

// recordingTokens returns the tokens that can record, by tenant.
func recordingTokens(ctx context.Context, l *ledger.Ledger) (map[string][]record.TokenInfo, error) {
	tenants, err := l.Tenants(ctx)
	if err != nil {
		return nil, err
	}
	successors, err := l.Successors(ctx)
	if err != nil {
		return nil, err
	}
	byTenant := map[string][]record.TokenInfo{}
	for _, tenant := range tenants {
		t, err := l.Tenant(tenant, ledger.Host())
		if err != nil {
			return nil, err
		}
		tokens, err := t.Tokens(ctx)
		if err != nil {
			return nil, err
		}
		for _, token := range tokens {
			if token.RevokedBy == 0 && token.Scope != record.ScopeRead && successors[tenant] == "" {
				byTenant[tenant] = append(byTenant[tenant], token)
			}
		}
	}
	return byTenant, nil
}

func (d *doctor) tokenUse(tenant string, tokens []record.TokenInfo) {
	var last time.Time
	for _, token := range tokens {
		if token.UsedAt.After(last) {
			last = token.UsedAt
		}
	}
	count := usertext.Count(len(tokens), "token that records", "tokens that record")
	if last.IsZero() {
		d.find(Warning, "tokens", "tenant %s has %s, and none has been used yet", tenant, count)
	} else {
		d.find(OK, "tokens", "tenant %s has %s, last used at %s", tenant, count, last.Format(time.RFC3339))
	}
}

// health asks the server on this host whether it can record.
func (d *doctor) health(ctx context.Context, address string) {
	response, err := askHealth(ctx, address)
	if err != nil {
		d.find(Problem, "server", "nothing answers at %s, where this ledger was last served (%v). "+
			"Start `deedlog serve`. If agents run here, run `deedlog hook install`", address, err)
		return
	}
	defer response.Body.Close()
	switch {
	case response.Header.Get(api.HeaderRequest) == "":
		d.find(Problem, "server", "something other than deedlog answers at %s, where this ledger was last served", address)
	case response.StatusCode != http.StatusOK:
		d.find(Problem, "server", "%s answers that it cannot record; its log says why", address)
	case response.TLS != nil && time.Now().After(response.TLS.PeerCertificates[0].NotAfter):
		d.find(Problem, "server", "the certificate of %s has expired, so hooks refuse it", address)
	default:
		d.find(OK, "server", "%s answers, and can record", address)
	}
}

func askHealth(ctx context.Context, address string) (*http.Response, error) {
	target, err := url.Parse(address)
	if err != nil {
		return nil, fmt.Errorf("the file %s is damaged", serverNote)
	}
	if net.ParseIP(target.Hostname()).IsUnspecified() {
		target.Host = net.JoinHostPort("127.0.0.1", target.Port())
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.JoinPath("healthz").String(), nil)
	if err != nil {
		return nil, err
	}
	// The certificate is for the server's public name and not for its address. The request has no token.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	response, err := (&http.Client{Transport: transport, Timeout: 10 * time.Second}).Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return response, err
}
