package format

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
)

const checkpointDomain = "olivares.audit.checkpoint.v1"

// A Checkpoint commits to the first Size events of a tenant.
type Checkpoint struct {
	Origin string
	Size   uint64
	Root   Hash
}

func (c Checkpoint) text() string {
	return fmt.Sprintf("%s\n%d\n%s\n", c.Origin, c.Size, base64.StdEncoding.EncodeToString(c.Root[:]))
}

// A lineKind is one of the two ways in which a key signs a checkpoint.
type lineKind struct {
	id      uint32
	message []byte
}

// lineKinds returns the domain-separated line, which a key of any algorithm can
// make, and for an Ed25519 key the standard line, which witnesses read.
func (c Checkpoint) lineKinds(key PublicKey) []lineKind {
	id := func(suffix string) uint32 {
		sum := sha256.Sum256([]byte(c.Origin + "\n" + suffix))
		return binary.BigEndian.Uint32(sum[:])
	}
	kinds := []lineKind{{id("\xff" + checkpointDomain + key.String()), lp(lp(nil, checkpointDomain), c.text())}}
	if key.alg == Ed25519 {
		kinds = append(kinds, lineKind{id("\x01" + key.raw), []byte(c.text())})
	}
	return kinds
}

// Sign returns the checkpoint as a C2SP signed note, with every line of each key.
func (c Checkpoint) Sign(keys ...Signer) string {
	var signed strings.Builder
	signed.WriteString(c.text() + "\n")
	for _, key := range keys {
		for _, kind := range c.lineKinds(key.Public()) {
			signed.WriteString(signatureLine(c.Origin, kind.join(key.Sign(kind.message))))
		}
	}
	return signed.String()
}

func (k lineKind) join(sig []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, k.id), sig...)
}

func signatureLine(name string, idAndSig []byte) string {
	return "— " + name + " " + base64.StdEncoding.EncodeToString(idAndSig) + "\n"
}

// Line returns the line of a key that is not in memory, for which sign is called.
func (c Checkpoint) Line(key PublicKey, sign func(message []byte) ([]byte, error)) (string, error) {
	kind := c.lineKinds(key)[0]
	sig, err := sign(kind.message)
	return signatureLine(c.Origin, kind.join(sig)), err
}

// WithLine returns the checkpoint as a note with one line, from [Note.StandardLine].
func (c Checkpoint) WithLine(idAndSig []byte) string {
	return c.text() + "\n" + signatureLine(c.Origin, idAndSig)
}

// StandardLine returns the key id and signature of key's standard line, or nil.
func (n *Note) StandardLine(key PublicKey) (idAndSig Base64) {
	for _, kind := range n.lineKinds(key)[1:] {
		for _, line := range n.lines {
			if line.Name == n.Origin && line.Hash == kind.id && idAndSig.UnmarshalText([]byte(line.Base64)) == nil {
				return idAndSig
			}
		}
	}
	return nil
}

// VerifierKey returns the C2SP verifier key of an Ed25519 key's standard lines.
func (k PublicKey) VerifierKey(origin string) (string, error) {
	return note.NewEd25519VerifierKey(origin, []byte(k.raw))
}

// Tenant returns the tenant that the origin names.
func (c Checkpoint) Tenant() string { return TenantOf(c.Origin) }

// A Note is a checkpoint with signature lines that have not been checked.
type Note struct {
	Checkpoint
	Text  string // all of it, as it was parsed
	lines []note.Signature
}

// ParseNote parses a signed checkpoint.
func ParseNote(signed string) (*Note, error) {
	text, lines, err := splitNote(signed)
	if err != nil {
		return nil, err
	}
	fields := strings.Split(text, "\n")
	if len(fields) != 4 {
		return nil, errors.New("a checkpoint has three lines: origin, size and root")
	}
	n := &Note{Checkpoint{Origin: fields[0]}, signed, lines}
	// Whatever fails to parse here also fails to encode back to the same text.
	n.Size, _ = strconv.ParseUint(fields[1], 10, 64)
	root, _ := base64.StdEncoding.DecodeString(fields[2])
	copy(n.Root[:], root)
	if n.Size < 1 || n.Size > MaxSeq || n.text() != text {
		return nil, errors.New("its size or root is not well formed")
	}
	return n, nil
}

// splitNote returns a note's text and every distinct signature line. Opening it
// with no keys keeps note.Open from skipping a key's second line unchecked.
func splitNote(signed string) (string, []note.Signature, error) {
	_, err := note.Open([]byte(signed), nil)
	unverified, ok := errors.AsType[*note.UnverifiedNoteError](err)
	if !ok {
		return "", nil, errors.New("it is not a signed note")
	}
	for _, line := range unverified.Note.UnverifiedSigs {
		if err := new(Base64).UnmarshalText([]byte(line.Base64)); err != nil {
			return "", nil, fmt.Errorf("a signature line: %w", err)
		}
	}
	return unverified.Note.Text, unverified.Note.UnverifiedSigs, nil
}

// SignedBy reports whether the note carries key's signature. It is an error if
// any line has one of the key's ids and does not verify.
func (n *Note) SignedBy(key PublicKey) (signed bool, err error) {
	for _, kind := range n.lineKinds(key) {
		for _, line := range n.lines {
			if line.Name != n.Origin || line.Hash != kind.id {
				continue
			}
			var sig Base64
			if sig.UnmarshalText([]byte(line.Base64)) != nil || !key.Verify(kind.message, sig[4:]) {
				return false, fmt.Errorf("its signature by key %s is not valid", key.ID())
			}
			signed = true
		}
	}
	return signed, nil
}

// Only returns the note with just the lines of these keys.
func (n *Note) Only(keys []PublicKey) *note.Note {
	kept := &note.Note{Text: n.text()}
	for _, key := range keys {
		for _, kind := range n.lineKinds(key) {
			if i := slices.IndexFunc(n.lines, func(line note.Signature) bool { return line.Name == n.Origin && line.Hash == kind.id }); i >= 0 {
				kept.Sigs = append(kept.Sigs, n.lines[i])
			}
		}
	}
	return kept
}

// OtherSigners returns the key ids of the lines under the origin's name that are by none of keys.
func (n *Note) OtherSigners(keys []CheckpointKey) (ids []uint32) {
	known := map[uint32]bool{}
	for _, key := range keys {
		for _, kind := range n.lineKinds(key.Key) {
			known[kind.id] = true
		}
	}
	for _, line := range n.lines {
		if line.Name == n.Origin && !known[line.Hash] {
			ids = append(ids, line.Hash)
		}
	}
	return ids
}

// A Proof shows that the log at size From is a prefix of the log at size To.
type Proof struct {
	From   uint64 `json:"from"`
	To     uint64 `json:"to"`
	Hashes hashes `json:"hashes"`
}

// Check refuses sizes that no proof can have.
func (p Proof) Check() error {
	if p.From < 1 || p.From >= p.To || p.To > MaxSeq {
		return errors.New(`a proof needs "from" and "to", with 0 < from < to`)
	}
	return nil
}

// ParseProof parses a proof file.
func ParseProof(text []byte) (Proof, error) {
	var p Proof
	if err := Decode(text, &p); err != nil {
		return Proof{}, err
	} else if p.Hashes == nil {
		return Proof{}, errors.New(`it has no "hashes"`)
	}
	return p, p.Check()
}
