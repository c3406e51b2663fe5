package format

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"filippo.io/mldsa"

	"github.com/deedlog/deedlog/internal/format/fixedbase"
)

// Ed25519 is the algorithm of every event key.
const Ed25519 = "ed25519"

// ECDSAP256 is the one algorithm that every KMS has.
const ECDSAP256 = "ecdsa-p256"

// Algorithms lists those of seal and checkpoint keys.
var Algorithms = []string{Ed25519, ECDSAP256, "ml-dsa-44", "ml-dsa-65", "ml-dsa-87"}

var mldsaSizes = map[string]mldsa.Parameters{
	"ml-dsa-44": mldsa.MLDSA44(),
	"ml-dsa-65": mldsa.MLDSA65(),
	"ml-dsa-87": mldsa.MLDSA87(),
}

// p256Prefix is the SubjectPublicKeyInfo of a P-256 key, up to its uncompressed
// point. Requiring it gives each key one spelling.
const p256Prefix = "\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00"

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
	var raw Base64
	err := raw.UnmarshalText([]byte(encoded))
	k := PublicKey{alg, string(raw)}
	switch {
	case alg == Ed25519:
		if err != nil || len(raw) != ed25519.PublicKeySize {
			return PublicKey{}, errors.New("an ed25519 key is 32 bytes in padded standard base64")
		}
	case alg == ECDSAP256:
		if err != nil || k.p256() == nil {
			return PublicKey{}, errors.New("an ecdsa-p256 key is an SPKI with an uncompressed point, in padded standard base64")
		}
	case k.PostQuantum():
		size := mldsaSizes[alg].PublicKeySize()
		if err != nil || len(raw) != size {
			return PublicKey{}, fmt.Errorf("an %s key is %d bytes in padded standard base64", alg, size)
		}
	default:
		return PublicKey{}, fmt.Errorf("this version does not know the key algorithm %.40q", alg)
	}
	return k, nil
}

// NewPublicKey returns the zero key for one that is of none of the [Algorithms].
func NewPublicKey(key crypto.PublicKey) PublicKey {
	switch key := key.(type) {
	case ed25519.PublicKey:
		if len(key) == ed25519.PublicKeySize {
			return PublicKey{Ed25519, string(key)}
		}
	case *mldsa.PublicKey:
		return PublicKey{strings.ToLower(key.Parameters().String()), string(key.Bytes())}
	case *ecdsa.PublicKey:
		if point, err := key.Bytes(); err == nil && key.Curve == elliptic.P256() {
			return PublicKey{ECDSAP256, p256Prefix + string(point)}
		}
	}
	return PublicKey{}
}

// p256 returns nil unless k is a point of that curve, in its one spelling.
func (k PublicKey) p256() *ecdsa.PublicKey {
	point, ok := strings.CutPrefix(k.raw, p256Prefix)
	if !ok {
		return nil
	}
	key, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), []byte(point))
	if err != nil {
		return nil
	}
	return key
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

// Algorithm returns one of [Algorithms].
func (k PublicKey) Algorithm() string { return k.alg }

// PostQuantum reports whether k is an ML-DSA key.
func (k PublicKey) PostQuantum() bool {
	_, ok := mldsaSizes[k.alg]
	return ok
}

// ID returns a short name for the key. It is a hint, never a reason to trust.
func (k PublicKey) ID() string {
	sum := sha256.Sum256([]byte(k.String()))
	return k.alg + ":" + hex.EncodeToString(sum[:8])
}

// Verify reports whether sig is this key's signature of message.
func (k PublicKey) Verify(message, sig []byte) bool {
	switch k.alg {
	case Ed25519:
		return ed25519.Verify(ed25519.PublicKey(k.raw), message, sig)
	case ECDSAP256:
		digest := sha256.Sum256(message)
		return ecdsa.VerifyASN1(k.p256(), digest[:], sig)
	}
	return k.PostQuantum() && k.verifyMLDSA(message, sig, "")
}

// VerifyEvents reports for each event whether it has this key's signature. For many
// events it is several times as fast as [PublicKey.Verify].
func (k PublicKey) VerifyEvents(events []*Event) []bool {
	if k.alg != Ed25519 {
		return make([]bool, len(events))
	}
	all := make([]fixedbase.Signed, len(events))
	for i, e := range events {
		all[i] = fixedbase.Signed{Message: e.Signed(), Sig: e.Sig}
	}
	return fixedbase.Verify(ed25519.PublicKey(k.raw), all)
}

// verifyMLDSA is pure ML-DSA. Only the published vectors have a context.
func (k PublicKey) verifyMLDSA(message, sig []byte, context string) bool {
	key, err := mldsa.NewPublicKey(mldsaSizes[k.alg], []byte(k.raw))
	if err != nil {
		return false
	}
	return mldsa.Verify(key, message, sig, &mldsa.Options{Context: context}) == nil
}
