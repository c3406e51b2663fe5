package monitor

import (
	"context"
	"errors"

	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/anchor/tiles"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

// A Source serves a log. Nothing that it says is trusted.
type Source interface {
	Checkpoint(context.Context) ([]byte, error)
	// Prove returns the proof from a size to a checkpoint. If behind is set, the
	// source's own newest checkpoint is the smaller of the two.
	Prove(ctx context.Context, from uint64, to format.Checkpoint, behind bool) ([]format.Hash, error)
}

var errGone = errors.New("the log no longer has those events")

// Server is a deedlog server.
type Server struct{ Client *client.Client }

func (s Server) Checkpoint(ctx context.Context) ([]byte, error) {
	return s.Client.Checkpoint(ctx, record.CheckpointOptions{})
}

func (s Server) Prove(ctx context.Context, from uint64, to format.Checkpoint, behind bool) ([]format.Hash, error) {
	if behind { // a server's checkpoint is of all that it has
		return nil, errGone
	}
	ev, err := s.Client.ProveConsistency(ctx, from, to.Size)
	if err != nil {
		return nil, err
	}
	proof, err := format.ParseProof(ev.File)
	return proof.Hashes, err
}

// Tiles is a log that has been published.
type Tiles struct{ tiles.Getter }

func (t Tiles) Checkpoint(ctx context.Context) ([]byte, error) {
	note, err := t.Get(ctx, tiles.CheckpointFile)
	if err == nil && note == nil {
		err = errors.New("it has no file named checkpoint; give the place that has the tenant's name at its end")
	}
	return note, err
}

// Prove lets a cache serve an older checkpoint, while the newer tiles are still there.
// Without those it proves nothing either way, since tiles trail the ledger.
func (t Tiles) Prove(ctx context.Context, from uint64, to format.Checkpoint, behind bool) ([]format.Hash, error) {
	proof, err := tiles.Prove(ctx, t.Getter, from, to)
	if behind && errors.Is(err, tiles.ErrMissing) {
		err = errors.New("the tiles end before the checkpoint that was kept: they are not published yet, or have been removed")
	}
	return proof, err
}
