package tiles

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestThreeLevels(t *testing.T) {
	const old, size = 65_530, 66_000
	var entries []format.Hash
	var nodes [][]format.Hash
	for i, tree := uint64(0), merkle.SHA256.Empty(); i < size; i++ {
		var entry format.Hash
		var completed []format.Hash
		binary.BigEndian.PutUint64(entry[:], i)
		tree, completed = tree.Append(format.LogLeaf(entry))
		entries, nodes = append(entries, entry), append(nodes, append([]format.Hash{format.LogLeaf(entry)}, completed...))
	}
	log := Log{
		Tree:    merkle.Tree{Suite: merkle.SHA256, Node: func(last uint64, level uint) (format.Hash, error) { return nodes[last-1][level], nil }},
		Entries: func(s format.Span) ([]format.Hash, error) { return entries[s.From-1 : s.To], nil },
	}
	log.Check = func(part merkle.Frontier) error {
		if !part.Equal(Must(log.Frontier(part.Size()))) {
			return errors.New("another tree")
		}
		return nil
	}
	dir := t.TempDir()
	store := Must(Open(t.Context(), dir, ""))
	Must(Write(t.Context(), store, log, 0, old, nil))
	Equal(t, Must(Write(t.Context(), store, log, old, size, nil)), 9, "the new files")
	Equal(t, Must(os.Stat(filepath.Join(dir, "tile/2/000.p/1"))).Size(), 32, "the top tile")

	OK(t, os.RemoveAll(filepath.Join(dir, "tile/0/255.p")))
	for _, to := range []uint64{old, size} {
		c := format.Checkpoint{Size: to, Root: Must(log.Frontier(to)).Root()}
		OK(t, merkle.SHA256.VerifyConsistency(1000, to, Must(Prove(t.Context(), store, 1000, c)), Must(log.Frontier(1000)).Root(), c.Root))
	}

	nodes[511][8][0] ^= 1
	_, err := Write(t.Context(), Must(Open(t.Context(), t.TempDir(), "")), Log{log.Tree, log.Entries, log.Check}, old, size, nil)
	Refused(t, err, "another tree")
}
