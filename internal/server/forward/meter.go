package forward

import (
	"fmt"
	"sync/atomic"
	"time"

	vm "github.com/VictoriaMetrics/metrics"

	"github.com/deedlog/deedlog/internal/ledger/store"
)

// A meter has the metrics of one sink. They name only its sort, since anyone can read them.
type meter struct {
	delivered, refused, failures *vm.Counter
	lag                          atomic.Pointer[lag]
}

// A lag is the backlogs of all tenants together.
type lag struct {
	events uint64
	since  time.Time // zero if there are no events
}

func (l *lag) add(b store.Backlog) {
	if b.Events > 0 && (l.events == 0 || b.Since.Before(l.since)) {
		l.since = b.Since
	}
	l.events += b.Events
}

func (l *lag) seconds() float64 {
	if l.events == 0 {
		return 0
	}
	return max(0, time.Since(l.since).Seconds())
}

func newMeter(set *vm.Set, sink string) *meter {
	name := func(metric string) string { return fmt.Sprintf(`deedlog_forward_%s{sink=%q}`, metric, sink) }
	m := &meter{
		delivered: set.NewCounter(name("delivered_total")),
		refused:   set.NewCounter(name("refused_total")),
		failures:  set.NewCounter(name("failures_total")),
	}
	m.setLag(lag{})
	set.NewGauge(name("lag_events"), func() float64 { return float64(m.lag.Load().events) })
	set.NewGauge(name("lag_seconds"), func() float64 { return m.lag.Load().seconds() })
	return m
}

func (m *meter) setLag(l lag) { m.lag.Store(&l) }
