package forward

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/audit/rules"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/index"
	"github.com/deedlog/deedlog/internal/server/forward/ocsf"
	"github.com/deedlog/deedlog/record"
)

// A parcel has the messages about one change. A cursor passes all of them or none.
type parcel struct {
	seq      uint64
	messages []message
}

// A reader turns a window of events into what one sink is to get.
type reader struct {
	ledger  *ledger.Ledger
	sink    Sink
	console *url.URL
	rules   []byte
	// engine is nil until it is needed, and again after it has failed.
	engine *rules.Engine
	// worked adds up the time that reading takes.
	worked time.Duration
}

// read returns the parcels after the one that was last sent, in order.
func (r *reader) read(ctx context.Context, tenant string, window format.Span, sent uint64) (parcels []parcel, err error) {
	began := time.Now()
	defer func() { r.worked += time.Since(began) }()
	t, err := r.ledger.Tenant(tenant, ledger.Host())
	if err != nil {
		return nil, err
	}
	var own index.OwnRules
	if r.rules != nil {
		own = r.applyRules
	}
	changes, err := index.Of(t).Changes(ctx, window, own)
	if err != nil {
		return nil, err
	}
	changes = slices.DeleteFunc(changes, func(change index.Change) bool { return change.Seq <= sent })
	stamps, err := r.ledger.Store.Stamps(ctx, tenant, seqsIn(changes))
	if err != nil {
		return nil, err
	}
	origin := ocsf.Origin{Ledger: r.ledger.Name(), Tenant: tenant, Size: window.To, Console: r.console}
	origin.Recorded = func(seq uint64) ([32]byte, time.Time) { return stamps[seq].Hash, stamps[seq].RecordedAt }
	for _, change := range changes {
		if messages := r.sink.write(origin, change); len(messages) > 0 {
			parcels = append(parcels, parcel{change.Seq, messages})
		}
	}
	return parcels, nil
}

func seqsIn(changes []index.Change) (seqs []uint64) {
	for _, change := range changes {
		if call := change.Call.Latest(); call != nil {
			seqs = append(seqs, call.Seqs...)
		}
		for _, f := range change.Findings {
			seqs = append(seqs, f.Latest().Seqs...)
		}
	}
	slices.Sort(seqs)
	return slices.Compact(seqs)
}

func (r *reader) applyRules(ctx context.Context, calls []*record.Call) (_ []record.Finding, err error) {
	if r.engine == nil {
		r.engine, err = rules.Start(ctx, r.rules)
		if err != nil {
			return nil, err
		}
	}
	defer func() {
		if err != nil {
			r.stopRules()
		}
	}()
	for _, call := range calls {
		if err := r.engine.Add(ctx, call); err != nil {
			return nil, err
		}
	}
	return r.engine.Findings(ctx)
}

func (r *reader) stopRules() {
	if r.engine != nil {
		r.engine.Close()
		r.engine = nil
	}
}
