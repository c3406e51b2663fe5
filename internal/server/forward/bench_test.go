package forward

import (
	"fmt"
	"testing"

	"github.com/deedlog/deedlog/internal/ledger/index"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

const benchSessions, benchCalls = 50, 500

// longSessions records sessions that go on side by side, and indexes them.
func longSessions(b *testing.B) *fixture {
	f := fixtureIn(b, "")
	const atATime = 25
	for first := 0; first < benchCalls; first += atATime {
		for session := range benchSessions {
			var steps []record.Step
			for i := range atATime {
				id := fmt.Sprint("c", first+i)
				steps = append(steps, shell(id, "go test ./internal/..."), result(id, "ok"))
			}
			f.record("acme", "claude-hook", fmt.Sprint("s", session), steps...)
		}
	}
	OK(b, index.Of(f.tenant("acme")).Update(b.Context()))
	return f
}

func BenchmarkABacklog(b *testing.B) {
	f := longSessions(b)
	f.config.History = true
	var bytes int
	for b.Loop() {
		OK(b, f.ledger.Store.ForgetSink(b.Context(), "webhook"))
		c := f.start(Webhook(f.endpoint()))
		c.catchUp()
		Equal(b, c.metric("delivered_total"), fmt.Sprint(2*benchSessions*benchCalls), "the number delivered")
		bytes = 0
		for _, body := range f.take() {
			bytes += len(body)
		}
	}
	b.ReportMetric(float64(2*benchSessions*benchCalls*b.N)/b.Elapsed().Seconds(), "steps/s")
	b.ReportMetric(float64(bytes)/(2*benchSessions*benchCalls), "bytes/event")
}

func BenchmarkOneNewCallInEachSession(b *testing.B) {
	f := longSessions(b)
	c := f.start(Webhook(f.endpoint()))
	for i := 0; b.Loop(); i++ {
		b.StopTimer()
		for session := range benchSessions {
			f.record("acme", "claude-hook", fmt.Sprint("s", session), shell(fmt.Sprint("new", i), "make"))
		}
		b.StartTimer()
		c.catchUp()
		Equal(b, len(f.events()), benchSessions, "the number delivered")
	}
}
