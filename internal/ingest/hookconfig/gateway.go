package hookconfig

import (
	"regexp"

	"github.com/deedlog/deedlog/internal/api"
)

// A Gateway is how a client's settings send its model calls through a server.
type Gateway struct {
	Server, Name string
	// Token is the copy that the settings hold. Settings that others read have a Helper instead.
	Token string
	// Helper is a command that prints the token, which the client then sends as its key. It is only ever written.
	Helper []string
	// Host is empty in settings that several hosts share.
	Host string
	// NeedsNoKey is set if the settings count on the server to hold the provider's key.
	NeedsNoKey bool
}

// URL returns the base URL, without an API's version.
func (g Gateway) URL() string { return g.Server + "/gateway/" + g.Name }

// gatewayAt reads a base URL. The name is empty if that is no gateway's.
func gatewayAt(baseURL string) Gateway {
	parts := regexp.MustCompile(`^(.+)/gateway/([\w-]+)(?:/v1)?/?$`).FindStringSubmatch(baseURL)
	if parts == nil {
		return Gateway{}
	}
	return Gateway{Server: parts[1], Name: parts[2]}
}

// hooksInstalled is the value of [api.HeaderHooks]. By that header deedlog also knows the settings that it has written.
const hooksInstalled = "installed"

// headers returns the names and values that the client must send.
func (g Gateway) headers() [][2]string {
	headers := [][2]string{{api.HeaderHooks, hooksInstalled}}
	if g.Host != "" {
		headers = append(headers, [2]string{api.HeaderHost, g.Host})
	}
	if g.Token != "" {
		headers = append(headers, [2]string{api.HeaderToken, g.Token})
	}
	return headers
}

// A Route is where a client's model calls go, by all of its settings together.
type Route struct {
	// Gateway has no name unless the base URL that counts is a gateway's.
	Gateway
	// InstalledIn is the file in which `hook install --gateway` has set the client up, or "".
	InstalledIn string
	// Override says what takes the client past the base URL in that file, or "".
	Override string
	// LeaksToken is set if the client then sends the token to the other place.
	LeaksToken bool
}
