// Package merkle implements the trees of RFC 6962 as Merkle Mountain Ranges,
// under any hash suite.
//
// A tree of 7 leaves is three perfect trees, of 4, 2 and 1 leaves. Their roots
// are its peaks:
//
//	     a
//	   /   \
//	  .     .      b
//	 / \   / \    / \
//	0   1 2   3  4   5   6
//
// Appending a leaf adds nodes and rewrites none. The root bags the peaks from
// right to left, node(a, node(b, 6)), which is the root that RFC 6962 defines.
package merkle

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"github.com/zeebo/blake3"
	"golang.org/x/crypto/sha3"
)

// A Hash is a 32-byte digest. As text it is lowercase hex and nothing else.
type Hash [32]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// MarshalText implements [encoding.TextMarshaler].
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

var errHashText = errors.New("want 64 lowercase hex digits")

// UnmarshalText implements [encoding.TextUnmarshaler].
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != 2*len(h) || bytes.ContainsAny(text, "ABCDEF") {
		return errHashText
	}
	if _, err := hex.Decode(h[:], text); err != nil {
		return errHashText
	}
	return nil
}

// A Suite is the pair of hash functions that a tree uses for leaves and nodes.
type Suite struct {
	Name       string
	leaf, node func([]byte) [32]byte
}

var (
	// SHA256 is the suite of RFC 6962, and of the log tree.
	SHA256 = &Suite{"sha256", sha256.Sum256, sha256.Sum256}
	// Blake3Keccak256 has fast leaves, and nodes that the EVM computes cheaply.
	Blake3Keccak256 = &Suite{"blake3-keccak256", blake3.Sum256, Keccak256}
	// Suites lists every suite, the default for runs first.
	Suites = []*Suite{Blake3Keccak256, SHA256}
)

// SuiteNamed returns the suite with exactly this name, or nil.
func SuiteNamed(name string) *Suite {
	for _, s := range Suites {
		if s.Name == name {
			return s
		}
	}
	return nil
}

// Leaf hashes an entry.
func (s *Suite) Leaf(entry []byte) Hash {
	return s.leaf(append([]byte{0x00}, entry...))
}

// Node hashes two children.
func (s *Suite) Node(left, right Hash) Hash {
	b := [65]byte{0x01}
	copy(b[1:], left[:])
	copy(b[33:], right[:])
	return s.node(b[:])
}

// Keccak256 is the EVM's Keccak, which pads differently from SHA3-256.
func Keccak256(data []byte) (sum [32]byte) {
	h := sha3.NewLegacyKeccak256()
	h.Write(data)
	h.Sum(sum[:0])
	return sum
}
