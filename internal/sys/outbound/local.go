package outbound

import (
	"net/netip"
	"net/url"
	"strings"
)

// CrossesNetworkInClear reports whether a URL is plain HTTP to another host, so that
// anyone on the way could read a token that is sent there.
func CrossesNetworkInClear(u *url.URL) bool {
	if u.Scheme != "http" || strings.EqualFold(u.Hostname(), "localhost") {
		return false
	}
	// A server that listens on every address prints the unspecified one, which leads to this host.
	address, err := netip.ParseAddr(u.Hostname())
	isThisHost := err == nil && (address.IsLoopback() || address.IsUnspecified())
	return !isThisHost
}
