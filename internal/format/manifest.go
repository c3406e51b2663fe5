package format

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/deedlog/deedlog/internal/merkle"
)

// ArchiveFormat names the version of the archive format.
const ArchiveFormat = "deedlog.archive.v1"

// A Span is the seqs From to To, both included.
type Span struct{ From, To uint64 }

// EventsFile returns the name of the segment's events file.
func (s Span) EventsFile() string { return fmt.Sprintf("seg-%012d-%012d.jsonl", s.From, s.To) }

// ManifestFile returns the name of the segment's manifest.
func (s Span) ManifestFile() string {
	return fmt.Sprintf("seg-%012d-%012d.manifest.json", s.From, s.To)
}

var segmentName = lazyPattern(`^seg-(\d+)-(\d+)\.`)

// ParseSegmentName returns the span of an events file or a manifest.
func ParseSegmentName(name string) (s Span, ok bool) {
	m := segmentName().FindStringSubmatch(name)
	if m == nil {
		return Span{}, false
	}
	// A number that overflows does not print as the same name.
	s.From, _ = strconv.ParseUint(m[1], 10, 64)
	s.To, _ = strconv.ParseUint(m[2], 10, 64)
	inRange := 1 <= s.From && s.From <= s.To && s.To <= MaxSeq
	printsTheSame := name == s.EventsFile() || name == s.ManifestFile()
	return s, inRange && printsTheSame
}

// A Manifest describes and signs one segment of an archive.
type Manifest struct {
	Format       string `json:"format"`
	Origin       string `json:"origin"`
	Tenant       string `json:"tenant"`
	FromSeq      uint64 `json:"from_seq"`
	ToSeq        uint64 `json:"to_seq"`
	Count        uint64 `json:"count"`
	FirstHash    Hash   `json:"first_hash"`
	LastHash     Hash   `json:"last_hash"`
	PrevLastHash Hash   `json:"prev_segment_last_hash"`
	EventsSHA256 Hash   `json:"events_sha256"`
	Frontier     []Hash `json:"frontier"` // the log tree's peaks before FromSeq

	// The last manifest of an export has a cover and a non-nil list of proofs.
	Cover  string  `json:"cover,omitzero"`
	Proofs []Proof `json:"proofs,omitzero"`
	// Anchors were recorded after the segment and cover it, as Proofs shows.
	Anchors []Anchor `json:"anchors,omitempty"`
	// Packaged is set if the archive was made for a package.
	Packaged bool `json:"packaged,omitzero"`

	Sig Base64 `json:"sig,omitzero"`
}

// Signed returns the bytes that the event key signs.
func (m Manifest) Signed() []byte {
	m.Sig = nil
	return preimage("deedlog.manifest.v1", Encode(m))
}

// Sign returns the manifest's file.
func (m Manifest) Sign(key PrivateKey) []byte {
	m.Sig = key.Sign(m.Signed())
	return m.File()
}

// File returns the one spelling of a signed manifest.
func (m Manifest) File() []byte { return append(Encode(m), '\n') }

// Tree returns the log tree before the segment's first event.
func (m *Manifest) Tree() (merkle.Frontier, error) {
	return merkle.SHA256.Frontier(m.FromSeq-1, m.Frontier)
}

// ParseManifest parses a manifest's file. It checks no signature.
func ParseManifest(file []byte) (*Manifest, error) {
	m := new(Manifest)
	if err := decodeFile(file, ArchiveFormat, m); err != nil {
		return nil, err
	}
	if m.FromSeq < 1 || m.FromSeq > m.ToSeq {
		return nil, errors.New("its range is empty")
	}
	for i, p := range m.Proofs {
		if err := p.Check(); err != nil {
			return nil, err
		}
		if i > 0 && CompareProofs(m.Proofs[i-1], p) > 0 {
			return nil, errors.New("its proofs are not sorted")
		}
	}
	return m, nil
}

// CompareProofs orders the proofs of a manifest.
func CompareProofs(a, b Proof) int {
	return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
}
