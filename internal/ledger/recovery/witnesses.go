package recovery

import (
	"context"
	"errors"

	"github.com/deedlog/deedlog/internal/anchor/witness"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/outbound"
)

func witnessName(key format.WitnessKey) string { return "The witness " + key.Name() }

func (r *recovery) witnessAt(key format.WitnessKey) (outbound.Service, error) {
	return outbound.New(r.public.WitnessURLs[key.String()], 0)
}

func (r *recovery) readWitness(ctx context.Context, key format.WitnessKey, tenants []string) error {
	service, err := r.witnessAt(key)
	if err != nil {
		return err
	}
	for _, tenant := range tenants {
		text, err := witness.Newest(ctx, service, r.ledger.Log(tenant).Origin())
		if err != nil {
			return err
		}
		r.outside.shown[witnessOf{key.String(), tenant}] = r.addOutside(ctx, witnessName(key), tenant, text)
	}
	return nil
}

// probeWitnesses asks the witnesses that show no checkpoint in the one way that all of them have:
// it offers a state that the tenant did reach. One that has gone further answers with its size.
func (r *recovery) probeWitnesses(ctx context.Context, t *tenantState) error {
	for _, w := range r.public.Trust.Witnesses {
		name := witnessName(w.Key)
		if r.outside.silent[name] || r.outside.shown[witnessOf{w.Key.String(), t.Tenant}] {
			continue
		}
		err := r.probe(ctx, w.Key, t)
		ahead, isAhead := errors.AsType[*witness.AheadError](err)
		switch {
		case isAhead:
			t.unmet.Cosigned[w.Key.String()] = max(t.unmet.Cosigned[w.Key.String()], ahead.Has)
			r.warn("%s says that it has cosigned %d events of tenant %s.", name, ahead.Has, t.Tenant)
		case errors.Is(err, witness.ErrFork):
			t.forked = true
			r.warn("%s has cosigned other events of tenant %s.", name, t.Tenant)
		case err != nil && !errors.Is(err, witness.ErrUnknownLog):
			r.couldNotAsk(name, errors.New(firstLine(err)))
		}
	}
	return ctx.Err()
}

func (r *recovery) probe(ctx context.Context, key format.WitnessKey, t *tenantState) error {
	size := uint64(1)
	known := r.bestCover(ctx, t.log)
	if known != nil {
		size = known.Size
	}
	err := r.offer(ctx, key, t, size, known)
	ahead, isAhead := errors.AsType[*witness.AheadError](err)
	if isAhead && ahead.Has <= t.mark.Tree.Size() { // the tenant has as many events, but are they the same?
		return r.offer(ctx, key, t, ahead.Has, nil)
	}
	return err
}

// offer gives a witness the tenant's log at a size. known, which may be nil, spares signing it.
func (r *recovery) offer(ctx context.Context, key format.WitnessKey, t *tenantState, size uint64, known *format.Note) error {
	service, err := r.witnessAt(key)
	if err != nil {
		return err
	}
	tree, _, err := t.log.Prefix(ctx, size, t.log.CheckpointOf(t.mark.Tree))
	if err != nil {
		return err
	}
	offered := t.log.CheckpointOf(tree)
	text, err := t.log.SignAgain(ctx, offered, known)
	if err != nil {
		return err
	}
	note, err := format.ParseNote(text)
	if err != nil {
		return err
	}
	prove := func(from uint64) ([]format.Hash, error) {
		_, proof, err := t.log.Prefix(ctx, from, offered)
		return proof, err
	}
	_, err = witness.Ask(ctx, service, key, witness.Request{Note: note, LogKey: r.public.LogKey(), Prove: prove})
	return err
}
