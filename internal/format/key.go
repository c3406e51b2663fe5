package format

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

const algEd25519 = "ed25519"

// A PublicKey is a key with its algorithm. Keys compare with ==, and the zero
// key verifies nothing.
type PublicKey struct {
	alg string
	raw string
}

// ParsePublicKey parses key text: "<algorithm>:<base64>".
func ParsePublicKey(text string) (PublicKey, error) {
	alg, encoded, ok := strings.Cut(text, ":")
	if !ok {
		return PublicKey{}, errors.New("a key is written as <algorithm>:<base64>")
	}
	if alg != algEd25519 {
		return PublicKey{}, fmt.Errorf("this version does not know the key algorithm %.40q", alg)
	}
	var raw Base64
	if err := raw.UnmarshalText([]byte(encoded)); err != nil || len(raw) != ed25519.PublicKeySize {
		return PublicKey{}, errors.New("an ed25519 key is 32 bytes in padded standard base64")
	}
	return PublicKey{alg, string(raw)}, nil
}

// String returns the key text.
func (k PublicKey) String() string {
	return k.alg + ":" + base64.StdEncoding.EncodeToString([]byte(k.raw))
}

// MarshalText implements [encoding.TextMarshaler].
func (k PublicKey) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (k *PublicKey) UnmarshalText(text []byte) (err error) {
	*k, err = ParsePublicKey(string(text))
	return err
}

// IsZero reports whether k is no key.
func (k PublicKey) IsZero() bool { return k == PublicKey{} }

// ID returns a short name for the key. It is a hint, never a reason to trust.
func (k PublicKey) ID() string {
	sum := sha256.Sum256([]byte(k.String()))
	return k.alg + ":" + hex.EncodeToString(sum[:8])
}

// Verify reports whether sig is this key's signature of message.
func (k PublicKey) Verify(message, sig []byte) bool {
	return k.alg == algEd25519 && ed25519.Verify(ed25519.PublicKey(k.raw), message, sig)
}

// A PrivateKey is an Ed25519 signing key held in memory.
type PrivateKey ed25519.PrivateKey

// Public returns the key that verifies k's signatures.
func (k PrivateKey) Public() PublicKey {
	return PublicKey{algEd25519, string(k[ed25519.SeedSize:])}
}

// Sign signs message.
func (k PrivateKey) Sign(message []byte) []byte {
	return ed25519.Sign(ed25519.PrivateKey(k), message)
}
