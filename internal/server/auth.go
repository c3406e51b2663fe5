package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/backstage"
	"github.com/deedlog/deedlog/internal/caller"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// A tokenCache spares writes a query. It cannot let a revoked token write, because
// the ledger checks that again under the tenant's lock.
type tokenCache struct {
	mu     sync.Mutex
	since  time.Time
	tokens map[[sha256.Size]byte]record.TokenInfo
}

func (c *tokenCache) get(hash [sha256.Size]byte) (record.TokenInfo, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.since) > 10*time.Second {
		c.since, c.tokens = time.Now(), map[[sha256.Size]byte]record.TokenInfo{}
	}
	info, ok := c.tokens[hash]
	return info, ok
}

func (c *tokenCache) put(hash [sha256.Size]byte, info record.TokenInfo) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tokens[hash] = info
}

func (r *request) authorize(route route) (err error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// An exporter with several collectors may send each of them another's Authorization.
	if own := r.Header.Get(api.HeaderToken); own != "" {
		token = own
	} else if !strings.EqualFold(scheme, "Bearer") {
		return fmt.Errorf(`%w: send it in a header, as "Authorization: Bearer TOKEN"`, record.ErrBadToken)
	}
	token = strings.TrimSpace(token)
	hash, cached := sha256.Sum256([]byte(token)), false
	if r.token, cached = r.tokens.get(hash); !cached || route.scope != write || route.class != writing {
		ctx, cancel := context.WithTimeout(r.ctx, 10*time.Second)
		defer cancel()
		if r.token, err = backstage.Authenticate(r.ledger, ctx, token); err != nil {
			return err
		}
		r.tokens.put(hash, r.token)
	}
	if !route.admits(r.token.Scope) {
		return errkind.Forbidden.Mark(fmt.Errorf("this needs a token with the scope %s, and %s has %s; `deedlog token create --scope %[1]s` makes one", route.scope, r.token.ID, r.token.Scope))
	}
	if meant := r.Header.Get(api.HeaderTenant); meant != "" && meant != r.tenant() {
		return errkind.Forbidden.Mark(fmt.Errorf("the token is of the tenant %s, and not of %.70q", r.tenant(), meant))
	}
	return nil
}

// sender says whose writes these are.
func (r *request) sender() caller.Request {
	return caller.Request{Token: r.token.ID, Owner: r.token.Owner, Relay: r.token.Scope == record.ScopeRelay}
}

// writer returns the context in which the ledger writes for the token. refusal, if
// not nil, is the answer unless the request is a repeat of one that has succeeded.
func (r *request) writer(refusal error) context.Context {
	by := r.sender()
	by.Key, by.Refusal = r.Header.Get(api.HeaderKey), refusal
	if by.Key != "" {
		h := sha256.New()
		fmt.Fprintln(h, r.URL.EscapedPath())
		h.Write(r.body)
		h.Sum(by.Digest[:0])
	}
	return caller.With(r.ctx, by)
}

func self(r *request) error {
	recipients, err := backstage.VaultRecipients(r.ledger, r.ctx)
	if err != nil {
		return err
	}
	successors, err := backstage.Successors(r.ledger, r.ctx)
	if err != nil {
		return err
	}
	return r.reply(api.Self{Ledger: r.ledger.Name(), Token: r.token, Vault: recipients, Replaces: replacedBy(r.tenant(), successors)})
}

// replacedBy returns the retired tenants whose line of successors leads to a tenant.
func replacedBy(tenant string, successors map[string]string) (retired []string) {
	for _, first := range slices.Sorted(maps.Keys(successors)) {
		heir := first
		for range len(successors) {
			heir = cmp.Or(successors[heir], heir)
		}
		if heir == tenant {
			retired = append(retired, first)
		}
	}
	return retired
}

func listTokens(r *request) error {
	tokens, err := r.ledger.Tokens(r.ctx, r.tenant())
	if err != nil {
		return err
	}
	return r.reply(api.Page[record.TokenInfo]{Items: tokens})
}

func createToken(r *request) error {
	in, err := decode[api.NewToken](r)
	if err != nil {
		return err
	}
	token, info, err := r.ledger.CreateToken(r.writer(nil), r.tenant(), in.Owner, in.Scope)
	if err != nil {
		return err
	}
	return r.reply(api.Token{TokenInfo: info, Text: token})
}

func revokeToken(r *request) error {
	info, err := r.ledger.RevokeToken(r.writer(nil), r.tenant(), r.PathValue("id"))
	if err != nil {
		return err
	}
	return r.reply(info)
}
