package merkle

import (
	"errors"
	"math/bits"

	"github.com/transparency-dev/merkle/compact"
	"github.com/transparency-dev/merkle/proof"
)

// A Tree reads frontiers and proofs from stored nodes.
type Tree struct {
	Suite *Suite
	// Node returns the root of the perfect tree of 2^level leaves that ends
	// with leaf number last, counted from 1. That leaf completed the node, so
	// a store can keep the two together.
	Node func(last uint64, level uint) (Hash, error)
}

// Frontier returns the tree as it was at size.
func (t Tree) Frontier(size uint64) (Frontier, error) {
	peaks, err := t.read(compact.RangeNodes(0, size, nil))
	if err != nil {
		return Frontier{}, err
	}
	return t.Suite.Frontier(size, peaks)
}

// Inclusion proves that the leaf at index is in the tree of this size.
func (t Tree) Inclusion(index, size uint64) ([]Hash, error) {
	return t.prove(proof.Inclusion(index, size))
}

// Consistency proves that the tree of size from is a prefix of that of size to.
func (t Tree) Consistency(from, to uint64) ([]Hash, error) {
	return t.prove(proof.Consistency(from, to))
}

func (t Tree) prove(nodes proof.Nodes, err error) ([]Hash, error) {
	if err != nil {
		return nil, err
	}
	stored, err := t.read(nodes.IDs)
	if err != nil {
		return nil, err
	}
	path, err := nodes.Rehash(raw(stored), hasher{t.Suite}.HashChildren)
	if err != nil {
		return nil, err
	}
	hashes := make([]Hash, len(path))
	for i, h := range path {
		hashes[i] = Hash(h)
	}
	return hashes, nil
}

func (t Tree) read(ids []compact.NodeID) (hashes []Hash, err error) {
	hashes = make([]Hash, len(ids))
	for i, id := range ids {
		lastLeaf := (id.Index + 1) << id.Level
		hashes[i], err = t.Node(lastLeaf, id.Level)
		if err != nil {
			return nil, err
		}
	}
	return hashes, nil
}

// VerifyInclusion checks an RFC 9162 inclusion proof.
func (s *Suite) VerifyInclusion(index, size uint64, leaf Hash, path []Hash, root Hash) error {
	return proof.VerifyInclusion(hasher{s}, index, size, leaf[:], raw(path), root[:])
}

// RootUpTo returns the root of the tree that ends with a leaf, from that leaf's
// verified inclusion proof: the siblings on its left are all that came before it.
func (s *Suite) RootUpTo(index, size uint64, leaf Hash, path []Hash) Hash {
	// From this level up, the leaf is on the tree's right edge.
	edge := bits.Len64(index ^ (size - 1))
	root := leaf
	for level, sibling := range path {
		siblingIsLeft := level >= edge || (index>>level)&1 == 1
		if siblingIsLeft {
			root = s.Node(sibling, root)
		}
	}
	return root
}

// VerifyConsistency checks an RFC 9162 consistency proof.
func (s *Suite) VerifyConsistency(from, to uint64, path []Hash, fromRoot, toRoot Hash) error {
	if from == 0 {
		return errors.New("a proof from the empty tree shows nothing")
	}
	return proof.VerifyConsistency(hasher{s}, from, to, raw(path), fromRoot[:], toRoot[:])
}

func raw(hashes []Hash) [][]byte {
	b := make([][]byte, len(hashes))
	for i := range hashes {
		b[i] = hashes[i][:]
	}
	return b
}

// hasher presents a suite to the proof library.
type hasher struct{ suite *Suite }

func (h hasher) Size() int { return len(Hash{}) }

func (h hasher) EmptyRoot() []byte {
	root := h.suite.Empty().Root()
	return root[:]
}

func (h hasher) HashLeaf(entry []byte) []byte {
	leaf := h.suite.Leaf(entry)
	return leaf[:]
}

func (h hasher) HashChildren(left, right []byte) []byte {
	node := h.suite.Node(Hash(left), Hash(right))
	return node[:]
}
