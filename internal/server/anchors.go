package server

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

// An anchorJob keeps all tenants anchored with one service.
type anchorJob struct {
	*server
	service deedlog.Service

	mu     sync.Mutex
	states map[string]record.AnchorState // by tenant
}

// keepAnchored looks more often than it anchors, which is how a failure is tried again.
// Witnesses get each checkpoint, unless they are to be asked more often than that.
func (s *server) keepAnchored(ctx context.Context, service deedlog.Service) {
	j := &anchorJob{server: s, service: service, states: map[string]record.AnchorState{}}
	gauge := func(name, help string, since func(record.AnchorState) time.Time) {
		opts := prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: prometheus.Labels{"type": service.Type()}}
		promauto.With(s.metrics.registry).NewGaugeFunc(opts, func() float64 { return j.oldest(since).Seconds() })
	}
	addGauges := sync.OnceFunc(func() {
		gauge("deedlog_anchor_age_seconds", "Age of the newest anchor, in the tenant where that is oldest. With none, of the first event.",
			func(a record.AnchorState) time.Time { return cmp.Or(a.At, a.WaitingSince) })
		gauge("deedlog_anchor_wait_seconds", "Age of the oldest event that no anchor covers.", func(a record.AnchorState) time.Time { return a.WaitingSince })
	})
	anchoring := func(opts record.AnchorOptions) job {
		return job{name: "anchor-" + service.Type(), work: func(ctx context.Context, tenant string) error {
			if idle, err := j.hasNoOneToAsk(ctx); err != nil || idle {
				j.mu.Lock()
				defer j.mu.Unlock()
				if idle {
					clear(j.states)
				}
				return err
			}
			addGauges()
			return j.anchor(ctx, tenant, opts)
		}}
	}
	if service.Type() != format.AnchorWitness || s.AnchorInterval < s.CheckpointInterval {
		s.every(ctx, min(s.AnchorInterval/4, time.Minute), anchoring(record.AnchorOptions{Every: s.AnchorInterval}))
		return
	}
	s.keepCosigned(ctx, anchoring)
}

// keepCosigned follows each round of checkpoints. A witness that hangs must not cost the other
// tenants their minute, so it gets its full time only once in each AnchorInterval.
func (s *server) keepCosigned(ctx context.Context, anchoring func(record.AnchorOptions) job) {
	brief := anchoring(record.AnchorOptions{Signed: true, Timeout: 5 * time.Second})
	patient := anchoring(record.AnchorOptions{Signed: true})
	brief.atOnce, patient.atOnce = 4, 4
	var lastPatient time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.signed:
		}
		done := s.do(ctx, brief)
		if !done && time.Since(lastPatient) >= s.AnchorInterval {
			lastPatient = time.Now()
			s.do(ctx, patient)
		}
	}
}

// hasNoOneToAsk holds for the ledger's own witnesses while it has none.
func (j *anchorJob) hasNoOneToAsk(ctx context.Context) (bool, error) {
	if w, ok := j.service.(deedlog.Witnesses); !ok || len(w.Add) > 0 || w.Quorum > 0 {
		return false, nil
	}
	pins, err := j.ledger.Pins(ctx)
	return err == nil && !slices.ContainsFunc(pins, func(p record.Pin) bool { return p.Type == j.service.Type() }), err
}

func (j *anchorJob) oldest(since func(record.AnchorState) time.Time) (age time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, state := range j.states {
		if t := since(state); !t.IsZero() {
			age = max(age, time.Since(t))
		}
	}
	return age
}

func (j *anchorJob) measure(ctx context.Context, tenant string) error {
	state, err := j.ledger.AnchorState(ctx, tenant, j.service.Type())
	if err == nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.states[tenant] = state
	}
	return err
}

func (j *anchorJob) anchor(ctx context.Context, tenant string, opts record.AnchorOptions) error {
	// Also before, so that a service that hangs shows in the metrics.
	if err := j.measure(ctx, tenant); err != nil {
		return err
	}
	a, err := j.ledger.Anchor(ctx, tenant, j.service, opts)
	if a == nil {
		return err
	}
	j.Log.Info("anchored", "tenant", tenant, "type", a.Type, "size", a.Size, "by", a.By)
	j.witnessesFailed(tenant, a.Warnings)
	if a.Disputed {
		err = errors.New("the anchor is recorded, but a witness has seen another history")
	}
	if a.TrustChanged {
		j.Log.Warn("the trust file has changed, and auditors need the new one", "type", a.Type)
	}
	return errors.Join(err, j.measure(ctx, tenant))
}

func (s *server) publish(ctx context.Context, tenant string) error {
	p, err := s.ledger.Publish(ctx, tenant, s.Publish, record.PublishOptions{})
	s.witnessesFailed(tenant, p.Warnings)
	return err
}

func (s *server) witnessesFailed(tenant string, warnings []string) {
	for _, warning := range warnings {
		s.metrics.witnessFailures.Inc()
		s.Log.Warn(warning, "tenant", tenant)
	}
}
