package format

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"filippo.io/mldsa"
	"golang.org/x/mod/sumdb/note"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func keyFromSeed(seed string) PrivateKey { return PrivateKey(ed25519.NewKeyFromSeed(Hex(seed))) }

var testKey = keyFromSeed(strings.Repeat("07", 32))

func TestJCSVectors(t *testing.T) {
	inputs := Must(filepath.Glob(Shared(t, "standards/jcs/input/*.json")))
	Equal(t, len(inputs), 6, "the number of vectors")
	for _, input := range inputs {
		want := Must(os.ReadFile(Shared(t, "standards/jcs/output/"+filepath.Base(input))))
		Equal(t, string(Must(canonical(Must(os.ReadFile(input))))), string(want), filepath.Base(input))
	}
}

func TestJCSNumberVectors(t *testing.T) {
	for file, count := range map[string]int{"es6-numbers-10k.csv": 10000, "rfc8785-appendix-b.csv": 26} {
		rows := strings.Fields(string(Must(os.ReadFile(Shared(t, "standards/jcs/"+file)))))
		Equal(t, len(rows), count, "the number of vectors")
		for _, row := range rows {
			bits, want, _ := strings.Cut(row, ",")
			meta, err := MarshalMeta(map[string]any{"n": math.Float64frombits(Must(strconv.ParseUint(bits, 16, 64)))})
			if want == "ERROR" {
				Refused(t, err, "JSON has no number")
				continue
			}
			Equal(t, string(meta), `{"n":`+want+`}`, bits)
			// A verifier accepts every number as JCS prints it.
			Equal(t, string(Must(canonical(meta))), string(meta), "the second canonical form")
		}
	}
}

func TestEd25519Vectors(t *testing.T) {
	tested := 0
	for _, v := range SharedJSON[[]struct{ Alg, Seed, Public, Message, Signature string }](t, "standards/ed25519/rfc8032.json") {
		key := keyFromSeed(v.Seed)
		public := Must(ParsePublicKey("ed25519:" + base64.StdEncoding.EncodeToString(Hex(v.Public))))
		Equal(t, key.Public(), public, "the public key")
		Equal(t, public.Verify(Hex(v.Message), Hex(v.Signature)), v.Alg == "Ed25519", "the verdict on "+v.Alg)
		if v.Alg == "Ed25519" {
			Equal(t, string(key.Sign(Hex(v.Message))), string(Hex(v.Signature)), "the signature")
			tested++
		}
	}
	Equal(t, tested, 5, "the number of vectors")
}

func TestDSSEVector(t *testing.T) {
	v := SharedJSON[struct {
		PAE, XDecimal, YDecimal string
		Envelope                Envelope
	}](t, "standards/dsse/protocol-vector.json")
	Equal(t, string(v.Envelope.pae()), v.PAE, "the PAE")
	point := []byte{4}
	for _, decimal := range []string{v.XDecimal, v.YDecimal} {
		n, _ := new(big.Int).SetString(decimal, 10)
		point = append(point, n.FillBytes(make([]byte, 32))...)
	}
	digest, sig := sha256.Sum256(v.Envelope.pae()), v.Envelope.Signatures[0].Sig
	valid := ecdsa.Verify(Must(ecdsa.ParseUncompressedPublicKey(elliptic.P256(), point)), digest[:],
		new(big.Int).SetBytes(sig[:32]), new(big.Int).SetBytes(sig[32:]))
	Equal(t, valid, true, "the published signature over our PAE")
}

// vkey returns the name and key of a verifier key.
func vkey(text string) (string, PublicKey) {
	parts := strings.SplitN(text, "+", 3)
	return parts[0], PublicKey{Ed25519, string(Must(base64.StdEncoding.DecodeString(parts[2]))[1:])}
}

func TestSignedNoteVectors(t *testing.T) {
	vectors := SharedJSON[[]struct{ VKey, Note string }](t, "standards/c2sp/signed-notes.json")
	Equal(t, len(vectors), 3, "the number of vectors")
	for _, v := range vectors {
		name, key := vkey(v.VKey)
		text, lines, err := splitNote(v.Note)
		OK(t, err)
		Equal(t, lines[0].Hash, Checkpoint{Origin: name}.lineKinds(key)[1].id, "the key id")
		Equal(t, key.Verify([]byte(text), Must(base64.StdEncoding.DecodeString(lines[0].Base64))[4:]), true, "the signature")
	}
}

