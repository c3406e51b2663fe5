package tiles

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/outbound"
)

// ErrMissing means that a log lacks a file that it should have.
var ErrMissing = errors.New("is missing")

// Web reads the log below a URL.
type Web struct{ outbound.Service }

func (w Web) Get(ctx context.Context, name string) ([]byte, error) {
	reply, err := w.Do(ctx, name, "", nil)
	switch {
	case err != nil || reply.Status == http.StatusNotFound:
		return nil, err
	case reply.Status != http.StatusOK:
		return nil, reply.Refusal()
	}
	return reply.Body, nil
}

// Prove returns the consistency proof from a size to a checkpoint, from tiles that it
// has checked against the checkpoint.
func Prove(ctx context.Context, log Getter, from uint64, to format.Checkpoint) (proof []format.Hash, err error) {
	tree := tlog.Tree{N: int64(to.Size), Hash: tlog.Hash(to.Root)}
	hashes, err := tlog.ProveTree(tree.N, int64(from), tlog.TileHashReader(tree, reader{ctx, log}))
	for _, hash := range hashes {
		proof = append(proof, format.Hash(hash))
	}
	return proof, err
}

type reader struct {
	ctx context.Context
	log Getter
}

func (reader) Height() int                     { return height }
func (reader) SaveTiles([]tlog.Tile, [][]byte) {}

func (r reader) ReadTiles(tiles []tlog.Tile) (all [][]byte, err error) {
	for _, tile := range tiles {
		data, err := r.log.Get(r.ctx, path(tile))
		full := tlog.Tile{H: height, L: tile.L, N: tile.N, W: 1 << height}
		if err == nil && data == nil && tile != full {
			// A partial tile may be deleted once the full one is there.
			data, err = r.log.Get(r.ctx, path(full))
			data = data[:min(len(data), tile.W*tlog.HashSize)]
		}
		if err != nil {
			return nil, err
		}
		if data == nil {
			return nil, fmt.Errorf("%s %w", path(tile), ErrMissing)
		}
		all = append(all, data)
	}
	return all, nil
}
