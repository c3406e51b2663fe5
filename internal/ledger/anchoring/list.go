package anchoring

import (
	"context"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/record"
)

// A Recorded is an audit.anchor event.
type Recorded struct {
	ledger.Checkpoint
	Meta   format.Anchor
	parsed *format.Note
}

func read(row *store.Row) (*Recorded, error) {
	var meta format.Anchor
	_, note, err := format.ParseCheckpointMeta(row.Meta)
	if err != nil || row.ComputeHash() != row.Hash || format.DecodeMeta(row.Meta, &meta) != nil {
		return nil, ledger.Damage("the anchor is not used", ledger.HashMismatch(&row.Event))
	}
	return &Recorded{Checkpoint: *ledger.CheckpointIn(row, note), Meta: meta, parsed: note}, nil
}

// newest returns nil if the log has no anchor of the type.
func newest(ctx context.Context, log ledger.Log, kind string) (*Recorded, error) {
	row, err := log.Ledger.Store.NewestAnchor(ctx, log.Tenant, kind)
	if err != nil || row == nil {
		return nil, err
	}
	return read(row)
}

// Over returns, of each of these types, the first anchor that covers seq. It
// passes over those that the trust file no longer counts, if a later one does.
func Over(ctx context.Context, log ledger.Log, seq uint64, kinds ...string) (anchors []*Recorded, err error) {
	public, err := log.Ledger.Keyring.Read()
	if err != nil {
		return nil, err
	}
	for _, kind := range kinds {
		first, err := firstOver(ctx, log, seq, kind, &public.Trust)
		if err != nil {
			return nil, err
		}
		if first != nil {
			anchors = append(anchors, first)
		}
	}
	return anchors, nil
}

func firstOver(ctx context.Context, log ledger.Log, seq uint64, kind string, trust *format.Trust) (first *Recorded, err error) {
	for row, err := range log.Ledger.Store.Anchors(ctx, log.Tenant, kind, seq) {
		if err != nil {
			return nil, err
		}
		// Damage after the evidence must not hold it back, and a check reports it.
		a, err := read(row)
		if err != nil || a.Size < seq {
			continue
		}
		counts, anyCouldCount := a.counts(sequence.Config{Tenant: log.Tenant, Trust: trust})
		if counts {
			return a, nil
		}
		if first == nil {
			first = a
		}
		if !anyCouldCount {
			break
		}
	}
	return first, nil
}

// counts reports whether an auditor gains from the anchor, and whether they could from
// any of its type.
func (a *Recorded) counts(config sequence.Config) (counts, anyCould bool) {
	signatures, _ := config.CheckNote(a.parsed)
	shown, _ := config.CheckAnchor(a.Meta, signatures)
	trust := config.Trust
	switch a.Meta.Type {
	case format.AnchorTimestamp:
		return !shown.At.IsZero(), len(trust.TimestampRoots) > 0
	case format.AnchorWitness:
		return !signatures.QuorumAt.IsZero(), len(trust.Witnesses) > 0
	default:
		return shown.Claimed != nil && trust.Pins(shown.Claimed.Contract), len(trust.Contracts) > 0
	}
}

// State says how far the anchors of one type have kept up with a tenant.
func State(ctx context.Context, t *ledger.Tenant, kind string) (record.AnchorState, error) {
	state := record.AnchorState{Type: kind}
	log := t.Log()
	last, err := newest(ctx, log, kind)
	if err != nil {
		return state, err
	}
	if last != nil {
		state.Size = last.Size
		state.At = last.At
	}
	waiting, err := log.Ledger.Store.FirstActivity(ctx, log.Tenant, state.Size)
	if err != nil {
		return state, err
	}
	if waiting != nil {
		state.WaitingSince = ledger.StoredTime(waiting.OccurredAt)
	}
	return state, nil
}
