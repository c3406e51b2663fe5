package gateway

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/modelapi"
	"github.com/deedlog/deedlog/record"
)

// writeTimeout bounds each write. A write goes on if the client leaves, since it may have seen enough to act on.
const writeTimeout = 30 * time.Second

// A recorder writes the steps of one exchange.
type recorder struct {
	ledger ledger.Gateway
	ctx    context.Context

	// begun is closed once the request is recorded. The fields below it are set by then.
	begun         chan struct{}
	err           error
	session       string
	isNamed       bool // the caller has named its session
	hooksExpected bool
}

// startRecorder records a request's new results in the background.
func startRecorder(ctx context.Context, l ledger.Gateway, request *modelapi.Request) *recorder {
	r := &recorder{ledger: l, ctx: context.WithoutCancel(ctx), begun: make(chan struct{})}
	go func() {
		defer close(r.begun)
		defer func() {
			if cause := recover(); cause != nil {
				r.err = fmt.Errorf("deedlog has a bug: %v\n%s", cause, debug.Stack())
			}
		}()
		r.err = r.begin(request)
	}()
	return r
}

func (r *recorder) begin(request *modelapi.Request) (err error) {
	ctx, cancel := context.WithTimeout(r.ctx, writeTimeout)
	defer cancel()
	r.isNamed = request.Session != ""
	r.session, err = r.sessionOf(ctx, request)
	if err != nil {
		return err
	}
	steps, err := r.newResults(ctx, request)
	if err != nil {
		return err
	}
	const batch = 1000
	for some := range slices.Chunk(steps, batch) {
		if err := r.write(ctx, some); err != nil {
			return err
		}
	}
	hooks := source.HookOf(request.Client)
	r.hooksExpected = hooks != "" && request.SaysItHasHooks
	if hooks != "" && !r.hooksExpected {
		r.hooksExpected, err = r.ledger.HasHooks(ctx, hooks)
	}
	return err
}

// wait returns once the request is recorded.
func (r *recorder) wait() error {
	<-r.begun
	return r.err
}

// record returns once the steps of a reply are durable.
func (r *recorder) record(steps []source.Step) error {
	if err := r.wait(); err != nil || len(steps) == 0 {
		return err
	}
	ctx, cancel := context.WithTimeout(r.ctx, writeTimeout)
	defer cancel()
	if err := r.rememberCalls(ctx, steps); err != nil {
		return err
	}
	for _, s := range steps {
		if s.Kind == record.ToolCall && r.hooksExpected {
			s.Attrs[source.HooksExpected] = true
		}
	}
	return r.write(ctx, steps)
}

func (r *recorder) write(ctx context.Context, steps []source.Step) error {
	var fitted []record.Step
	now := time.Now()
	for _, s := range steps {
		if s.Time.IsZero() {
			s.Time = now
		}
		for _, fit := range s.Fit() {
			fitted = append(fitted, fit.Step)
		}
	}
	return r.ledger.Record(ctx, source.ClearID(r.session), fitted)
}
