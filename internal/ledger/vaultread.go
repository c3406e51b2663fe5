package ledger

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/vault/reading"
	"github.com/deedlog/deedlog/record"
)

// A VaultReading is one search or opening of a tenant's vault, which is one event. It is a [reading.Source].
type VaultReading struct {
	*Tenant
	// Unrecorded says why the ledger has not taken the event. The vault opens all the same, except for a [Person].
	Unrecorded error

	meta     format.VaultReadMeta
	recorded bool
	// The event names what was asked for or, where more was to come, all up to the head of that time.
	asked []uint64
	upTo  uint64
}

// ReadVault begins a reading of some kind. The account and the host are the reader's, unless a server knows that one.
func (t *Tenant) ReadVault(kind, account, host string) *VaultReading {
	if !t.caller.isHost {
		account, host = "", ""
	}
	return &VaultReading{Tenant: t, meta: format.VaultReadMeta{Kind: kind, Account: account, Host: host, Owner: t.caller.token.Owner}}
}

// Fetch implements [reading.Source].
func (r *VaultReading) Fetch(ctx context.Context, seqs []uint64, more bool) iter.Seq2[*reading.Step, error] {
	return func(yield func(*reading.Step, error) bool) {
		signers, err := r.Signers()
		if err == nil {
			seqs, err = r.within(ctx, seqs, more)
		}
		if err != nil {
			yield(nil, err)
			return
		}
		for step, err := range r.ledger.Store.KeptSteps(ctx, r.name, seqs) {
			if err == nil {
				step.Signers = signers
			}
			if !yield(step, err) {
				return
			}
		}
	}
}

// within fixes what the event will name, and returns those of seqs that it covers.
func (r *VaultReading) within(ctx context.Context, seqs []uint64, more bool) (_ []uint64, err error) {
	if r.upTo == 0 && !more {
		r.asked = seqs
		return seqs, nil
	}
	if r.upTo == 0 {
		r.upTo, err = r.Size(ctx)
	}
	return slices.DeleteFunc(slices.Clone(seqs), func(seq uint64) bool { return seq > r.upTo }), err
}

// Signers returns the keys that have signed the tenant's events. They come from the key folder, and not from the database.
func (r *VaultReading) Signers() (*reading.Signers, error) {
	public, err := r.ledger.Keyring.Read()
	if err != nil {
		return nil, err
	}
	signers := &reading.Signers{Tenant: r.name}
	for _, k := range slices.Backward(public.Trust.EventKeys) {
		last := uint64(format.MaxSeq)
		if k.LastSeq != nil {
			last = k.LastSeq[r.name]
		}
		signers.Keys = append(signers.Keys, reading.Signer{Key: k.Key, LastSeq: last})
	}
	if !public.Next.IsZero() {
		signers.Keys = append(signers.Keys, reading.Signer{Key: public.Next, LastSeq: format.MaxSeq})
	}
	return signers, nil
}

// Opened implements [reading.Source].
func (r *VaultReading) Opened(ctx context.Context) error {
	if r.upTo != 0 {
		return r.record(ctx, format.Ranges{{1, r.upTo}}, 0)
	}
	sizes, err := r.EntrySizes(ctx, r.asked)
	if err != nil {
		return err
	}
	return r.Record(ctx, slices.Collect(maps.Keys(sizes)))
}

// EntrySizes returns the sizes of the vault's entries among seqs, by seq. It opens nothing.
func (t *Tenant) EntrySizes(ctx context.Context, seqs []uint64) (map[uint64]int, error) {
	return t.ledger.Store.EntrySizes(ctx, t.name, seqs)
}

// Record appends the event for the entries of these steps, if there are any.
func (r *VaultReading) Record(ctx context.Context, seqs []uint64) error {
	if len(seqs) == 0 {
		return nil
	}
	seqs = slices.Compact(slices.Sorted(slices.Values(seqs)))
	ranges := format.RangesOf(seqs)
	const maxRanges = 1000 // which fit an event's meta
	if len(ranges) > maxRanges {
		ranges = format.Ranges{{seqs[0], seqs[len(seqs)-1]}}
	}
	return r.record(ctx, ranges, uint64(len(seqs)))
}

// record comes before any text is shown. A crash in between leaves an event for a reading that showed nothing.
func (r *VaultReading) record(ctx context.Context, seqs format.Ranges, steps uint64) error {
	if r.recorded {
		return nil
	}
	r.meta.Seqs = seqs
	r.meta.Steps = steps
	// It has no target, so that no session's timeline grows by being read.
	event := r.ownEvent(format.ActionVaultRead, r.meta)
	_, err := commit(ctx, r.Tenant, store.Needs{}, func(tx *store.Tx) (struct{}, error) {
		tx.Append(event)
		return struct{}{}, nil
	})
	mayGoOn := ctx.Err() == nil && !errors.Is(err, record.ErrBadToken) && !r.caller.isPerson
	if err != nil && !mayGoOn {
		return err
	}
	r.recorded = true
	r.Unrecorded = err
	return nil
}
