package server

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// A tokenCache spares writes a query. It cannot let a revoked token write, because
// the ledger checks that again under the tenant's lock. A suspended token writes for 10 seconds more at most.
type tokenCache struct {
	mu     sync.Mutex
	since  time.Time
	tokens map[[sha256.Size]byte]record.TokenInfo
}

func (c *tokenCache) get(hash [sha256.Size]byte) (record.TokenInfo, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.since) > 10*time.Second {
		c.since = time.Now()
		c.tokens = map[[sha256.Size]byte]record.TokenInfo{}
	}
	info, ok := c.tokens[hash]
	return info, ok
}

func (c *tokenCache) put(hash [sha256.Size]byte, info record.TokenInfo) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tokens[hash] = info
}

func (c *tokenCache) forget(hash [sha256.Size]byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.tokens, hash)
}

// authorize gives the request its token, and with that its tenant.
func (r *request) authorize(route route) error {
	text, err := r.tokenText()
	if err != nil {
		return err
	}
	return r.authorizeAs(text, route)
}

func (r *request) authorizeAs(text string, route route) (err error) {
	r.token, err = r.authenticate(text, route)
	if err != nil {
		return err
	}
	if !route.admits(r.token.Scope) {
		err := errkind.Forbidden.Errorf("this needs a token with the scope %s, and %s has %s", route.scope, r.token.ID, r.token.Scope)
		return remedy.CreateToken.For(err, route.scope)
	}
	if meant := r.Header.Get(api.HeaderTenant); meant != "" && meant != r.token.Tenant {
		return errkind.Forbidden.Errorf("the token is of the tenant %s, and not of %.70q", r.token.Tenant, meant)
	}
	r.tenant, err = r.ledger.Tenant(r.token.Tenant, ledger.Bearer(r.token))
	return err
}

func (r *request) tokenText() (string, error) {
	// An exporter with several collectors may send each of them another's Authorization.
	if own := r.Header.Get(api.HeaderToken); own != "" {
		return strings.TrimSpace(own), nil
	}
	scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return "", fmt.Errorf(`%w: send it in a header, as "Authorization: Bearer TOKEN"`, record.ErrBadToken)
	}
	return strings.TrimSpace(text), nil
}

func (r *request) authenticate(text string, route route) (record.TokenInfo, error) {
	hash := sha256.Sum256([]byte(text))
	token, isCached := r.tokens.get(hash)
	ledgerChecksAgain := route.scope == write && route.class == writing
	hasLapsed := !token.LapsesAt.IsZero() && !r.ledger.Now().Before(token.LapsesAt)
	if isCached && ledgerChecksAgain && !hasLapsed {
		return token, nil
	}
	ctx, cancel := context.WithTimeout(r.ctx, 10*time.Second)
	defer cancel()
	token, err := r.ledger.Authenticate(ctx, text)
	if err != nil {
		r.tokens.forget(hash)
		return record.TokenInfo{}, err
	}
	r.tokens.put(hash, token)
	return token, nil
}

// writer returns the tenant for the request's one write.
func (r *request) writer() *ledger.Tenant {
	return r.tenant.For(r.writeRequest())
}

func (r *request) writeRequest() ledger.Request {
	write := ledger.Request{Key: r.Header.Get(api.HeaderKey)}
	if write.Key != "" {
		h := sha256.New()
		fmt.Fprintln(h, r.URL.EscapedPath())
		h.Write(r.body)
		h.Sum(write.Digest[:0])
	}
	return write
}
