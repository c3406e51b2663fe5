package server

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// authorize gives the request its token, and with that its tenant and a place at the gate.
func (r *request) authorize(route route) error {
	text, err := r.tokenText()
	if err != nil {
		return err
	}
	return r.authorizeAs(text, route)
}

func (r *request) authorizeAs(text string, route route) (err error) {
	hash := sha256.Sum256([]byte(text))
	cached := r.tokens.get(hash)
	r.token = cached.TokenInfo // so that the log says whose flood is turned away
	// The place comes first, so that the gate also bounds the lookups of tokens.
	if err := r.enter(route.class, cached.Tenant); err != nil {
		return err
	}
	r.token, err = r.authenticate(text, hash, cached, route)
	if err != nil {
		return err
	}
	if r.holder != r.token.Tenant {
		if err := r.enter(route.class, r.token.Tenant); err != nil {
			return err
		}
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

func (r *request) authenticate(text string, hash tokenHash, cached cachedToken, route route) (record.TokenInfo, error) {
	ledgerChecksAgain := route.scope == write && route.class == writing
	if !ledgerChecksAgain {
		return r.lookUp(r.ctx, text, hash)
	}
	hasLapsed := !cached.LapsesAt.IsZero() && !r.ledger.Now().Before(cached.LapsesAt)
	if cached.isFresh() && !hasLapsed {
		return cached.TokenInfo, nil
	}
	// A flood's writes share one lookup, which must not end with the request that began it.
	token, err, _ := r.tokens.lookups.Do(string(hash[:]), func() (any, error) {
		return r.lookUp(context.WithoutCancel(r.ctx), text, hash)
	})
	return token.(record.TokenInfo), err
}

// lookUp asks the ledger about a token, and notes the answer in the cache.
func (s *server) lookUp(ctx context.Context, text string, hash tokenHash) (record.TokenInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	asked := time.Now()
	token, err := s.ledger.Authenticate(ctx, text)
	if err != nil {
		s.tokens.distrust(hash)
		return record.TokenInfo{}, err
	}
	s.tokens.put(hash, cachedToken{token, asked})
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
