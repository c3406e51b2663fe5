package tiles

import (
	"context"
	"maps"
	"slices"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	. "github.com/deedlog/deedlog/internal/testkit"
)

type served map[string][]byte

func (s served) Get(_ context.Context, name string) ([]byte, error) { return s[name], nil }

func FuzzChangedTileProvesNothingFalse(f *testing.F) {
	const size = 3*256 + 7
	var stored []tlog.Hash
	read := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, i := range indexes {
			hashes = append(hashes, stored[i])
		}
		return hashes, nil
	})
	for n := range int64(size) {
		stored = append(stored, Must(tlog.StoredHashes(n, []byte{byte(n), byte(n >> 8)}, read))...)
	}
	root := func(n uint64) format.Hash { return format.Hash(Must(tlog.TreeHash(int64(n), read))) }
	honest := served{}
	for _, tile := range tlog.NewTiles(height, 0, size) {
		honest[path(tile)] = Must(tlog.ReadTileData(tile, read))
	}
	names := slices.Sorted(maps.Keys(honest))
	for i := range names {
		f.Add(uint8(i), uint16(256*i+2), uint16(64), []byte("x"), false)
	}
	f.Fuzz(func(t *testing.T, which uint8, from, at uint16, patch []byte, cut bool) {
		log, name, old := maps.Clone(honest), names[int(which)%len(names)], 1+uint64(from)%(size-1)
		start := int(at) % len(log[name])
		if log[name] = slices.Clone(log[name]); cut {
			log[name] = append(log[name][:start], patch...)
		} else {
			copy(log[name][start:], patch)
		}
		// A false proof would make a monitor report a fork, where only a tile is damaged.
		if proof, err := Prove(t.Context(), log, old, format.Checkpoint{Size: size, Root: root(size)}); err == nil {
			OK(t, merkle.SHA256.VerifyConsistency(old, size, proof, root(old), root(size)))
		}
	})
}
