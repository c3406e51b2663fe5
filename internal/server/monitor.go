package server

import (
	"cmp"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/deedlog/deedlog/record"
)

// A monitor puts what the upkeep does into the server's log and metrics.
type monitor struct {
	log     *slog.Logger
	metrics *metrics

	mu      sync.Mutex
	anchors map[string]map[string]record.AnchorState // by type, and then by tenant
}

func newMonitor(log *slog.Logger, m *metrics) *monitor {
	return &monitor{log: log, metrics: m, anchors: map[string]map[string]record.AnchorState{}}
}

// JobBegan makes the job's failures show as 0.
func (m *monitor) JobBegan(job string) { m.metrics.upkeepFailures(job) }

func (m *monitor) JobFailed(job, tenant string, err error) {
	m.metrics.upkeepFailures(job).Inc()
	m.log.Error("upkeep failed, and will be tried again", "job", job, "tenant", tenant, "error", err)
}

func (m *monitor) JobSucceeded(job string) { m.metrics.upkeepSucceeded(job) }

func (m *monitor) RunSealed() { m.metrics.sealed.Inc() }

func (m *monitor) SilentHostsCounted(n int) { m.metrics.silentHosts.Set(float64(n)) }

func (m *monitor) BecameStale(err error) { m.log.Error("the ledger takes no event", "error", err) }

func (m *monitor) Anchored(tenant string, a *record.Anchored) {
	m.log.Info("anchored", "tenant", tenant, "type", a.Type, "size", a.Size, "by", a.By)
	if a.TrustChanged {
		m.log.Warn("the trust file has changed, and auditors need the new one", "type", a.Type)
	}
}

func (m *monitor) WitnessFailed(tenant, warning string) {
	m.metrics.witnessFailures.Inc()
	m.log.Warn(warning, "tenant", tenant)
}

func (m *monitor) Retained(tenant string, done record.Retained) {
	if done.Content+done.Details+done.Pruned > 0 {
		m.log.Info("applied the retention policy", "tenant", tenant, "content", done.Content, "details", done.Details, "pruned", done.Pruned)
	}
	for _, warning := range done.Warnings {
		m.log.Warn(warning, "tenant", tenant)
	}
}

// AnchorsMeasured adds a type's gauges once there is something to show.
func (m *monitor) AnchorsMeasured(tenant string, state record.AnchorState) {
	m.mu.Lock()
	isFirst := m.anchors[state.Type] == nil
	if isFirst {
		m.anchors[state.Type] = map[string]record.AnchorState{}
	}
	m.anchors[state.Type][tenant] = state
	m.mu.Unlock()
	if isFirst {
		m.addGauges(state.Type)
	}
}

func (m *monitor) AnchorsEnded(kind string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.anchors[kind])
}

func (m *monitor) addGauges(kind string) {
	add := func(name string, since func(record.AnchorState) time.Time) {
		m.metrics.set.NewGauge(fmt.Sprintf(`%s{type=%q}`, name, kind), func() float64 { return m.oldest(kind, since).Seconds() })
	}
	add("deedlog_anchor_age_seconds", func(a record.AnchorState) time.Time { return cmp.Or(a.At, a.WaitingSince) })
	add("deedlog_anchor_wait_seconds", func(a record.AnchorState) time.Time { return a.WaitingSince })
}

func (m *monitor) oldest(kind string, since func(record.AnchorState) time.Time) (age time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, state := range m.anchors[kind] {
		if t := since(state); !t.IsZero() {
			age = max(age, time.Since(t))
		}
	}
	return age
}
