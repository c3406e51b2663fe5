package merkle

import (
	"fmt"
	"math/bits"
	"slices"
)

// A Frontier is the peaks of a tree: all that is needed to append to it and to
// compute its root. It is immutable, so a copy is a snapshot.
type Frontier struct {
	suite *Suite
	size  uint64
	peaks []Hash
}

// Empty returns the frontier of a tree with no leaves.
func (s *Suite) Empty() Frontier { return Frontier{suite: s} }

// Frontier returns the frontier of a tree with these peaks, left to right.
func (s *Suite) Frontier(size uint64, peaks []Hash) (Frontier, error) {
	if want := bits.OnesCount64(size); len(peaks) != want {
		return Frontier{}, fmt.Errorf("a tree of size %d has %d peaks, not %d", size, want, len(peaks))
	}
	return Frontier{s, size, slices.Clone(peaks)}, nil
}

// Size returns the number of leaves.
func (f Frontier) Size() uint64 { return f.size }

// Peaks returns the peaks, left to right.
func (f Frontier) Peaks() []Hash { return slices.Clone(f.peaks) }

// Equal reports whether both describe the same tree.
func (f Frontier) Equal(g Frontier) bool {
	return f.size == g.size && slices.Equal(f.peaks, g.peaks)
}

// Append returns the tree with one more leaf, and the nodes that this leaf
// completes, from level 1 upward.
func (f Frontier) Append(leaf Hash) (grown Frontier, completed []Hash) {
	return f.add(leaf, 0)
}

// AppendSubtree appends the root of 2^level leaves to a tree whose size is a multiple of that.
func (f Frontier) AppendSubtree(root Hash, level uint) Frontier {
	grown, _ := f.add(root, level)
	return grown
}

// add works like adding to a binary number: each carry merges the new peak with the one on its left.
func (f Frontier) add(top Hash, level uint) (grown Frontier, completed []Hash) {
	carries := bits.TrailingZeros64((f.size >> level) + 1)
	kept := len(f.peaks)
	for range carries {
		kept--
		top = f.suite.Node(f.peaks[kept], top)
		completed = append(completed, top)
	}
	peaks := slices.Clip(f.peaks[:kept]) // so that append copies them, and f keeps its own
	peaks = append(peaks, top)
	return Frontier{suite: f.suite, size: f.size + (1 << level), peaks: peaks}, completed
}

// Root returns the root. An empty tree has the hash of no bytes.
func (f Frontier) Root() Hash {
	if f.size == 0 {
		return f.suite.node(nil)
	}
	root := f.peaks[len(f.peaks)-1]
	for _, peak := range slices.Backward(f.peaks[:len(f.peaks)-1]) {
		root = f.suite.Node(peak, root)
	}
	return root
}
