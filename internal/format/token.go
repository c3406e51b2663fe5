package format

import (
	"crypto/rand"
	"regexp"
	"strings"
	"sync"
)

// A token is tokenWord, which secret scanners can look for, a name of twelve
// characters, "_" and 130 random bits. Its id is tokenPrefix and that name.
const (
	tokenWord   = "deedlog_"
	tokenPrefix = "tok-"
	tokenName   = 12
)

// NewToken returns the text of a new token for the server.
func NewToken() string { return TokenText(TokenIDFrom(rand.Text()), rand.Text()[:26]) }

// TokenIDFrom makes a token's id of the start of a text in base32.
func TokenIDFrom(base32 string) string { return tokenPrefix + strings.ToLower(base32[:tokenName]) }

// TokenText joins a token's id and its secret, which is in base32.
func TokenText(id, secret string) string {
	return tokenWord + strings.TrimPrefix(id, tokenPrefix) + "_" + secret
}

// TokenID returns the id of a token's text, and any other text as it is.
func TokenID(text string) string {
	if rest, ok := strings.CutPrefix(text, tokenWord); ok && len(rest) > tokenName && rest[tokenName] == '_' {
		return tokenPrefix + rest[:tokenName]
	}
	return text
}

// IsToken reports whether a text has the form of a token.
func IsToken(text string) bool { return TokenID(text) != text }

var tokenPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(tokenWord + `[a-z2-7]{12}_[A-Z2-7]+`) })

// HideTokens replaces each token in a text with its id.
func HideTokens(text string) string {
	return tokenPattern().ReplaceAllStringFunc(text, func(token string) string {
		return "<" + TokenID(token) + ">"
	})
}

// TokenOf returns the id of the token that an actor names, as in
// "tok-4uqv7dkzm2ab/claude-hook", or "".
func TokenOf(actor string) string {
	id, _, found := strings.Cut(actor, "/")
	if !found || len(id) != len(tokenPrefix)+tokenName || !strings.HasPrefix(id, tokenPrefix) {
		return ""
	}
	return id
}

// The actions that make a token, and that make it a relay. Their target is its id.
const (
	ActionTokenCreate = "deedlog.token_create"
	ActionTokenRelay  = "deedlog.token_relay"
)

// TokenMeta is the meta of a token's events. All but By is only in the one that creates it.
type TokenMeta struct {
	Owner     string `json:"owner,omitzero"`
	Scope     string `json:"scope,omitzero"`
	Role      string `json:"role,omitzero"`
	Origin    string `json:"origin,omitzero"` // unless an admin or the host has created it
	ExpiresAt string `json:"expires_at,omitzero"`
	// By is who made or revoked it through a server, or in the console.
	By string `json:"by,omitzero"`
}
