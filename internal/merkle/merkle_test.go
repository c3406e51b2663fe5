package merkle

import (
	"math/bits"
	"slices"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// The naive functions are the recursive definitions in RFC 6962, section 2.1.

func halves(leaves []Hash) (left, right []Hash) {
	split := 1 << (bits.Len(uint(len(leaves)-1)) - 1)
	return leaves[:split], leaves[split:]
}

func naiveRoot(s *Suite, leaves []Hash) Hash {
	if len(leaves) == 1 {
		return leaves[0]
	}
	left, right := halves(leaves)
	return s.Node(naiveRoot(s, left), naiveRoot(s, right))
}

func naiveInclusion(s *Suite, index int, leaves []Hash) []Hash {
	if len(leaves) == 1 {
		return nil
	}
	left, right := halves(leaves)
	if index < len(left) {
		return append(naiveInclusion(s, index, left), naiveRoot(s, right))
	}
	return append(naiveInclusion(s, index-len(left), right), naiveRoot(s, left))
}

func naiveConsistency(s *Suite, from int, leaves []Hash, known bool) []Hash {
	switch {
	case from == len(leaves) && known:
		return nil
	case from == len(leaves):
		return []Hash{naiveRoot(s, leaves)}
	}
	left, right := halves(leaves)
	if from <= len(left) {
		return append(naiveConsistency(s, from, left, known), naiveRoot(s, right))
	}
	return append(naiveConsistency(s, from-len(left), right, false), naiveRoot(s, left))
}

// damaged returns a proof with each hash changed or left out, and with one more.
func damaged(proof []Hash) [][]Hash {
	all := [][]Hash{append(slices.Clone(proof), Hash{1})}
	for i := range proof {
		all = append(all, slices.Replace(slices.Clone(proof), i, i+1, Hash{1}), slices.Delete(slices.Clone(proof), i, i+1))
	}
	return all
}

func TestSmallTreesAgainstTheDefinition(t *testing.T) {
	for _, suite := range Suites {
		var leaves []Hash
		var stored [][]Hash
		tree := Tree{suite, func(last uint64, level uint) (Hash, error) { return stored[last-1][level], nil }}
		frontiers := []Frontier{suite.Empty()}
		for size := uint64(1); size <= 70; size++ {
			leaf := suite.Leaf([]byte{byte(size)})
			grown, completed := frontiers[size-1].Append(leaf)
			leaves, frontiers = append(leaves, leaf), append(frontiers, grown)
			stored = append(stored, append([]Hash{leaf}, completed...))
			root := naiveRoot(suite, leaves)
			Equal(t, Must(tree.Frontier(size)).Equal(grown), true, "the stored frontier is the computed one")

			for i := range size {
				// Every earlier frontier is read again, so one that an append changed would show.
				earlier := frontiers[i+1].Root()
				Equal(t, earlier, naiveRoot(suite, leaves[:i+1]), "the root")
				inclusion, consistency := Must(tree.Inclusion(i, size)), Must(tree.Consistency(i+1, size))
				Equal(t, slices.Equal(inclusion, naiveInclusion(suite, int(i), leaves)), true, "the inclusion proof is the definition's")
				Equal(t, slices.Equal(consistency, naiveConsistency(suite, int(i+1), leaves, true)), true, "the consistency proof is the definition's")
				height := bits.Len64(size - 1)
				Equal(t, len(inclusion) <= height && len(consistency) <= height+1, true, "the proofs have O(log n) hashes")
				Equal(t, suite.RootUpTo(i, size, leaves[i], inclusion), earlier, "the root up to the leaf")
				OK(t, suite.VerifyInclusion(i, size, leaves[i], inclusion, root))
				OK(t, suite.VerifyConsistency(i+1, size, consistency, earlier, root))
				if suite.VerifyInclusion(i, size, Hash{1}, inclusion, root) == nil ||
					suite.VerifyConsistency(i+1, size, consistency, Hash{1}, root) == nil ||
					suite.VerifyConsistency(i+1, size, consistency, earlier, Hash{1}) == nil {
					t.Fatalf("%s: a proof for %d in %d fits another hash", suite.Name, i, size)
				}
				if slices.ContainsFunc(damaged(inclusion), func(p []Hash) bool { return suite.VerifyInclusion(i, size, leaves[i], p, root) == nil }) ||
					slices.ContainsFunc(damaged(consistency), func(p []Hash) bool { return suite.VerifyConsistency(i+1, size, p, earlier, root) == nil }) {
					t.Fatalf("%s: a damaged proof for %d in %d passes", suite.Name, i, size)
				}
			}
		}
	}
}

func TestProofsInAHugeTreeReadFewNodes(t *testing.T) {
	const size = 1<<50 - 12345
	reads := 0
	tree := Tree{SHA256, func(uint64, uint) (Hash, error) { reads++; return Hash{}, nil }}
	for _, from := range []uint64{1, 7, 1 << 20, size / 3, size - 1} {
		reads = 0
		Equal(t, len(Must(tree.Consistency(from, size))) <= 51 && reads <= 100, true, "the proof's cost is O(log n)")
	}
}

func TestOnlyExactNamesAndSpellings(t *testing.T) {
	for _, name := range []string{"", "SHA256", "blake3-sha3-256", "blake3-keccak256 "} {
		Equal(t, SuiteNamed(name), nil, "the suite "+name)
	}
	good := Hash{0xab}.String()
	for _, text := range []string{"AB" + good[2:], good[2:], good + "00", "zz" + good[2:]} {
		Refused(t, new(Hash).UnmarshalText([]byte(text)), "lowercase hex")
	}
	_, err := SHA256.Frontier(3, []Hash{{}})
	Refused(t, err, "2 peaks")
}

func TestBLAKE3Vectors(t *testing.T) {
	cases := SharedJSON[struct {
		Cases []struct {
			InputLen int
			Hash     string
		}
	}](t, "standards/blake3/test_vectors.json").Cases
	Equal(t, len(cases), 35, "the number of vectors")
	for _, c := range cases {
		input := make([]byte, c.InputLen)
		for i := range input {
			input[i] = byte(i % 251)
		}
		Equal(t, Hash(Blake3Keccak256.leaf(input)).String(), c.Hash[:64], "BLAKE3")
	}
}

func TestKeccakVectors(t *testing.T) {
	cases := SharedJSON[[]struct{ Msg, MD string }](t, "standards/keccak/keccak256-bytes.json")
	Equal(t, len(cases), 256, "the number of vectors")
	for _, c := range cases {
		Equal(t, Hash(Blake3Keccak256.node(Hex(c.Msg))).String(), c.MD, "Keccak-256")
	}
}

func TestRFC6962Roots(t *testing.T) {
	v := SharedJSON[struct{ LeafInputsHex, RootHexByTreeSize []string }](t, "standards/rfc6962/roots.json")
	Equal(t, len(v.RootHexByTreeSize), 9, "the number of roots")
	tree := SHA256.Empty()
	for size, root := range v.RootHexByTreeSize {
		if size > 0 {
			tree, _ = tree.Append(SHA256.Leaf(Hex(v.LeafInputsHex[size-1])))
		}
		Equal(t, tree.Root().String(), root, "the root")
	}
}

func TestRFC6962Proofs(t *testing.T) {
	type vector struct {
		Desc                            string
		LeafIdx, TreeSize, Size1, Size2 uint64
		Root, LeafHash, Root1, Root2    []byte
		Proof                           [][]byte
		WantErr                         bool
	}
	// Some vectors have hashes of other lengths, which a Hash cannot hold. Hashing
	// them keeps equal ones equal, and the others wrong.
	hash := func(b []byte) Hash {
		if len(b) != len(Hash{}) {
			return SHA256.Leaf(b)
		}
		return Hash(b)
	}
	inclusion := SharedJSON[[]vector](t, "standards/rfc6962/inclusion.json")
	consistency := SharedJSON[[]vector](t, "standards/rfc6962/consistency.json")
	Equal(t, [2]int{len(inclusion), len(consistency)}, [2]int{98, 98}, "the number of vectors")
	for i, v := range slices.Concat(inclusion, consistency) {
		var path []Hash
		for _, b := range v.Proof {
			path = append(path, hash(b))
		}
		var refused bool
		if i < len(inclusion) {
			refused = len(v.LeafHash) != len(Hash{}) || SHA256.VerifyInclusion(v.LeafIdx, v.TreeSize, hash(v.LeafHash), path, hash(v.Root)) != nil
		} else {
			refused = SHA256.VerifyConsistency(v.Size1, v.Size2, path, hash(v.Root1), hash(v.Root2)) != nil
		}
		Equal(t, refused, v.WantErr, "the refusal of "+v.Desc)
	}
}
