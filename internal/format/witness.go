package format

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	cosig "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"
)

// MaxWitnesses is how many witnesses a trust file may pin.
const MaxWitnesses = 32

// A WitnessKey is the C2SP verifier key of a witness's Ed25519 cosignatures
// (type 0x04). Keys compare with ==.
type WitnessKey struct{ name, raw string }

// newWitnessKey returns the zero key unless the name and the Ed25519 key are usable.
func newWitnessKey(name, raw string) WitnessKey {
	plain, _ := note.NewEd25519VerifierKey(name, []byte(raw))
	if _, err := note.NewVerifier(plain); err != nil || len(name) > 255 || strings.ContainsFunc(name, unicode.IsControl) {
		return WitnessKey{}
	}
	return WitnessKey{name, raw}
}

// ParseWitnessKey parses a verifier key. Some witnesses publish theirs as a plain
// Ed25519 key (type 0x01), which stands for the same.
func ParseWitnessKey(vkey string) (WitnessKey, error) {
	if converted, err := cosig.VKeyToCosignatureV1(vkey); err == nil {
		vkey = converted
	}
	var raw Base64
	if parts := strings.SplitN(vkey, "+", 3); len(parts) == 3 && raw.UnmarshalText([]byte(parts[2])) == nil && len(raw) > 0 {
		if key := newWitnessKey(parts[0], string(raw[1:])); key.String() == vkey {
			return key, nil
		}
	}
	return WitnessKey{}, fmt.Errorf("%.100q is not a witness's Ed25519 key, which is written NAME+8 hex digits+base64", vkey)
}

// Name returns the name on the witness's lines.
func (k WitnessKey) Name() string { return k.name }

func (k WitnessKey) String() string {
	plain, _ := note.NewEd25519VerifierKey(k.name, []byte(k.raw))
	vkey, _ := cosig.VKeyToCosignatureV1(plain) // empty for the zero key
	return vkey
}

// MarshalText implements [encoding.TextMarshaler].
func (k WitnessKey) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler]. It takes only type 0x04.
func (k *WitnessKey) UnmarshalText(text []byte) (err error) {
	if *k, err = ParseWitnessKey(string(text)); err == nil && k.String() != string(text) {
		err = fmt.Errorf("write this witness's key as %s", k)
	}
	return err
}

// A Cosignature is a witness's word that, at a time, a checkpoint extended all
// that it had seen of the log.
type Cosignature struct {
	Witness WitnessKey
	At      time.Time
	Line    string
}

// CosignedBy returns the witness's earliest cosignature, or nil. It is an error
// if any line has the key's name and id and does not verify.
func (n *Note) CosignedBy(key WitnessKey) (first *Cosignature, err error) {
	for _, line := range n.lines {
		if line.Name != key.name {
			continue
		}
		verifier, err := cosig.NewVerifierForCosignatureV1(key.String())
		if err != nil {
			return nil, err
		} else if line.Hash != verifier.KeyHash() {
			continue
		}
		var sig Base64
		at, _ := cosig.CoSigV1Timestamp(line)
		const year10000 = 253402300800
		if sig.UnmarshalText([]byte(line.Base64)) != nil || !verifier.Verify([]byte(n.text()), sig[4:]) || at.Unix() <= 0 || at.Unix() >= year10000 {
			return nil, errors.New("the cosignature of the witness " + key.name + " is not valid")
		}
		if first == nil || at.Before(first.At) {
			first = &Cosignature{key, at.UTC(), signatureLine(line.Name, sig)}
		}
	}
	return first, nil
}
