// Package kms signs with keys in AWS KMS, Google Cloud KMS, Azure Key Vault and
// PKCS #11 tokens. Its signatures are in deedlog's form, and are not yet verified.
package kms

import (
	"context"
	"encoding/asn1"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"time"

	"filippo.io/mldsa/x509"

	"github.com/deedlog/deedlog/internal/format"
)

// A service is a connection to one key.
type service interface {
	// describe returns the public key, and a URI that will never name another.
	describe(ctx context.Context) (format.PublicKey, string, error)
	sign(ctx context.Context, algorithm string, message []byte) ([]byte, error)
	close()
}

// How a throttled or failed call is tried again. It stays within cloud.KeyTimeout.
const (
	attempts   = 6
	maxBackoff = 4 * time.Second
)

func open(ctx context.Context, uri string) (service, error) {
	scheme, rest, _ := strings.Cut(uri, "://")
	switch {
	case strings.HasPrefix(uri, "pkcs11:"):
		return openPKCS11(uri)
	case scheme == "awskms":
		return openAWS(ctx, rest)
	case scheme == "gcpkms":
		return openGoogle(ctx, rest)
	case scheme == "azurekms":
		return openAzure(rest)
	}
	return nil, errors.New("a key's URI starts with awskms://, gcpkms://, azurekms:// or pkcs11: in lower case")
}

// Describe returns the public key at a URI, and a URI that will never name another.
func Describe(ctx context.Context, uri string) (format.PublicKey, string, error) {
	s, err := open(ctx, uri)
	if err != nil {
		return format.PublicKey{}, "", err
	}
	defer s.close()
	key, uri, err := s.describe(ctx)
	if err == nil && key.IsZero() {
		err = fmt.Errorf("it is not a signing key of one of %s; every service has P-256", strings.Join(format.Algorithms, ", "))
	}
	return key, uri, err
}

// Sign signs with the key at a URI.
func Sign(ctx context.Context, uri, algorithm string, message []byte) ([]byte, error) {
	s, err := open(ctx, uri)
	if err != nil {
		return nil, err
	}
	defer s.close()
	return s.sign(ctx, algorithm, message)
}

// fromSPKI returns the zero key for one that deedlog cannot use.
func fromSPKI(der []byte) format.PublicKey {
	key, _ := x509.ParsePKIXPublicKey(der)
	return format.NewPublicKey(key)
}

// toDER re-encodes a P-256 signature that is r and s joined.
func toDER(raw []byte) ([]byte, error) {
	if len(raw) != 64 {
		return nil, fmt.Errorf("it returned %d bytes for a P-256 signature", len(raw))
	}
	return asn1.Marshal([]*big.Int{new(big.Int).SetBytes(raw[:32]), new(big.Int).SetBytes(raw[32:])})
}
