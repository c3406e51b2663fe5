package server

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// metrics name no tenant and no token, because /metrics needs none.
type metrics struct {
	registry         *prometheus.Registry
	requests         *prometheus.CounterVec
	seconds          *prometheus.HistogramVec
	sealed, rejected prometheus.Counter
	witnessFailures  prometheus.Counter
	upkeepFailures   *prometheus.CounterVec
	upkeepDone       *prometheus.GaugeVec
}

func newMetrics(g *gate) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	add.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "deedlog_requests_in_flight",
		Help: "Requests under way.",
	}, func() float64 {
		requests, _ := g.load()
		return float64(requests)
	})
	add.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "deedlog_request_memory_bytes",
		Help: "Memory that they count against --max-memory.",
	}, func() float64 {
		_, memory := g.load()
		return float64(memory)
	})
	return &metrics{
		registry: registry,
		requests: add.NewCounterVec(prometheus.CounterOpts{
			Name: "deedlog_requests_total",
			Help: "Requests answered.",
		}, []string{"route", "status"}),
		seconds: add.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "deedlog_request_duration_seconds",
			Help:    "Time to answer a request.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
		}, []string{"route"}),
		sealed: add.NewCounter(prometheus.CounterOpts{
			Name: "deedlog_idle_runs_sealed_total",
			Help: "Runs that this server sealed for their age.",
		}),
		rejected: add.NewCounter(prometheus.CounterOpts{
			Name: "deedlog_spans_rejected_total",
			Help: "Spans that lacked an id, and were not recorded.",
		}),
		witnessFailures: add.NewCounter(prometheus.CounterOpts{
			Name: "deedlog_witness_failures_total",
			Help: "Witnesses that did not cosign where the rest made the quorum.",
		}),
		upkeepFailures: add.NewCounterVec(prometheus.CounterOpts{
			Name: "deedlog_upkeep_failures_total",
			Help: "Failures to seal, checkpoint, anchor or publish.",
		}, []string{"job"}),
		upkeepDone: add.NewGaugeVec(prometheus.GaugeOpts{
			Name: "deedlog_upkeep_last_success_timestamp_seconds",
			Help: "When the job last succeeded for every tenant.",
		}, []string{"job"}),
	}
}

func (m *metrics) request(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.seconds.WithLabelValues(route).Observe(took.Seconds())
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}
