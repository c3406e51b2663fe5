package signin

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/deedlog/deedlog/internal/sys/outbound"
)

// ParseURL reads the address at which people reach a server.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(text, "/"))
	isWeb := err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
	if !isWeb || u.User != nil || strings.ContainsAny(text, "?#") {
		return nil, errors.New("it must be like https://deedlog.example.com, with no user and no query")
	}
	return u, nil
}

// CheckHost refuses a Host header that is not the console's, as a page sends that has pointed its own name at this server.
func (s *Service) CheckHost(hostAndPort string) error {
	asked := &url.URL{Scheme: "http", Host: hostAndPort}
	name := asked.Hostname()
	isLoopback := !outbound.CrossesNetworkInClear(asked)
	isPublicName := s.opts.URL != nil && strings.EqualFold(name, s.opts.URL.Hostname())
	if isLoopback || isPublicName || s.certificateHas(name) {
		return nil
	}
	return fmt.Errorf("the console does not answer as %.80q; if that is its name, start deedlog serve with --url and that address", name)
}

func (s *Service) certificateHas(name string) bool {
	if s.opts.TLS == nil || s.opts.TLS.GetCertificate == nil {
		return false
	}
	certificate, err := s.opts.TLS.GetCertificate(&tls.ClientHelloInfo{ServerName: name})
	return err == nil && certificate.Leaf != nil && certificate.Leaf.VerifyHostname(name) == nil
}

// IsOnHTTPS reports whether browsers reach the console over TLS, which a proxy may end.
func (s *Service) IsOnHTTPS() bool {
	return s.opts.TLS != nil || s.opts.URL != nil && s.opts.URL.Scheme == "https"
}

// cookie returns a cookie that ends with the browser. Over HTTPS its name keeps other hosts of the domain from setting it.
// It is not Strict, since it must come along when a provider or a link in a chat sends the browser here.
func (s *Service) cookie(name, value string) *http.Cookie {
	isHTTPS := s.IsOnHTTPS()
	c := &http.Cookie{Name: name, Value: value, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: isHTTPS}
	if isHTTPS {
		c.Name = "__Host-" + name
	}
	if value == "" {
		c.MaxAge = -1
	}
	return c
}

// cookieValue returns what a request has of such a cookie, or "".
func (s *Service) cookieValue(r *http.Request, name string) string {
	c, err := r.Cookie(s.cookie(name, "").Name)
	if err != nil {
		return ""
	}
	return c.Value
}
