package importer

import (
	"testing"

	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

func TestAStepThatHasLeftItsTraceIsNotRecordedTwice(t *testing.T) {
	step := func(from, session, key string, kind record.Kind) source.Step {
		s := source.NewStep(kind, "")
		s.Source, s.Session, s.Key = from, session, key
		s.Commit("source", []byte(key))
		if from == source.GeminiTelemetry {
			s.Attrs["trace_id"] = "trace"
		}
		return s
	}
	first := []source.Step{step(source.OTLP, "trace", "a", record.Other), step(source.OTLP, "trace", "b", record.Other)}
	moved := []source.Step{step(source.GeminiTelemetry, "s", "a", record.Other), step(source.GeminiTelemetry, "s", "b", record.Prompt)}

	f := newFixture(t)
	for _, steps := range [][]source.Step{first, moved, moved} {
		f.offer(f.local(), steps)
	}
	Equal(t, f.outline(), "other, other, prompt", "the steps")

	f = newFixture(t)
	OK(t, f.offer(f.local(), first).seal(t.Context()))
	Must(f.ledger.Erase(t.Context(), "default", record.EraseOptions{Scope: record.Scope{Session: "trace"}}))
	Equal(t, f.offer(f.local(), moved).summary.Steps, 0, "the new steps after an erasure")
}