func TestRealCosignedCheckpoint(t *testing.T) {
	v := SharedJSON[struct {
		LogVKey, Checkpoint string
		Witnesses           []struct {
			VKey      string
			Timestamp int64
		}
	}](t, "standards/c2sp/real-cosigned-checkpoint.json")
	_, key := vkey(v.LogVKey)
	n := Must(ParseNote(v.Checkpoint))
	Equal(t, n.Size, 4026479, "the size")
	Equal(t, Must(n.SignedBy(key)), true, "signed by the log")
	Equal(t, Must(n.SignedBy(testKey.Public())), false, "signed by another key")

	Equal(t, len(v.Witnesses), 3, "the witnesses")
	grown := Must(ParseNote(strings.Replace(v.Checkpoint, "4026479", "4026480", 1)))
	for _, w := range v.Witnesses {
		key := Must(ParseWitnessKey(w.VKey))
		cosignature := Must(n.CosignedBy(key))
		Equal(t, key.String(), w.VKey, "the key's one spelling")
		Equal(t, cosignature.At.Unix(), w.Timestamp, "its time")
		Equal(t, strings.Contains(v.Checkpoint, cosignature.Line), true, "its line")
		_, err := grown.CosignedBy(key)
		Refused(t, err, "is not valid")
	}
}

func TestStockToolsReadOurCheckpoints(t *testing.T) {
	c := Checkpoint{"example/acme", 7, Hash{1}}
	verifier := Must(note.NewVerifier(Must(note.NewEd25519VerifierKey(c.Origin, ed25519.PublicKey(testKey.Public().raw)))))
	Equal(t, Must(note.Open([]byte(c.Sign(testKey)), note.VerifierList(verifier))).Text, c.text(), "the text")
}

type acvp[T any] struct {
	TestGroups []struct {
		ParameterSet string
		Tests        []T
	}
}

func mldsaPublic(parameterSet, key string) PublicKey {
	return Must(ParsePublicKey(strings.ToLower(parameterSet) + ":" + base64.StdEncoding.EncodeToString(Hex(key))))
}

func TestMLDSAKeyVectors(t *testing.T) {
	tested := 0
	for _, group := range SharedJSON[acvp[struct{ Seed, PK string }]](t, "standards/mldsa/keyGen-subset.json").TestGroups {
		for _, v := range group.Tests {
			want := mldsaPublic(group.ParameterSet, v.PK)
			signer := NewSigner(Must(mldsa.NewPrivateKey(mldsaSizes[want.alg], Hex(v.Seed))))
			Equal(t, signer.Public(), want, "the public key")
			tested++
		}
	}
	Equal(t, tested, 15, "the number of vectors")
}

func TestMLDSASignatureVectors(t *testing.T) {
	type vector struct {
		PK, Message, Context, Signature string
		TestPassed                      bool
	}
	verdicts := map[bool]int{}
	for _, group := range SharedJSON[acvp[vector]](t, "standards/mldsa/sigVer-external-pure.json").TestGroups {
		for _, v := range group.Tests {
			key := mldsaPublic(group.ParameterSet, v.PK)
			Equal(t, key.verifyMLDSA(Hex(v.Message), Hex(v.Signature), string(Hex(v.Context))), v.TestPassed, "the verdict")
			Equal(t, key.Verify(Hex(v.Message), Hex(v.Signature)), v.TestPassed && v.Context == "", "the verdict with no context")
			verdicts[v.TestPassed]++
		}
	}
	Equal(t, [2]int{verdicts[true], verdicts[false]}, [2]int{9, 36}, "the valid and invalid vectors")
}

func TestEachAlgorithmVerifiesOnlyItsOwnSignature(t *testing.T) {
	message := []byte("message")
	signers := map[string]Signer{}
	for _, algorithm := range Algorithms {
		signers[algorithm] = NewSigner(Must(GenerateKey(algorithm)))
	}
	for algorithm, signer := range signers {
		key := Must(ParsePublicKey(signer.Public().String()))
		Equal(t, key.Algorithm(), algorithm, "the algorithm")
		Equal(t, key.Verify([]byte("massage"), signer.Sign(message)), false, "the verdict on another message")
		for other := range signers {
			Equal(t, key.Verify(message, signers[other].Sign(message)), other == algorithm, algorithm+" on "+other)
			_, err := ParsePublicKey(strings.Replace(key.String(), algorithm, other, 1))
			Equal(t, err == nil, other == algorithm, algorithm+" passing as "+other)
		}
	}
}

func TestP256KeysAreSPKI(t *testing.T) {
	private := Must(GenerateKey("ecdsa-p256")).(*ecdsa.PrivateKey)
	spki := Must(x509.MarshalPKIXPublicKey(private.Public()))
	Equal(t, NewSigner(private).Public().String(), "ecdsa-p256:"+base64.StdEncoding.EncodeToString(spki), "the key text")
	spki[len(spki)-1] ^= 1 // off the curve
	for _, bad := range [][]byte{spki, Must(private.PublicKey.Bytes()), nil} {
		_, err := ParsePublicKey("ecdsa-p256:" + base64.StdEncoding.EncodeToString(bad))
		Refused(t, err, "SPKI")
	}
}
