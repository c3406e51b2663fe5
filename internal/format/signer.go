package format

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"fmt"

	"filippo.io/mldsa"
)

// A Signer is a signing key of any algorithm, held in memory.
type Signer interface {
	// Public returns the key that verifies the signatures.
	Public() PublicKey
	Sign(message []byte) []byte
}

// A PrivateKey is an Ed25519 [Signer].
type PrivateKey ed25519.PrivateKey

// Public implements [Signer].
func (k PrivateKey) Public() PublicKey { return PublicKey{Ed25519, string(k[ed25519.SeedSize:])} }

// Sign implements [Signer].
func (k PrivateKey) Sign(message []byte) []byte {
	return ed25519.Sign(ed25519.PrivateKey(k), message)
}

type p256Key struct{ key *ecdsa.PrivateKey }

func (k p256Key) Public() PublicKey { return NewPublicKey(&k.key.PublicKey) }

func (k p256Key) Sign(message []byte) []byte {
	digest := sha256.Sum256(message)
	return infallible(ecdsa.SignASN1(rand.Reader, k.key, digest[:]))
}

type mldsaKey struct{ key *mldsa.PrivateKey }

func (k mldsaKey) Public() PublicKey { return NewPublicKey(k.key.PublicKey()) }

func (k mldsaKey) Sign(message []byte) []byte { return infallible(k.key.Sign(nil, message, nil)) }

// infallible is for calls that fail only on a malformed key or option.
func infallible(b []byte, err error) []byte {
	if err != nil {
		panic("format: " + err.Error())
	}
	return b
}

// GenerateKey makes a key of one of the [Algorithms].
func GenerateKey(algorithm string) (crypto.PrivateKey, error) {
	size, postQuantum := mldsaSizes[algorithm]
	switch {
	case algorithm == Ed25519:
		_, key, err := ed25519.GenerateKey(nil)
		return key, err
	case algorithm == ECDSAP256:
		return ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	case postQuantum:
		return mldsa.GenerateKey(size)
	}
	return nil, fmt.Errorf("unknown key algorithm %.40q", algorithm)
}

// NewSigner returns nil for a key that is of none of the [Algorithms].
func NewSigner(key crypto.PrivateKey) Signer {
	switch key := key.(type) {
	case ed25519.PrivateKey:
		return PrivateKey(key)
	case *mldsa.PrivateKey:
		return mldsaKey{key}
	case *ecdsa.PrivateKey:
		if key.Curve == elliptic.P256() {
			return p256Key{key}
		}
	}
	return nil
}
