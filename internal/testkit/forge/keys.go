package forge

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"time"

	"filippo.io/mldsa"
	"github.com/digitorus/timestamp"
	"golang.org/x/mod/sumdb/note"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
)

// Keys is the time authorities. All other keys follow from their names.
type Keys struct {
	authorities map[string]*services.Authority
	tokens      map[request][]byte // so that one recipe always gives the same bytes
}

// NewKeys makes them. A trust file pins the root of its recipe's authority, unless that is "unpinned".
func NewKeys() *Keys {
	withRSA := services.NewAuthorityOf(func() crypto.Signer { return Must(rsa.GenerateKey(rand.Reader, 2048)) })
	withP256 := services.NewAuthority()
	return &Keys{tokens: map[request][]byte{}, authorities: map[string]*services.Authority{
		"p256":     withP256,
		"unpinned": services.NewAuthority(),
		"p384":     services.NewAuthorityOf(func() crypto.Signer { return Must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)) }),
		"rsa":      withRSA,
		"any-use":  services.NewAuthority(func(c *x509.Certificate) { c.ExtraExtensions = services.Usage(false, 8) }),
		"not-yet":  services.NewAuthority(func(c *x509.Certificate) { c.NotBefore = day(Last) }),

		"pss":                   withRSA.With(services.PSS),
		"pss-long-salt":         withRSA.With(services.PSSLongSalt),
		"attribute-certificate": withP256.With(services.AttributeCertificate),
		"ocsp-response":         withP256.With(services.OCSPResponse),
		"odd-certificate":       withP256.With(services.OddCertificate),
	}}
}

// keyNames are those that a "keys" part may list. Any other name is an Ed25519 key that nobody pins.
var keyNames = []string{
	"old", "next", "new-event", "checkpoint", "new-checkpoint", "stranger",
	"ecdsa-p256", "ml-dsa-44", "ml-dsa-65", "ml-dsa-87", "witness-a", "witness-b", "witness-c",
}

// A signer is deterministic.
type signer struct {
	public crypto.PublicKey
	sign   func(message []byte) ([]byte, error)
}

func (s signer) Public() format.PublicKey   { return format.NewPublicKey(s.public) }
func (s signer) Sign(message []byte) []byte { return Must(s.sign(message)) }

// Key returns the key of that name. After "old", "+torsion" or "+large-s" makes it sign as only some libraries accept.
func Key(name string) format.Signer {
	oddSigners := map[string]func(ed25519.PrivateKey, []byte) []byte{
		"old+torsion": withTorsion,
		"old+large-s": func(key ed25519.PrivateKey, message []byte) []byte { return withLargeS(ed25519.Sign(key, message)) },
	}
	if sign, ok := oddSigners[name]; ok {
		old := ed25519.PrivateKey(edKey("old"))
		return signer{old.Public(), func(message []byte) ([]byte, error) { return sign(old, message), nil }}
	}
	seed := sha256.Sum256([]byte(name))
	sizes := map[string]mldsa.Parameters{"ml-dsa-44": mldsa.MLDSA44(), "ml-dsa-65": mldsa.MLDSA65(), "ml-dsa-87": mldsa.MLDSA87()}
	if size, ok := sizes[name]; ok {
		key := Must(mldsa.NewPrivateKey(size, seed[:]))
		return signer{key.PublicKey(), func(message []byte) ([]byte, error) { return key.SignDeterministic(message, nil) }}
	}
	if name == format.ECDSAP256 {
		key := Must(ecdsa.ParseRawPrivateKey(elliptic.P256(), seed[:]))
		return signer{key.Public(), func(message []byte) ([]byte, error) {
			digest := sha256.Sum256(message)
			return key.Sign(nil, digest[:], crypto.SHA256)
		}}
	}
	return edKey(name)
}

func edKey(name string) format.PrivateKey {
	seed := sha256.Sum256([]byte(name))
	return format.PrivateKey(ed25519.NewKeyFromSeed(seed[:]))
}

func witnessKey(name string) (format.WitnessKey, error) {
	plain, _ := note.NewEd25519VerifierKey(name+".example", ed25519.PublicKey(edKey(name)[32:]))
	return format.ParseWitnessKey(plain)
}

var contract = format.Contract{ChainID: 31337, Address: format.Address{0xde, 0xed}}

