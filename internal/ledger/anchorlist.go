package ledger

import (
	"context"
	"fmt"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// An anchor is an audit.anchor event.
type anchor struct {
	checkpoint
	parsed *format.Note
	meta   format.Anchor
}

func readAnchor(row *store.Row) (*anchor, error) {
	_, note, err := format.ParseCheckpointMeta(row.Meta)
	a := &anchor{parsed: note}
	if err != nil || row.ComputeHash() != row.Hash || format.DecodeMeta(row.Meta, &a.meta) != nil {
		return nil, damage("the anchor is not used", hashMismatch(&row.Event))
	}
	a.checkpoint = *recordedCheckpoint(note, row)
	return a, nil
}

func (l *Ledger) newestAnchor(ctx context.Context, tenant, kind string) (*anchor, error) {
	row, err := l.store.NewestAnchor(ctx, tenant, kind)
	if err != nil || row == nil {
		return nil, err
	}
	return readAnchor(row)
}

// anchorsOver returns, of each of these types, the first anchor that covers seq. It
// passes over those that the trust file no longer counts, if a later one does.
func (l *Ledger) anchorsOver(ctx context.Context, tenant string, seq uint64, kinds ...string) (anchors []*anchor, err error) {
	public, err := l.keys.Read()
	if err != nil {
		return nil, err
	}
	for _, kind := range kinds {
		var first *anchor
		for row, err := range l.store.Anchors(ctx, tenant, kind, seq) {
			if err != nil {
				return nil, err
			}
			// Damage after the evidence must not hold it back, and `check` reports it.
			a, err := readAnchor(row)
			if err != nil || a.Size < seq {
				continue
			}
			counts, couldCount := a.counts(sequence.Config{Tenant: tenant, Trust: &public.Trust})
			if first == nil || counts {
				first = a
			}
			if counts || !couldCount {
				break
			}
		}
		if first != nil {
			anchors = append(anchors, first)
		}
	}
	return anchors, nil
}

// counts reports whether an auditor gains from the anchor, and whether they could from
// any of its type.
func (a *anchor) counts(config sequence.Config) (counts, could bool) {
	signatures, _ := config.CheckNote(a.parsed)
	shown, _ := config.CheckAnchor(a.meta, signatures)
	switch trust := config.Trust; a.meta.Type {
	case format.AnchorTimestamp:
		return !shown.At.IsZero(), len(trust.TimestampRoots) > 0
	case format.AnchorWitness:
		return !signatures.QuorumAt.IsZero(), len(trust.Witnesses) > 0
	default:
		return shown.Claimed != nil && trust.Pins(shown.Claimed.Contract), len(trust.Contracts) > 0
	}
}

// AnchorState returns the state of a tenant's anchors of one type.
func (l *Ledger) AnchorState(ctx context.Context, tenant, kind string) (AnchorState, error) {
	state := AnchorState{Type: kind}
	if err := format.CheckName("tenant", tenant); err != nil {
		return state, err
	}
	last, err := l.newestAnchor(ctx, tenant, kind)
	if err != nil {
		return state, err
	} else if last != nil {
		state.Size, state.At = last.Size, last.at
	}
	news, err := l.store.FirstNews(ctx, tenant, state.Size)
	if err == nil && news != nil {
		state.WaitingSince = storedTime(news.OccurredAt)
	}
	return state, err
}

// Pins lists what [Ledger.Anchor] has added to the trust file.
func (l *Ledger) Pins(context.Context) (pins []Pin, err error) {
	public, err := l.keys.Read()
	if err != nil {
		return nil, err
	}
	trust := public.Trust
	roots, err := trust.Roots()
	for i, root := range roots {
		pins = append(pins, Pin{Type: format.AnchorTimestamp, Name: keyring.RootID(trust.TimestampRoots[i]), About: root.Subject.String()})
	}
	for _, w := range trust.Witnesses {
		pins = append(pins, Pin{Type: format.AnchorWitness, Name: w.Key.Name(), About: fmt.Sprintf("%d of %d must cosign; %s", trust.WitnessQuorum, len(trust.Witnesses), w.Key)})
	}
	for _, c := range trust.Contracts {
		pins = append(pins, Pin{Type: format.AnchorEVM, Name: c.Address.String(), About: fmt.Sprint("chain ", c.ChainID)})
	}
	return pins, err
}

// Unpin removes the [Pin] of this name. Under the new trust file its anchors prove
// nothing, and the quorum is at most the witnesses that are left.
func (l *Ledger) Unpin(ctx context.Context, name string) error {
	_, err := l.keys.Update(ctx, func(p *keyring.Public) error { return p.Unpin(name) })
	return err
}
