package bench

import (
	"crypto/sha256"
	"encoding/base64"
	"strings"

	"github.com/cloudflare/circl/sign/bls"
	"github.com/zeebo/blake3"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func hashes(b *bench) {
	b.Method = "The functions of the two suites, on one core, each for a fifth of a second in turn. A warm-up and 5 repeats."
	b.repeat(func() {
		for _, size := range []int{65, 400, 4 << 10, 64 << 10, 1 << 20} {
			input := make([]byte, size)
			for _, h := range []struct {
				name string
				sum  func([]byte) [32]byte
			}{{"SHA-256", sha256.Sum256}, {"BLAKE3", blake3.Sum256}, {"Keccak-256", merkle.Keccak256}} {
				b.table("hashes").add(h.name, counted(size, "bytes"), "MB/s", float64(size)/perCall(func() { h.sum(input) }))
			}
		}
	})
}

type scheme struct {
	name    string
	keySize int
	sign    func(message []byte) []byte
	verify  func(message, sig []byte) bool
}

func schemes() (all []scheme) {
	for _, algorithm := range format.Algorithms {
		signer := format.NewSigner(Must(format.GenerateKey(algorithm)))
		key := Must(base64.StdEncoding.DecodeString(strings.TrimPrefix(signer.Public().String(), algorithm+":")))
		all = append(all, scheme{"`" + algorithm + "`", len(key), signer.Sign, signer.Public().Verify})
	}
	private := Must(bls.KeyGen[bls.KeyG1SigG2]([]byte(note), nil, nil))
	public := private.PublicKey()
	return append(all, scheme{
		"BLS12-381", len(Must(public.MarshalBinary())),
		func(message []byte) []byte { return bls.Sign(private, message) },
		func(message, sig []byte) bool { return bls.Verify(public, message, sig) },
	})
}

func signatures(b *bench) {
	b.Method = "One signature at a time on one core, each operation for a fifth of a second in turn. All but BLS are the product's own functions for a seal or a checkpoint, " +
		"which parse the public key each time. BLS is CIRCL's, with keys in G1. A warm-up and 5 repeats."
	t, all, message := b.table("signatures"), schemes(), make([]byte, 82)
	b.repeat(func() {
		for _, s := range all {
			sig, valid := s.sign(message), true
			t.add(s.name, "sign", micros, perCall(func() { s.sign(message) }))
			t.add(s.name, "verify", micros, perCall(func() { valid = s.verify(message, sig) && valid }))
			Equal(b, valid && !s.verify(message[1:], sig), true, "whether "+s.name+" accepts that message alone")
		}
	})
	for _, s := range all {
		longest := 0 // ECDSA's varies
		for range pick(64, 1) {
			longest = max(longest, len(s.sign(message)))
		}
		t.count(s.name, "public key", "bytes", float64(s.keySize))
		t.count(s.name, "signature", "bytes", float64(longest))
	}
}
