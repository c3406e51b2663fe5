package format

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
)

const (
	checkpointDomain = "olivares.audit.checkpoint.v1"
	keyIDSize        = 4 // the bytes before the signature in a signature line
)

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
	separated := lineKind{
		id:      c.keyID("\xff" + checkpointDomain + key.String()),
		message: preimage(checkpointDomain, c.text()),
	}
	if key.alg != Ed25519 {
		return []lineKind{separated}
	}
	standard := lineKind{id: c.keyID("\x01" + key.raw), message: []byte(c.text())}
	return []lineKind{separated, standard}
}

// keyID returns the id that starts a signature line, for a signature type followed by a key.
func (c Checkpoint) keyID(typeAndKey string) uint32 {
	sum := sha256.Sum256([]byte(c.Origin + "\n" + typeAndKey))
	return binary.BigEndian.Uint32(sum[:])
}

// Sign returns the checkpoint as a C2SP signed note, with every line of each key.
func (c Checkpoint) Sign(keys ...Signer) string {
	var signed strings.Builder
	signed.WriteString(c.text() + "\n")
	for _, key := range keys {
		for _, kind := range c.lineKinds(key.Public()) {
			sig := key.Sign(kind.message)
			signed.WriteString(signatureLine(c.Origin, kind.withID(sig)))
		}
	}
	return signed.String()
}

func (k lineKind) withID(sig []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, k.id), sig...)
}

func signatureLine(name string, idAndSig []byte) string {
	return "— " + name + " " + base64.StdEncoding.EncodeToString(idAndSig) + "\n"
}

// Line returns the line of a key that is not in memory, for which sign is called.
func (c Checkpoint) Line(key PublicKey, sign func(message []byte) ([]byte, error)) (string, error) {
	kind := c.lineKinds(key)[0]
	sig, err := sign(kind.message)
	return signatureLine(c.Origin, kind.withID(sig)), err
}

// WithLine returns the checkpoint as a note with one line, from [Note.StandardLine].
func (c Checkpoint) WithLine(idAndSig []byte) string {
	return c.text() + "\n" + signatureLine(c.Origin, idAndSig)
}

// StandardLine returns the key id and signature of key's standard line, or nil.
func (n *Note) StandardLine(key PublicKey) (idAndSig Base64) {
	for _, kind := range n.lineKinds(key)[1:] {
		if lines := n.linesOf(kind); len(lines) > 0 {
			return idAndSigOf(lines[0])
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
	n := &Note{Checkpoint: Checkpoint{Origin: fields[0]}, Text: signed, lines: lines}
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
		for _, line := range n.linesOf(kind) {
			if !key.Verify(kind.message, idAndSigOf(line)[keyIDSize:]) {
				return false, fmt.Errorf("its signature by key %s is not valid", key.ID())
			}
			signed = true
		}
	}
	return signed, nil
}

// idAndSigOf decodes a line of a [Note]. [splitNote] has checked its base64, and that more than the key id is there.
func idAndSigOf(line note.Signature) (idAndSig Base64) {
	_ = idAndSig.UnmarshalText([]byte(line.Base64))
	return idAndSig
}

// linesOf returns the signature lines that claim to be of this kind.
func (n *Note) linesOf(kind lineKind) (lines []note.Signature) {
	for _, line := range n.lines {
		if line.Name == n.Origin && line.Hash == kind.id {
			lines = append(lines, line)
		}
	}
	return lines
}

// Only returns the note with just the lines of these keys.
func (n *Note) Only(keys []PublicKey) *note.Note {
	kept := &note.Note{Text: n.text()}
	for _, key := range keys {
		for _, kind := range n.lineKinds(key) {
			if lines := n.linesOf(kind); len(lines) > 0 {
				kept.Sigs = append(kept.Sigs, lines[0])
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
	}
	if p.Hashes == nil {
		return Proof{}, errors.New(`it has no "hashes"`)
	}
	return p, p.Check()
}
