package importer

import (
	"context"

	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/api/imported"
	"github.com/deedlog/deedlog/record"
)

// A Target is the tenant that an import records to: the engine's handle on one, or a [Server].
type Target interface {
	// Record returns the id of the session's open run, or 0.
	Record(context.Context, record.RunOptions, ...record.Step) (uint64, []record.Receipt, error)
	Seal(ctx context.Context, run uint64, end string) (record.Receipt, error)
	imported.History
}

// A Server is the tenant of a client's token.
type Server struct{ *client.Client }

func (s Server) Record(ctx context.Context, opts record.RunOptions, steps ...record.Step) (uint64, []record.Receipt, error) {
	run, receipts, err := s.Client.Record(ctx, opts, steps...)
	if run == nil {
		return 0, receipts, err
	}
	return run.ID(), receipts, err
}

func (s Server) Seal(ctx context.Context, run uint64, end string) (record.Receipt, error) {
	return s.Run(run).Seal(ctx, end)
}
