package server

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	// Prometheus's own client does a millisecond's work as the program starts, which each hook would pay.
	vm "github.com/VictoriaMetrics/metrics"
)

// metrics name no tenant and no token, because /metrics needs none. docs/reference/server.md says what each means.
type metrics struct {
	set              *vm.Set
	buckets          []float64 // of a request's seconds
	sealed, rejected *vm.Counter
	witnessFailures  *vm.Counter
	silentHosts      *vm.Gauge

	scraping sync.Mutex // so that callers with no token can occupy at most one core
}

func newMetrics(g *gate) *metrics {
	vm.ExposeMetadata(true) // the lines that give each metric's type
	set := vm.NewSet()
	set.NewGauge("deedlog_requests_in_flight", func() float64 {
		requests, _ := g.load()
		return float64(requests)
	})
	set.NewGauge("deedlog_request_memory_bytes", func() float64 {
		_, memory := g.load()
		return float64(memory)
	})
	return &metrics{
		set:             set,
		buckets:         vm.ExponentialBuckets(0.001, 4, 9),
		sealed:          set.NewCounter("deedlog_idle_runs_sealed_total"),
		rejected:        set.NewCounter("deedlog_spans_rejected_total"),
		witnessFailures: set.NewCounter("deedlog_witness_failures_total"),
		silentHosts:     set.NewGauge("deedlog_silent_hosts", nil),
	}
}

func (m *metrics) request(route string, status int, took time.Duration) {
	count := fmt.Sprintf(`deedlog_requests_total{route=%q,status="%d"}`, route, status)
	m.set.GetOrCreateCounter(count).Inc()
	seconds := fmt.Sprintf(`deedlog_request_duration_seconds{route=%q}`, route)
	m.set.GetOrCreatePrometheusHistogramExt(seconds, m.buckets).Update(took.Seconds())
}

func (m *metrics) upkeepFailures(job string) *vm.Counter {
	return m.set.GetOrCreateCounter(fmt.Sprintf(`deedlog_upkeep_failures_total{job=%q}`, job))
}

func (m *metrics) upkeepSucceeded(job string) {
	name := fmt.Sprintf(`deedlog_upkeep_last_success_timestamp_seconds{job=%q}`, job)
	m.set.GetOrCreateGauge(name, nil).Set(float64(time.Now().UnixMilli()) / 1000)
}

func (m *metrics) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = w.Write(m.scrape()) // it fails only if the caller has left
}

// scrape returns the metrics of the server, of its process and of the Go runtime, in Prometheus's text format.
func (m *metrics) scrape() []byte {
	m.scraping.Lock()
	defer m.scraping.Unlock()
	var text bytes.Buffer
	m.set.WritePrometheus(&text)
	vm.WriteProcMetrics(&text)
	vm.WriteFDMetrics(&text)

	var ofGo strings.Builder
	vm.WriteGoMetrics(&ofGo)
	for line := range strings.Lines(ofGo.String()) {
		namesBuildFolder := strings.Contains(line, "go_info_ext")
		if !namesBuildFolder {
			text.WriteString(line)
		}
	}
	return text.Bytes()
}
