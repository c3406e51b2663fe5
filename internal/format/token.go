package format

import "strings"

// TokenPrefix starts a token's id, which ends with twelve letters and digits.
const TokenPrefix = "tok-"

// TokenOf returns the id of the token that an actor names, as in
// "tok-4uqv7dkzm2ab/claude-hook", or "".
func TokenOf(actor string) string {
	id, _, found := strings.Cut(actor, "/")
	if !found || len(id) != len(TokenPrefix)+12 || !strings.HasPrefix(id, TokenPrefix) {
		return ""
	}
	return id
}
