package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// awaitMetric returns once a metric has exactly this value.
func (s *site) awaitMetric(name string, value int) {
	s.t.Helper()
	line := fmt.Sprintf("\n%s %d\n", name, value)
	Eventually(s.t, strings.TrimSpace(line), func() bool {
		return strings.Contains(s.call("", "GET /metrics", "").body, line)
	})
}

func TestPrometheusReadsTheMetrics(t *testing.T) {
	s := newSite(t, func(*Config) {})
	s.ok("POST /v1/events", oneEvent)
	s.awaitMetric(`deedlog_request_duration_seconds_bucket{route="POST /v1/events",le="65.536"}`, 1)
	text := s.call("", "GET /metrics", "").body
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families := Must(parser.TextToMetricFamilies(strings.NewReader(text)))
	for name, want := range map[string]string{
		"deedlog_requests_total":                        "COUNTER",
		"deedlog_request_duration_seconds":              "HISTOGRAM",
		"deedlog_requests_in_flight":                    "GAUGE",
		"deedlog_request_memory_bytes":                  "GAUGE",
		"deedlog_idle_runs_sealed_total":                "COUNTER",
		"deedlog_spans_rejected_total":                  "COUNTER",
		"deedlog_witness_failures_total":                "COUNTER",
		"deedlog_upkeep_failures_total":                 "COUNTER",
		"deedlog_upkeep_last_success_timestamp_seconds": "GAUGE",
		"deedlog_silent_hosts":                          "GAUGE",
		"go_goroutines":                                 "GAUGE",
	} {
		Equal(t, len(families[name].GetMetric()) > 0, true, name+" has a value")
		Equal(t, families[name].GetType().String(), want, "the type of "+name)
	}
	Equal(t, strings.Contains(text, "GOROOT"), false, "the metrics name a folder of the machine that built the program")
}
