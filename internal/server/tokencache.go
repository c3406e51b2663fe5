package server

import (
	"crypto/sha256"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/deedlog/deedlog/record"
)

type tokenHash = [sha256.Size]byte

// A tokenCache spares writes a query. It cannot let a revoked token write, because
// the ledger checks that again under the tenant's lock. A suspended token writes for 10 seconds more at most.
//
// It keeps a token for longer than it trusts it, so that the gate knows a request's tenant without a query.
type tokenCache struct {
	lookups singleflight.Group // by hash

	mu     sync.Mutex
	tokens map[tokenHash]cachedToken
}

type cachedToken struct {
	record.TokenInfo
	checkedAt time.Time // zero if the last check failed
}

func (t cachedToken) isFresh() bool { return time.Since(t.checkedAt) < 10*time.Second }

// get returns the zero token, whose tenant is [strangers], for one that it does not have.
func (c *tokenCache) get(hash tokenHash) cachedToken {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tokens[hash]
}

func (c *tokenCache) put(hash tokenHash, token cachedToken) {
	const maxTokens = 50_000 // every job of CI brings a new one
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tokens == nil || len(c.tokens) >= maxTokens {
		c.tokens = map[tokenHash]cachedToken{}
	}
	c.tokens[hash] = token
}

func (c *tokenCache) distrust(hash tokenHash) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if token, isCached := c.tokens[hash]; isCached {
		c.tokens[hash] = cachedToken{TokenInfo: token.TokenInfo}
	}
}
