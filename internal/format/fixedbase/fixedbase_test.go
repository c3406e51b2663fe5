package fixedbase_test

import (
	"crypto/ed25519"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/deedlog/deedlog/internal/format/fixedbase"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/forge"
)

// same fails unless the tables alone, and Verify, give the standard library's verdicts. It returns how many are valid.
func same(t *testing.T, key []byte, all []fixedbase.Signed) (valid int) {
	t.Helper()
	alone, whole := fixedbase.ByTables(key)(all...), fixedbase.Verify(key, all)
	for i, s := range all {
		want := ed25519.Verify(key, s.Message, s.Sig)
		if alone[i] != want || whole[i] != want {
			t.Fatalf("key %x, message %q, signature %x: the tables say %v and Verify %v, want %v", key, s.Message, s.Sig, alone[i], whole[i], want)
		}
		if want {
			valid++
		}
	}
	return valid
}

func TestEdgeCases(t *testing.T) {
	edges, byKey := forge.Edges(), map[string][]fixedbase.Signed{}
	for _, e := range edges {
		byKey[string(e.Key)] = append(byKey[string(e.Key)], fixedbase.Signed{Message: e.Message, Sig: e.Sig})
		// Whether a point of small order passes depends on the message.
		for i := range 8 {
			byKey[string(e.Key)] = append(byKey[string(e.Key)], fixedbase.Signed{Message: []byte{byte(i)}, Sig: e.Sig})
		}
	}
	valid := 0
	for key, all := range byKey {
		valid += same(t, []byte(key), all)
	}
	Equal(t, len(edges) > 1000 && valid > 200, true, fmt.Sprint(len(edges), " edge cases, and valid among their variants: ", valid))
}

func TestPublishedVectors(t *testing.T) {
	valid := 0
	for _, v := range SharedJSON[[]struct{ Public, Message, Signature string }](t, "standards/ed25519/rfc8032.json") {
		valid += same(t, Hex(v.Public), []fixedbase.Signed{{Message: Hex(v.Message), Sig: Hex(v.Signature)}})
	}
	Equal(t, valid, 5, "the vectors of pure Ed25519")
}

// Each bad signature sits between good ones, which share its inversion.
func TestDamagedSignaturesAmongGoodOnes(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	public, private, _ := ed25519.GenerateKey(random)
	var all []fixedbase.Signed
	for bit := range 8 * ed25519.SignatureSize {
		message := make([]byte, 1+bit%300)
		Must(random.Read(message))
		sig := ed25519.Sign(private, message)
		flipped := slices.Clone(sig)
		flipped[bit/8] ^= 1 << (bit % 8)
		for _, s := range [][2][]byte{{message, sig}, {message, flipped}, {message[1:], sig}, {message, sig[:bit/8]}, {message, append(sig, 0)}} {
			all = append(all, fixedbase.Signed{Message: s[0], Sig: s[1]})
		}
	}
	Equal(t, same(t, public, all), len(all)/5, "the valid signatures")
	Equal(t, same(t, public, nil), 0, "those of an empty list")
}

func FuzzSameVerdict(f *testing.F) {
	var keys [][]byte
	var verifiers []func(...fixedbase.Signed) []bool
	for _, e := range forge.Edges() {
		if len(keys) == 0 || !slices.Equal(keys[len(keys)-1], e.Key) {
			keys, verifiers = append(keys, e.Key), append(verifiers, fixedbase.ByTables(e.Key))
		}
		if ed25519.Verify(e.Key, e.Message, e.Sig) {
			f.Add(uint8(len(keys)-1), e.Message, e.Sig)
		}
	}
	f.Fuzz(func(t *testing.T, key uint8, message, sig []byte) {
		i := int(key) % len(keys)
		Equal(t, verifiers[i](fixedbase.Signed{Message: message, Sig: sig})[0], ed25519.Verify(keys[i], message, sig), "the verdict")
	})
}
