package signin

import (
	"crypto/tls"
	"crypto/x509"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestTheNamesOfTheCertificateAreTheConsoles(t *testing.T) {
	certificate := &tls.Certificate{Leaf: &x509.Certificate{DNSNames: []string{"deedlog.example.com", "*.example.org"}}}
	s := New(nil, Options{TLS: &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate, nil }}})
	for host, want := range map[string]bool{
		"deedlog.example.com:4318": true, "a.example.org": true, "127.0.0.1:4318": true,
		"example.com": false, "localhost.example.com": false, "": false,
	} {
		Equal(t, s.CheckHost(host) == nil, want, "the console answers as "+host)
	}
	Equal(t, s.cookie("name", "x").String(), "__Host-name=x; Path=/; HttpOnly; Secure; SameSite=Lax", "a cookie")
}
