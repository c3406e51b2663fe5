package forge

import (
	"crypto/ed25519"
	"crypto/sha512"
	"fmt"
	"math/big"
	"slices"

	"filippo.io/edwards25519"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// An Edge is an Ed25519 signature on which libraries are known to differ.
type Edge struct {
	Name              string
	Key, Message, Sig []byte
}

// torsion returns i times a point of order 8.
func torsion(i int) *edwards25519.Point {
	const ofOrder8 = "c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a"
	step := Must(new(edwards25519.Point).SetBytes(Hex(ofOrder8)))
	p := edwards25519.NewIdentityPoint()
	for range i {
		p.Add(p, step)
	}
	return p
}

func scalar(parts ...[]byte) *edwards25519.Scalar {
	sum := sha512.Sum512(slices.Concat(parts...))
	return Must(edwards25519.NewScalar().SetUniformBytes(sum[:]))
}

// plus adds to a little-endian number of 32 bytes.
func plus(b []byte, n *big.Int) []byte {
	b = slices.Clone(b)
	slices.Reverse(b)
	new(big.Int).Add(new(big.Int).SetBytes(b), n).FillBytes(b)
	slices.Reverse(b)
	return b
}

var (
	groupOrder, _ = new(big.Int).SetString("7237005577332262213973186563042994240857116359379907606001950938285454250989", 10)
	fieldOrder    = new(big.Int).Sub(new(big.Int).Lsh(big.NewInt(1), 255), big.NewInt(19))
)

// spellings returns the encodings of [secret]B plus a point of small order: with either sign,
// and with y unreduced where that fits.
func spellings(secret *edwards25519.Scalar, offset int) (all [][]byte) {
	p := new(edwards25519.Point).ScalarBaseMult(secret)
	y := p.Add(p, torsion(offset)).Bytes()
	sign := y[31] & 0x80
	y[31] &= 0x7f
	for _, b := range [][]byte{y, plus(y, fieldOrder)} {
		if b[31]&0x80 == 0 {
			all = append(all, append(b[:31:31], b[31]|sign), append(b[:31:31], b[31]|sign^0x80))
		}
	}
	return all
}

func signWith(secret, nonce *edwards25519.Scalar, key, r, message []byte) []byte {
	return slices.Concat(r, edwards25519.NewScalar().MultiplyAdd(scalar(r, key, message), secret, nonce).Bytes())
}

func withLargeS(sig []byte) []byte { return slices.Concat(sig[:32], plus(sig[32:], groupOrder)) }

// withTorsion signs so that only a check with the cofactor passes.
func withTorsion(key ed25519.PrivateKey, message []byte) []byte {
	expanded, nonce := sha512.Sum512(key.Seed()), scalar(key, message)
	secret := Must(edwards25519.NewScalar().SetBytesWithClamping(expanded[:32]))
	return signWith(secret, nonce, key[32:], spellings(nonce, 1)[0], message)
}

// Edges crosses keys and nonces of small, mixed and prime order, in each spelling, and adds an s that is too large.
func Edges() (edges []Edge) {
	type point struct {
		name   string
		secret *edwards25519.Scalar
		bytes  []byte
	}
	points := func(name string) (all []point) {
		for zero, secret := range []*edwards25519.Scalar{edwards25519.NewScalar(), scalar([]byte(name))} {
			for offset := range 8 {
				for i, b := range spellings(secret, offset) {
					if zero == 0 || i == 0 {
						all = append(all, point{fmt.Sprintf("%s %dB+%dT spelled %d", name, zero, offset, i), secret, b})
					}
				}
			}
		}
		return append(all, point{name + " off the curve", edwards25519.NewScalar(), plus(make([]byte, 32), big.NewInt(2))})
	}
	for _, a := range points("A") {
		for _, r := range points("R") {
			name := a.name + ", " + r.name
			sig := signWith(a.secret, r.secret, a.bytes, r.bytes, []byte(name))
			edges = append(edges, Edge{name, a.bytes, []byte(name), sig})
			if ed25519.Verify(a.bytes, []byte(name), sig) {
				edges = append(edges, Edge{name + ", s too large", a.bytes, []byte(name), withLargeS(sig)})
			}
		}
	}
	return edges
}
