package deedlog

import (
	"context"
	"fmt"
	"time"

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

// AnchorState says how far the anchors of one type have kept up with a tenant.
type AnchorState struct {
	Type string `json:"type"`
	// Size and At are of the newest anchor: what it covers, and when it was recorded.
	Size uint64    `json:"size"`
	At   time.Time `json:"at,omitzero"`
	// WaitingSince is the date of the first event that it does not cover, checkpoints
	// and anchors aside. It is zero if there is none.
	WaitingSince time.Time `json:"waiting_since,omitzero"`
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

// A Pin is a timestamp root, a witness or a contract in the trust file.
type Pin struct {
	Type string `json:"type"` // of its anchors
	// Name is a root's SHA-256 fingerprint, a witness's name, or a contract's address.
	Name string `json:"name"`
	// About is for people.
	About string `json:"about"`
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
		pins = append(pins, Pin{format.AnchorTimestamp, keyring.RootID(trust.TimestampRoots[i]), root.Subject.String()})
	}
	for _, w := range trust.Witnesses {
		pins = append(pins, Pin{format.AnchorWitness, w.Key.Name(), fmt.Sprintf("%d of %d must cosign; %s", trust.WitnessQuorum, len(trust.Witnesses), w.Key)})
	}
	for _, c := range trust.Contracts {
		pins = append(pins, Pin{format.AnchorEVM, c.Address.String(), fmt.Sprint("chain ", c.ChainID)})
	}
	return pins, err
}

// Unpin removes the [Pin] of this name. Under the new trust file its anchors prove
// nothing, and the quorum is at most the witnesses that are left.
func (l *Ledger) Unpin(ctx context.Context, name string) error {
	_, err := l.keys.Update(ctx, func(p *keyring.Public) error { return p.Unpin(name) })
	return err
}
