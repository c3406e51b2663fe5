// Package fixedbase verifies many Ed25519 signatures by one key, several times as
// fast as crypto/ed25519 and with its verdict on every input.
//
// A signature (R, s) by the key A is valid if s is below the group's order and
// [s]B - [k]A encodes to R, where k hashes R, A and the message. Most of that work is
// doubling. With tables of the multiples of B and of -A, none is left.
//
// This is not batch verification, whose libraries disagree about points of small order:
// each signature gets that very equation. Only public values are handled, so the
// variable time is safe. Never use these tables to sign.
package fixedbase

import (
	"crypto/ed25519"
	"crypto/sha512"
	"sync"

	"filippo.io/edwards25519"
)

// Signed is a message with its signature.
type Signed struct{ Message, Sig []byte }

// Verify returns what [ed25519.Verify] returns for each.
func Verify(key ed25519.PublicKey, all []Signed) []bool {
	valid := make([]bool, len(all))
	if t := tableFor(key, len(all)); t != nil {
		t.verify(key, all, valid)
	}
	// So the tables never raise an alarm, even if a bit of them has flipped.
	for i, s := range all {
		valid[i] = valid[i] || ed25519.Verify(key, s.Message, s.Sig)
	}
	return valid
}

var baseTable = sync.OnceValue(func() *table { return newTable(edwards25519.NewGeneratorPoint()) })

// keyTable returns the table of -A, or nil if the key is not on the curve.
func keyTable(key []byte) *table {
	a, err := new(edwards25519.Point).SetBytes(key)
	if err != nil {
		return nil
	}
	return newTable(a.Negate(a))
}

func (t *table) verify(key []byte, all []Signed, valid []bool) {
	points, hash := make([]Point, len(all)), sha512.New()
	var digest [sha512.Size]byte
	for i, signed := range all {
		points[i] = identity()
		if len(signed.Sig) != ed25519.SignatureSize {
			continue
		}
		s, err := new(edwards25519.Scalar).SetCanonicalBytes(signed.Sig[32:])
		if err != nil {
			continue
		}
		hash.Reset()
		hash.Write(signed.Sig[:32])
		hash.Write(key)
		hash.Write(signed.Message)
		k, _ := new(edwards25519.Scalar).SetUniformBytes(hash.Sum(digest[:0])) // it takes any 64 bytes
		points[i].addMultiple(baseTable(), s)
		points[i].addMultiple(t, k)
		valid[i] = true
	}
	for i, r := range Encode(points) {
		valid[i] = valid[i] && r == [32]byte(all[i].Sig)
	}
}

const (
	worthwhile = 256 // signatures, which take as long without tables as making those does
	maxKeys    = 4   // a table is 1.6 MB
)

type usedKey struct {
	signatures int
	table      func() *table
}

var (
	mu   sync.Mutex
	used = map[string]*usedKey{}
)

// tableFor counts n more signatures by a key, and returns its table once that pays.
func tableFor(key []byte, n int) *table {
	name := string(key)
	mu.Lock()
	u := used[name]
	if u == nil {
		if len(used) == maxKeys {
			clear(used)
		}
		u = &usedKey{table: sync.OnceValue(func() *table { return keyTable([]byte(name)) })}
		used[name] = u
	}
	u.signatures = min(u.signatures+n, worthwhile)
	pays := u.signatures == worthwhile
	mu.Unlock()
	if !pays {
		return nil
	}
	return u.table()
}
