package merkle

import (
	"math/bits"
	"slices"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// naiveRoot is the recursive definition in RFC 6962.
func naiveRoot(s *Suite, leaves []Hash) Hash {
	if len(leaves) == 1 {
		return leaves[0]
	}
	split := 1 << (bits.Len(uint(len(leaves)-1)) - 1)
	return s.Node(naiveRoot(s, leaves[:split]), naiveRoot(s, leaves[split:]))
}

func TestSmallTreesAgainstTheDefinition(t *testing.T) {
	for _, suite := range Suites {
		var leaves []Hash
		var stored [][]Hash
		tree := Tree{suite, func(last uint64, level uint) (Hash, error) { return stored[last-1][level], nil }}
		frontiers := []Frontier{suite.Empty()}
		for size := uint64(1); size <= 40; size++ {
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
				OK(t, suite.VerifyInclusion(i, size, leaves[i], inclusion, root))
				OK(t, suite.VerifyConsistency(i+1, size, consistency, earlier, root))
				if suite.VerifyInclusion(i, size, Hash{1}, inclusion, root) == nil ||
					suite.VerifyConsistency(i+1, size, consistency, Hash{1}, root) == nil ||
					suite.VerifyConsistency(i+1, size, consistency, earlier, Hash{1}) == nil {
					t.Fatalf("%s: a proof for %d in %d fits another hash", suite.Name, i, size)
				}
			}
		}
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
