package batchsign

import (
	"bytes"
	"crypto/ed25519"
	"testing"

	"pgregory.net/rapid"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestTheSameBytesAsTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key := ed25519.NewKeyFromSeed(rapid.SliceOfN(rapid.Byte(), 32, 32).Draw(t, "seed"))
		messages := rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 0, 300), 0, 70).Draw(t, "messages")
		sigs := Sign(key, messages)
		Equal(t, len(sigs), len(messages), "the signatures")
		for i, message := range messages {
			if want := ed25519.Sign(key, message); !bytes.Equal(sigs[i], want) {
				t.Fatalf("signature %d is %x, want %x", i, sigs[i], want)
			}
		}
	})
}

func TestPublishedVectors(t *testing.T) {
	n := 0
	for _, v := range SharedJSON[[]struct{ Alg, Seed, Message, Signature string }](t, "standards/ed25519/rfc8032.json") {
		if v.Alg == "Ed25519" {
			sigs := Sign(ed25519.NewKeyFromSeed(Hex(v.Seed)), [][]byte{nil, Hex(v.Message), {1}, {2}, {3}})
			Equal(t, string(sigs[1]), string(Hex(v.Signature)), "the signature")
			n++
		}
	}
	Equal(t, n, 5, "the vectors")
}