func (k *Keys) trust(r *Recipe) []byte {
	t := format.Trust{
		Format: format.TrustFormat, Ledger: "example",
		EventKeys: []format.EventKey{
			{Key: Key("old").Public(), LastSeq: map[string]uint64{"acme": 11}},
			{Key: Key("next").Public()},
		},
		CheckpointKeys: []format.CheckpointKey{{Key: Key("checkpoint").Public()}},
	}
	if r.Beside != "" {
		t.EventKeys[0].LastSeq[r.Beside] = 11
	}
	if r.OldTrust {
		t.EventKeys = []format.EventKey{{Key: Key("old").Public()}}
	}
	if r.Algorithm != "" {
		t.CheckpointKeys = append(t.CheckpointKeys, format.CheckpointKey{Key: Key(r.Algorithm).Public(), Required: true})
		t.SealKeys = []format.SealKey{{Key: Key(r.Algorithm).Public()}}
	}
	r.replaceKeys(&t)
	if r.Authority != "" {
		pinned := r.Authority
		if pinned == "unpinned" {
			pinned = "p256"
		}
		root, _ := pem.Decode(k.authorities[pinned].Root)
		t.TimestampRoots = []format.TimestampRoot{{Certificate: root.Bytes}}
		t.Contracts = []format.Contract{contract}
		t.WitnessQuorum = 2
		for _, name := range []string{"witness-a", "witness-b", "witness-c"} {
			t.Witnesses = append(t.Witnesses, format.Witness{Key: Must(witnessKey(name))})
		}
	}
	return append(format.Encode(t), '\n')
}

// replaceKeys retires and revokes keys, as a ledger does.
func (r *Recipe) replaceKeys(t *format.Trust) {
	names := slices.Concat(r.Retired, r.Revoked)
	if slices.Contains(names, "next") && !r.OldTrust {
		t.EventKeys[1].LastSeq = map[string]uint64{}
		for tenant := range t.EventKeys[0].LastSeq {
			t.EventKeys[1].LastSeq[tenant] = Last + 1
		}
		t.EventKeys = append(t.EventKeys, format.EventKey{Key: Key("new-event").Public()})
	}
	if r.LostAfter > 0 && !r.OldTrust {
		t.EventKeys[1].LastSeq = map[string]uint64{"acme": r.LostAfter}
		t.EventKeys = append(t.EventKeys, format.EventKey{Key: Key("new-event").Public()})
	}
	if slices.Contains(names, r.Algorithm) {
		t.CheckpointKeys[1].Required = false
	}
	if slices.Contains(names, "checkpoint") {
		t.CheckpointKeys = append(t.CheckpointKeys, format.CheckpointKey{Key: Key("new-checkpoint").Public()})
	}
	t.MarkKeys(publicKeys(names), publicKeys(r.Revoked))
}

func publicKeys(names []string) (keys []format.PublicKey) {
	for _, name := range names {
		keys = append(keys, Key(name).Public())
	}
	return keys
}

// A request is what a time authority is to say.
type request struct {
	Authority string `json:"authority"`
	Note      string `json:"note"`
	Time      int64  `json:"time"`
	Accuracy  int64  `json:"accuracy"`
	// Bare leaves the intermediate certificate out of the token, and Beside adds it to the evidence.
	Bare   bool `json:"bare"`
	Beside bool `json:"beside"`
}

func (k *Keys) timestamp(q request) (evidence format.TimestampEvidence) {
	authority, ok := k.authorities[q.Authority]
	if !ok {
		authority = k.authorities["unpinned"]
	}
	if k.tokens[q] == nil {
		const year9999 = 253370764800
		response := authority.Response([]byte(q.Note), time.Unix(min(max(q.Time, 0), year9999), 0), func(s *timestamp.Timestamp) {
			s.Accuracy = time.Duration(min(max(q.Accuracy, 0), 1e6)) * time.Second
			if q.Bare {
				s.Certificates = nil
			}
		})
		k.tokens[q] = services.TokenOf(response)
	}
	if q.Beside {
		intermediate, _ := pem.Decode(authority.Intermediate)
		evidence.Certificates = []format.Base64{intermediate.Bytes}
	}
	evidence.Token = k.tokens[q]
	return evidence
}
