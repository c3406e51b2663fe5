package services

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/digitorus/timestamp"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// An Authority is a time-stamping certificate under an intermediate and a root of its own.
type Authority struct {
	Root, Intermediate []byte // PEM
	leaf, intermediate *x509.Certificate
	key                crypto.Signer
	habits             []Habit
}

// Usage returns the extension that lists a certificate's uses, by the last number of each.
func Usage(critical bool, uses ...int) []pkix.Extension {
	var oids []asn1.ObjectIdentifier
	for _, use := range uses {
		oids = append(oids, asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 3, use})
	}
	return []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 5, 29, 37}, Critical: critical, Value: Must(asn1.Marshal(oids))}}
}

func asPEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// NewAuthority makes one whose certificate is valid from 2020 on, but for any changes.
func NewAuthority(changes ...func(*x509.Certificate)) *Authority {
	newKey := func() crypto.Signer { return Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }
	return NewAuthorityOf(newKey, changes...)
}

// NewAuthorityOf is [NewAuthority] with another kind of key.
func NewAuthorityOf(newKey func() crypto.Signer, changes ...func(*x509.Certificate)) *Authority {
	rootKey := newKey()
	root := template("Test root")
	root = issue(root, rootKey, root, rootKey)

	intermediateKey := newKey()
	intermediate := issue(template("Test intermediate"), intermediateKey, root, rootKey)

	key := newKey()
	leaf := template("Test TSA")
	leaf.IsCA = false
	leaf.KeyUsage = x509.KeyUsageDigitalSignature
	leaf.ExtraExtensions = Usage(true, timeStamping)
	for _, change := range changes {
		change(leaf)
	}
	return &Authority{
		Root:         asPEM("CERTIFICATE", root.Raw),
		Intermediate: asPEM("CERTIFICATE", intermediate.Raw),
		leaf:         issue(leaf, key, intermediate, intermediateKey),
		intermediate: intermediate,
		key:          key,
	}
}

// timeStamping is the last number of that extended key usage.
const timeStamping = 8

// template describes a certificate that may issue others.
func template(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC),
		NotAfter:              time.Now().AddDate(20, 0, 0),
		BasicConstraintsValid: true,
		IsCA:                  true,
		KeyUsage:              x509.KeyUsageCertSign,
	}
}

func issue(cert *x509.Certificate, key crypto.Signer, issuer *x509.Certificate, issuerKey crypto.Signer) *x509.Certificate {
	der := Must(x509.CreateCertificate(rand.Reader, cert, issuer, key.Public(), issuerKey))
	return Must(x509.ParseCertificate(der))
}

// Response returns a TimeStampResp for data, after any changes to what it says.
func (a *Authority) Response(data []byte, at time.Time, changes ...func(*timestamp.Timestamp)) []byte {
	digest := sha256.Sum256(data)
	stamp := &timestamp.Timestamp{
		HashAlgorithm: crypto.SHA256, HashedMessage: digest[:], Time: at, Policy: asn1.ObjectIdentifier{1, 2, 3},
		AddTSACertificate: true, Certificates: []*x509.Certificate{a.intermediate},
	}
	for _, change := range changes {
		change(stamp)
	}
	token := TokenOf(Must(stamp.CreateResponseWithOpts(a.leaf, a.key, crypto.SHA256)))
	return ResponseOf(a.applyHabits(token))
}

// Serve answers requests by this clock, and returns the URL.
func (a *Authority) Serve(t testing.TB, now func() time.Time, changes ...func(*timestamp.Timestamp)) string {
	return Serve(t, func(w http.ResponseWriter, r *http.Request) {
		request := Must(timestamp.ParseRequest(Must(io.ReadAll(r.Body))))
		asked := func(s *timestamp.Timestamp) {
			s.HashedMessage = request.HashedMessage
			s.Nonce = request.Nonce
		}
		_, _ = w.Write(a.Response(nil, now(), append([]func(*timestamp.Timestamp){asked}, changes...)...))
	})
}

const openSSLSettings = `[tsa]
default_tsa = t
[t]
serial = serial
signer_cert = tsa.pem
signer_key = tsa.key
certs = chain.pem
signer_digest = sha256
default_policy = 1.2.3.4.1
digests = sha256
`

// ServeOpenSSL has `openssl ts` answer requests, with these lines added to its settings.
func (a *Authority) ServeOpenSSL(t testing.TB, settings string) string {
	Tool(t, "openssl")
	dir := t.TempDir()
	for name, data := range map[string][]byte{
		"tsa.pem":   asPEM("CERTIFICATE", a.leaf.Raw),
		"tsa.key":   asPEM("PRIVATE KEY", Must(x509.MarshalPKCS8PrivateKey(a.key))),
		"chain.pem": a.Intermediate,
		"serial":    []byte("01\n"),
		"tsa.cnf":   []byte(openSSLSettings + settings + "\n"),
	} {
		OK(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	var serial sync.Mutex
	return Serve(t, func(w http.ResponseWriter, r *http.Request) {
		serial.Lock()
		defer serial.Unlock()
		cmd := command(t, dir, "openssl", "ts", "-reply", "-config", "tsa.cnf", "-queryfile", "/dev/stdin")
		cmd.Stdin = r.Body
		cmd.Stdout = w
		if r.Header.Get("Content-Type") != "application/timestamp-query" || cmd.Run() != nil {
			w.WriteHeader(http.StatusBadRequest)
		}
	})
}
