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
	if len(name) > 255 || strings.ContainsFunc(name, unicode.IsControl) {
		return WitnessKey{}
	}
	plain, _ := note.NewEd25519VerifierKey(name, []byte(raw)) // empty for a bad key, and then no verifier
	if _, err := note.NewVerifier(plain); err != nil {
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
	key, ok := parseCosignerKey(vkey)
	if !ok {
		return WitnessKey{}, fmt.Errorf("%.100q is not a witness's Ed25519 key, which is written NAME+8 hex digits+base64", vkey)
	}
	return key, nil
}

// parseCosignerKey takes the name and the key, and checks the id and the type by writing the key again.
func parseCosignerKey(vkey string) (key WitnessKey, ok bool) {
	parts := strings.SplitN(vkey, "+", 3)
	if len(parts) != 3 {
		return WitnessKey{}, false
	}
	var typeAndKey Base64
	err := typeAndKey.UnmarshalText([]byte(parts[2]))
	if err != nil || len(typeAndKey) == 0 {
		return WitnessKey{}, false
	}
	key = newWitnessKey(parts[0], string(typeAndKey[1:]))
	return key, key.String() == vkey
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
	*k, err = ParseWitnessKey(string(text))
	if err != nil {
		return err
	}
	if k.String() != string(text) {
		return fmt.Errorf("write this witness's key as %s", k)
	}
	return nil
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
		}
		if line.Hash != verifier.KeyHash() {
			continue
		}
		at, valid := n.verifyCosignature(verifier, line)
		if !valid {
			return nil, errors.New("the cosignature of the witness " + key.name + " is not valid")
		}
		if first == nil || at.Before(first.At) {
			first = &Cosignature{Witness: key, At: at.UTC(), Line: signatureLine(line.Name, idAndSigOf(line))}
		}
	}
	return first, nil
}

// verifyCosignature returns the time that a line states, and whether it is signed and has a time that can be written.
func (n *Note) verifyCosignature(verifier note.Verifier, line note.Signature) (at time.Time, valid bool) {
	if !verifier.Verify([]byte(n.text()), idAndSigOf(line)[keyIDSize:]) {
		return time.Time{}, false
	}
	const year10000 = 253402300800
	at, _ = cosig.CoSigV1Timestamp(line) // a malformed line gives the Unix time 0
	return at, at.Unix() > 0 && at.Unix() < year10000
}
