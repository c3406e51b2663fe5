package services

import (
	_ "embed" // for the script below
	"path/filepath"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

//go:embed oidcprovider.mjs
var oidcProviderScript string

// OIDCProvider starts npm's oidc-provider for the client "deedlog" with the secret "hush", and returns its issuer.
// Anyone signs in with any password. Their email is their login, and their one group is its part before the @.
//
// It is strict where mocks are not: it has the email and the groups only at its userinfo endpoint,
// gives a refresh token only after it has asked for consent, and takes each only once.
func OIDCProvider(t testing.TB, redirectURL string) (issuer string) {
	port := FreePorts(1)[0]
	library := filepath.Join(NodeModules(t, ".ci/tools"), "oidc-provider", "lib", "index.js")
	cmd := command(t, t.TempDir(), "node", "--input-type=module", "--eval", oidcProviderScript, library, port, redirectURL)
	return start(t, cmd, port)
}
