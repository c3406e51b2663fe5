// Package forward sends a ledger's calls and findings to a SIEM as OCSF events, and posts findings to Slack.
// docs/reference/forwarding.md describes what arrives there.
//
// The ledger is the queue. Each sink has a cursor in the database for each tenant, and a goroutine that asks the index what
// the events past that cursor have changed. So no writer knows of the sinks, and one that is down costs no memory.
package forward

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"sync"
	"time"

	vm "github.com/VictoriaMetrics/metrics"

	"github.com/deedlog/deedlog/internal/ledger"
)

// Config says what is forwarded where. With no sinks, nothing is.
type Config struct {
	// Sinks has at most one of each sort.
	Sinks []Sink
	// Interval is how often each sink is brought up to date. It must be positive.
	Interval time.Duration
	// History has a new sink, other than Slack, begin with each tenant's first event, and not with its next.
	History bool
	// Rules, if set, is a file with a team's own rules.
	Rules []byte
	// Console, if set, is the address to which links lead. Slack needs it.
	Console *url.URL
}

// Begin fixes where new sinks begin. It comes before the server takes an event, so that none is passed over.
func (c Config) Begin(ctx context.Context, l *ledger.Ledger, log *slog.Logger) error {
	for _, sink := range c.Sinks {
		if err := c.begin(ctx, l, sink); err != nil {
			return fmt.Errorf("forwarding to %s cannot begin: %w", sink.name, err)
		}
		log.Info("forwarding", "sink", sink.name, "host", sink.service.Host())
	}
	begun, err := l.Store.Sinks(ctx)
	for _, name := range begun {
		if !slices.ContainsFunc(c.Sinks, func(s Sink) bool { return s.name == name }) {
			log.Warn("this server does not forward to a sink that has a cursor; if no server does, run `deedlog forwarding forget`", "sink", name)
		}
	}
	return err
}

func (c Config) begin(ctx context.Context, l *ledger.Ledger, sink Sink) error {
	return l.Store.BeginSink(ctx, sink.name, c.History && sink.takesHistory)
}

// Run forwards until ctx ends, and returns once it has stopped. It adds its metrics to a set.
func (c Config) Run(ctx context.Context, l *ledger.Ledger, log *slog.Logger, metrics *vm.Set) {
	var couriers sync.WaitGroup
	for _, sink := range c.Sinks {
		couriers.Go(func() { newCourier(c, sink, l, log, metrics).run(ctx) })
	}
	couriers.Wait()
}
