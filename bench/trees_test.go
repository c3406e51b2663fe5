package bench

import (
	"encoding/binary"
	"math/bits"

	"github.com/deedlog/deedlog/internal/merkle"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// The rows of the chart.
const rangeRoot, rebuiltRoot = "Mountain Range: append and root", "rebuilding: append and root"

// rebuild is the root of RFC 6962, from nothing but the leaves.
func rebuild(leaves []merkle.Hash) merkle.Hash {
	if len(leaves) == 1 {
		return leaves[0]
	}
	left := 1 << (bits.Len(uint(len(leaves)-1)) - 1)
	return merkle.SHA256.Node(rebuild(leaves[:left]), rebuild(leaves[left:]))
}

func trees(b *bench) {
	b.Method = "The log's own tree code, in memory on one core, against the same tree rebuilt from its leaves. The Mountain Range's appends are " +
		"the mean of the last 64 up to each size. Proof sizes are over all entries. A warm-up and 5 repeats."
	t, sizes, suite := b.table("trees"), b.table("tree-sizes"), merkle.SHA256
	for _, n := range pick([]int{100, 1000, 10_000, 100_000}, []int{100, 200}) {
		const last = 64
		var leaves []merkle.Hash
		var stored [][]merkle.Hash // by the leaf that completed them, and by level
		before, tree, nodes := suite.Empty(), suite.Empty(), 0
		for i := range n {
			if i == n-last {
				before = tree
			}
			leaf, completed := suite.Leaf(binary.AppendUvarint(nil, uint64(i))), []merkle.Hash(nil)
			tree, completed = tree.Append(leaf)
			leaves, stored, nodes = append(leaves, leaf), append(stored, append([]merkle.Hash{leaf}, completed...)), nodes+len(completed)
		}
		Equal(b, rebuild(leaves), tree.Root(), "the rebuilt root")
		kept := merkle.Tree{Suite: suite, Node: func(last uint64, level uint) (merkle.Hash, error) { return stored[last-1][level], nil }}
		rebuilt := merkle.Tree{Suite: suite, Node: func(last uint64, level uint) (merkle.Hash, error) { return rebuild(leaves[last-1<<level : last]), nil }}
		appends := func(each func(merkle.Frontier)) float64 {
			return perCall(func() {
				grown := before
				for _, leaf := range leaves[n-last:] {
					grown, _ = grown.Append(leaf)
					each(grown)
				}
			}) / last
		}
		column, size := counted(n, "entries"), uint64(n)
		b.repeat(func() {
			t.add("Mountain Range: append", column, micros, appends(func(merkle.Frontier) {}))
			t.add(rangeRoot, column, micros, appends(func(f merkle.Frontier) { f.Root() }))
			t.add(rebuiltRoot, column, micros, perCall(func() { rebuild(leaves) }))
			t.add("Mountain Range: an inclusion proof", column, micros, perCall(func() { Must(kept.Inclusion(size/3, size)) }))
			t.add("rebuilding: an inclusion proof", column, micros, perCall(func() { Must(rebuilt.Inclusion(size/3, size)) }))
		})
		inclusion, consistency := 0, 0
		for i := range size {
			inclusion, consistency = max(inclusion, len(Must(kept.Inclusion(i, size)))), max(consistency, len(Must(kept.Consistency(i+1, size))))
		}
		sizes.count("Mountain Range: hashes stored", column, "", float64(n+nodes))
		sizes.count("rebuilding: hashes stored", column, "", float64(len(leaves)))
		sizes.count("Mountain Range: hashes needed to append", column, "", float64(len(tree.Peaks())))
		sizes.count("both: the longest inclusion proof", column, "bytes", float64(inclusion*len(merkle.Hash{})))
		sizes.count("both: the longest consistency proof", column, "bytes", float64(consistency*len(merkle.Hash{})))
	}
}
