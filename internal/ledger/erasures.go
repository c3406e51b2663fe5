package ledger

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// Erasures tells a log's erased meta from meta that is lost. It remembers the erasure that it read last.
type Erasures struct {
	Log    Log
	seq    uint64
	listed []format.Ranges
}

// CheckMeta refuses an event whose meta is neither as it was hashed nor erased.
func (es *Erasures) CheckMeta(ctx context.Context, e *format.Event) error {
	const outcome = "no evidence is made"
	isMalformed := e.Meta != nil && !jsontext.Value(e.Meta).IsValid()
	if isMalformed || e.ComputeHash() != e.Hash {
		return Damage(outcome, HashMismatch(e))
	}
	if e.Meta != nil {
		return nil
	}
	listed, err := es.List(ctx, e)
	if err != nil {
		return err
	}
	if !listed {
		return Damage(outcome, metaMissing(e))
	}
	return nil
}

func metaMissing(e *format.Event) sequence.Finding {
	const detail = "its meta is gone, and no erasure is recorded for it"
	return sequence.Finding{Reason: sequence.MetaMissing, Tenant: e.Tenant, Seq: e.Seq, Detail: detail}
}

// List reports whether a recorded erasure accounts for e's missing meta.
func (es *Erasures) List(ctx context.Context, e *format.Event) (bool, error) {
	if e.ErasedBy <= e.Seq || format.KeepsMeta(e.Action) {
		return false, nil
	}
	if e.ErasedBy != es.seq {
		rows, err := es.read(ctx, e.ErasedBy)
		if err != nil {
			return false, err
		}
		es.seq = e.ErasedBy
		es.listed = nil
		for _, row := range rows {
			erasure, _ := format.ParseErasure(row.Meta) // a malformed one lists nothing
			es.listed = append(es.listed, erasure.Seqs)
		}
	}
	return slices.ContainsFunc(es.listed, func(seqs format.Ranges) bool { return seqs.Has(e.Seq) }), nil
}

func (es *Erasures) read(ctx context.Context, seq uint64) ([]*store.Row, error) {
	if seq == store.ErasedElsewhere {
		return es.Log.ErasuresByHeirs(ctx)
	}
	query := store.Query{Span: format.Span{From: seq, To: seq}, Action: format.ActionErasure}
	for row, err := range es.Log.Events(ctx, query) {
		return []*store.Row{row}, err
	}
	return nil, nil
}

// ErasuresByHeirs returns the erasures that other tenants have recorded for this retired one.
// No scan of this log comes to them, so their signatures are checked here.
func (g Log) ErasuresByHeirs(ctx context.Context) ([]*store.Row, error) {
	public, err := g.Ledger.Keyring.Read()
	if err != nil {
		return nil, err
	}
	rows, err := g.Ledger.Store.RetiredErasures(ctx, g.Tenant)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(rows, func(row *store.Row) bool { return !IsOwn(public, row) }), nil
}
