package upkeep

import (
	"context"
	"errors"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/anchoring"
	"github.com/deedlog/deedlog/record"
)

// keepAnchored looks more often than it anchors, which is how a failure is tried again.
// Witnesses get each checkpoint, unless they are to be asked more often than that.
func (k *keeper) keepAnchored(ctx context.Context, service anchoring.Service) {
	if service.Type() == format.AnchorWitness && k.AnchorInterval >= k.CheckpointInterval {
		k.keepCosigned(ctx, service)
		return
	}
	k.every(ctx, min(k.AnchorInterval/4, time.Minute), k.anchorJob(service, record.AnchorOptions{Every: k.AnchorInterval}))
}

// keepCosigned follows each round of checkpoints. A witness that hangs must not cost the other
// tenants their minute, so it gets its full time only once in each AnchorInterval.
func (k *keeper) keepCosigned(ctx context.Context, witnesses anchoring.Service) {
	brief := k.anchorJob(witnesses, record.AnchorOptions{Signed: true, Timeout: 5 * time.Second})
	brief.atOnce = 4
	patient := k.anchorJob(witnesses, record.AnchorOptions{Signed: true})
	patient.atOnce = 4
	var lastPatient time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-k.signed:
		}
		done := k.round(ctx, brief)
		if !done && time.Since(lastPatient) >= k.AnchorInterval {
			lastPatient = time.Now()
			k.round(ctx, patient)
		}
	}
}

func (k *keeper) anchorJob(service anchoring.Service, opts record.AnchorOptions) job {
	return job{name: "anchor-" + service.Type(), work: func(ctx context.Context, t *ledger.Tenant) error {
		exists, err := k.exists(service)
		if err != nil {
			return err
		}
		if !exists {
			k.monitor.AnchorsEnded(service.Type())
			return nil
		}
		return k.anchor(ctx, t, service, opts)
	}}
}

// exists is false for the ledger's own witnesses while it has none.
func (k *keeper) exists(service anchoring.Service) (bool, error) {
	w, isWitnesses := service.(anchoring.Witnesses)
	if !isWitnesses || len(w.Add) > 0 || w.Quorum > 0 {
		return true, nil
	}
	return anchoring.HasWitnesses(k.ledger)
}

func (k *keeper) anchor(ctx context.Context, t *ledger.Tenant, service anchoring.Service, opts record.AnchorOptions) error {
	// Also before, so that a service that hangs shows in the metrics.
	if err := k.measure(ctx, t, service); err != nil {
		return err
	}
	a, err := anchoring.Anchor(ctx, t, service, opts)
	if err != nil || a == nil {
		return err
	}
	k.monitor.Anchored(t.Name(), a)
	for _, warning := range a.Warnings {
		k.monitor.WitnessFailed(t.Name(), warning)
	}
	var dispute error
	if a.Disputed {
		dispute = errors.New("the anchor is recorded, but a witness has seen another history")
	}
	return errors.Join(dispute, k.measure(ctx, t, service))
}

func (k *keeper) measure(ctx context.Context, t *ledger.Tenant, service anchoring.Service) error {
	state, err := anchoring.State(ctx, t, service.Type())
	if err != nil {
		return err
	}
	k.monitor.AnchorsMeasured(t.Name(), state)
	return nil
}
