// Package batchsign makes the very signatures of crypto/ed25519, several at a time.
//
// A third of a signature's cost is the field inversion that encodes its point R. Here all
// the signatures of a call share one. The rest is RFC 8032, section 5.1.6, on the
// constant-time arithmetic that the standard library has too.
package batchsign

import (
	"crypto/ed25519"
	"crypto/fips140"
	"crypto/sha512"

	"filippo.io/edwards25519"

	"github.com/deedlog/deedlog/internal/format/fixedbase"
)

// Sign returns what [ed25519.Sign] returns for each message.
func Sign(key ed25519.PrivateKey, messages [][]byte) [][]byte {
	sigs := make([][]byte, len(messages))
	// For so few, the table of multiples that the first call makes may never pay.
	if len(messages) < 5 || fips140.Enabled() {
		for i, message := range messages {
			sigs[i] = ed25519.Sign(key, message)
		}
		return sigs
	}
	expanded := sha512.Sum512(key[:ed25519.SeedSize])
	secret, _ := new(edwards25519.Scalar).SetBytesWithClamping(expanded[:32]) // it takes any 32 bytes
	prefix, public := expanded[32:], key[ed25519.SeedSize:]

	nonces, points := make([]edwards25519.Scalar, len(messages)), make([]fixedbase.Point, len(messages))
	for i, message := range messages {
		x, y, z, _ := new(edwards25519.Point).ScalarBaseMult(hash(&nonces[i], prefix, message)).ExtendedCoordinates()
		points[i] = fixedbase.Point{X: *x, Y: *y, Z: *z}
	}
	for i, r := range fixedbase.Encode(points) {
		s := hash(new(edwards25519.Scalar), r[:], public, messages[i])
		sigs[i] = append(r[:], s.MultiplyAdd(s, secret, &nonces[i]).Bytes()...)
	}
	return sigs
}

func hash(into *edwards25519.Scalar, parts ...[]byte) *edwards25519.Scalar {
	h := sha512.New()
	for _, part := range parts {
		h.Write(part)
	}
	into, _ = into.SetUniformBytes(h.Sum(make([]byte, 0, sha512.Size))) // it takes any 64 bytes
	return into
}
