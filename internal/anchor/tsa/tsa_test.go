package tsa

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"math/big"
	"net/http"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/digitorus/timestamp"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
	"github.com/deedlog/deedlog/internal/verifier/rfc3161"
)

var data = []byte("a note\n")

func ask(t *testing.T, url string, root []byte) (Stamp, error) {
	return Ask(t.Context(), Must(outbound.New(url, 0)), Must(ParseCertificates(root)), data)
}

func TestPublishedTokens(t *testing.T) {
	read := func(name string) []byte { return Must(os.ReadFile(Shared(t, "standards/rfc3161/"+name))) }
	openssl, sigstore := Must(ParseCertificates(read("openssl-root.pem"))), Must(ParseCertificates(read("sigstage-chain.pem")))
	Must(Accept(read("openssl-response.tsr"), openssl, read("openssl-data.txt")))
	stamp := Must(Accept(read("sigstage-response.tsr"), sigstore, read("sigstage-data.bin")))
	Equal(t, stamp.At.Format(time.DateOnly), "2025-06-12", "its day")
	Equal(t, stamp.Root.IsCA, true, "the root of the chain is what is pinned")

	_, err := Accept(read("openssl-response.tsr"), sigstore, read("openssl-data.txt"))
	Refused(t, err, "not under the root")
	_, err = Accept(read("sigstage-response.tsr"), sigstore, read("openssl-data.txt"))
	Refused(t, err, "for something other")
}

func TestOpenSSL(t *testing.T) {
	a := services.NewAuthority()
	for _, settings := range []string{"ess_cert_id_alg = sha1", "ess_cert_id_alg = sha256\naccuracy = secs:1\nclock_precision_digits = 3",
		"ess_cert_id_alg = sha512\ness_cert_id_chain = yes\ntsa_name = yes\nordering = yes\nsigner_digest = sha512"} {
		stamp, err := ask(t, a.ServeOpenSSL(t, settings), a.Root)
		OK(t, err)
		Equal(t, time.Since(stamp.At).Abs() < time.Minute && stamp.Authority() == "CN=Test TSA", true, settings)
	}
	_, err := ask(t, a.ServeOpenSSL(t, "digests = sha512"), a.Root)
	Refused(t, err, "refused with status 2")
	_, err = ask(t, a.ServeOpenSSL(t, "signer_digest = sha1"), a.Root)
	Refused(t, err, "not signed over SHA-256")
}

func TestAnAuthorityThatLies(t *testing.T) {
	a := services.NewAuthority()
	for want, lie := range map[string]func(*timestamp.Timestamp){
		"nonce differs":           func(s *timestamp.Timestamp) { s.Nonce = big.NewInt(1) },
		"answers another":         func(s *timestamp.Timestamp) { s.Nonce = nil },
		"for something other":     func(s *timestamp.Timestamp) { s.HashedMessage = make([]byte, 32) },
		"not accurate":            func(s *timestamp.Timestamp) { s.Accuracy = time.Hour },
		"not yet valid":           func(s *timestamp.Timestamp) { s.Time = time.Date(2019, 1, 1, 0, 0, 0, 0, time.UTC) },
		"has no time":             func(s *timestamp.Timestamp) { s.Time = time.Time{} },
		"with its certificate":    func(s *timestamp.Timestamp) { s.AddTSACertificate = false },
		"not under the root that": func(s *timestamp.Timestamp) { s.Certificates = nil },
	} {
		_, err := ask(t, a.Serve(t, time.Now, lie), a.Root)
		Refused(t, err, want)
	}
	// The same names, and other keys.
	_, err := ask(t, services.NewAuthority().Serve(t, time.Now), a.Root)
	Refused(t, err, "not under the root")
	_, err = ask(t, services.Serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>")) }), a.Root)
	Refused(t, err, "no RFC 3161 response")
}

func TestTheCertificateIsForTimestampsAlone(t *testing.T) {
	const timeStamping, codeSigning = 8, 3
	for _, usage := range [][]int{nil, {codeSigning}, {timeStamping, codeSigning}, {timeStamping, 99}, {timeStamping}} {
		a := services.NewAuthority(func(c *x509.Certificate) {
			if c.ExtraExtensions = nil; usage != nil {
				c.ExtraExtensions = services.Usage(!slices.Equal(usage, []int{timeStamping}), usage...)
			}
		})
		_, err := ask(t, a.Serve(t, time.Now), a.Root)
		Refused(t, err, "not for timestamps alone")
	}
}

func TestAKeyOnAnOddCurve(t *testing.T) {
	for odd, want := range []string{"root", "root", "the token's key is not"} {
		place := -1
		a := services.NewAuthorityOf(func() crypto.Signer {
			if place++; place == odd {
				return Must(ecdsa.GenerateKey(elliptic.P224(), rand.Reader))
			}
			return Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
		})
		_, err := ask(t, a.Serve(t, time.Now), a.Root)
		Refused(t, err, want)
	}
}

func TestAnIntermediateThatTheTokenLacksIsKept(t *testing.T) {
	a := services.NewAuthority()
	stamp := Must(ask(t, a.Serve(t, time.Now, func(s *timestamp.Timestamp) { s.Certificates = nil }), slices.Concat(a.Intermediate, a.Root)))
	Equal(t, len(stamp.Evidence.Certificates), 1, "the certificates beside the token")
	Equal(t, stamp.Root.Subject.CommonName, "Test root", "what is pinned")
}

// opens reports whether a token is accepted, which it may be only with its true time.
func opens(t *testing.T, genuine Stamp, token []byte) bool {
	opened, err := rfc3161.Open(format.TimestampEvidence{Token: token}, data)
	if err == nil {
		_, err = opened.Path([]*x509.Certificate{genuine.Root})
	}
	if err == nil {
		Equal(t, opened.At.Equal(genuine.At) && opened.Authority() == genuine.Authority(), true, "an accepted token says the same")
	}
	return err == nil
}

func genuine() Stamp {
	a := services.NewAuthority()
	return Must(Accept(a.Response(data, time.Now()), Must(ParseCertificates(a.Root)), data))
}

func TestNoChangedByteMovesTheTime(t *testing.T) {
	stamp := genuine()
	token := stamp.Evidence.Token
	Equal(t, opens(t, stamp, token), true, "the token itself")
	for i := range token {
		changed := bytes.Clone(token)
		changed[i] ^= 1
		opens(t, stamp, changed)
		Equal(t, opens(t, stamp, token[:i]), false, "a token that is cut short")
	}
}

func FuzzToken(f *testing.F) {
	stamp := genuine()
	f.Add([]byte(stamp.Evidence.Token))
	f.Fuzz(func(t *testing.T, token []byte) { opens(t, stamp, token) })
}
