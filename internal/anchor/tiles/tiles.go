// Package tiles writes and reads a log tree as C2SP tlog-tiles. An entry is the 32 bytes
// of an event's hash.
package tiles

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
)

const height = 8

// CheckpointFile is the one file that changes.
const CheckpointFile = "checkpoint"

// path turns the name that package tlog has for a tile into the specification's.
func path(t tlog.Tile) string {
	return strings.NewReplacer("tile/8/data/", "tile/entries/", "tile/8/", "tile/").Replace(t.Path())
}

// A Log is the stored tree, none of which is trusted.
type Log struct {
	merkle.Tree
	// Entries returns the hashes of the events in a span.
	Entries func(format.Span) ([]format.Hash, error)
	// Check fails unless the checkpoint being published extends this tree.
	Check func(merkle.Frontier) error
}

// Write adds the tiles that a log of size has and one of old has not, and returns how
// many files that is. Each is checked first, because it can never be corrected.
func Write(ctx context.Context, to Store, log Log, old, size uint64, progress func(done, total int64)) (int, error) {
	needed := tlog.NewTiles(height, int64(old), int64(size))
	written, done := 0, 0
	for batch := range slices.Chunk(needed, 32) {
		var files []File
		for _, tile := range batch {
			more, err := log.files(tile)
			if err != nil {
				return written, err
			}
			files = append(files, more...)
		}
		if err := to.Add(ctx, files); err != nil {
			return written, err
		}
		written += len(files)
		done += len(batch)
		if progress != nil {
			progress(int64(done), int64(len(needed)))
		}
	}
	return written, nil
}

// files returns a tile, and for one of leaves also its bundle of entries.
func (log Log) files(tile tlog.Tile) ([]File, error) {
	level := uint(height * tile.L)
	start := uint64(tile.N) << (level + height)
	before, err := log.Frontier(start)
	if err != nil {
		return nil, err
	}
	hashes := make([]format.Hash, tile.W)
	var bundle []byte
	if level == 0 {
		entries, err := log.Entries(format.Span{From: start + 1, To: start + uint64(tile.W)})
		if err != nil {
			return nil, err
		}
		for i, entry := range entries {
			hashes[i] = format.LogLeaf(entry)
			bundle = append(bundle, 0, byte(len(entry))) // its length, in two bytes
			bundle = append(bundle, entry[:]...)
		}
	}
	var data []byte
	tree := before
	for i := range hashes {
		if level > 0 {
			hashes[i], err = log.Node(start+uint64(i+1)<<level, level)
			if err != nil {
				return nil, err
			}
		}
		data = append(data, hashes[i][:]...)
		tree = tree.AppendSubtree(hashes[i], level)
	}
	files := []File{{path(tile), data}}
	if level == 0 {
		tile.L = -1 // the level of entries, in package tlog
		files = append(files, File{path(tile), bundle})
	}
	return files, log.Check(tree)
}
