package gateway

import (
	"context"
	"errors"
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

	// hurry ends the wait of the request's results for the reply.
	hurry func()
	// begun is closed once the request has been dealt with. The fields below it are set by then.
	begun         chan struct{}
	err           error
	results       []source.Step // that wait for the reply's first write
	session       string
	isNamed       bool // the caller has named its session
	hooksExpected bool
}

// resultsWait is how long a request's new results wait to share a write with the reply. Most models take much longer.
const resultsWait = 5 * time.Millisecond

// startRecorder finds a request's new results in the background, and records them.
func startRecorder(ctx context.Context, l ledger.Gateway, request *modelapi.Request) *recorder {
	r := &recorder{ledger: l, ctx: context.WithoutCancel(ctx), begun: make(chan struct{})}
	patience, hurry := context.WithTimeout(r.ctx, resultsWait)
	r.hurry = hurry
	go func() {
		defer close(r.begun)
		defer func() {
			if cause := recover(); cause != nil {
				r.err = fmt.Errorf("deedlog has a bug: %v\n%s", cause, debug.Stack())
			}
		}()
		r.err = r.begin(patience, request)
	}()
	return r
}

func (r *recorder) begin(patience context.Context, request *modelapi.Request) (err error) {
	ctx, cancel := context.WithTimeout(r.ctx, writeTimeout)
	defer cancel()
	r.isNamed = request.Session != ""
	r.session, err = r.sessionOf(ctx, request)
	if err != nil {
		return err
	}
	r.hooksExpected, err = r.expectsHooks(ctx, request.Caller)
	if err != nil {
		return err
	}
	results, err := r.newResults(ctx, request)
	if err != nil || results == nil {
		return err
	}
	const batch = 1000
	<-patience.Done()
	if errors.Is(patience.Err(), context.Canceled) && len(results) < batch {
		r.results = results
		return nil
	}
	for some := range slices.Chunk(results, batch) {
		if err := r.write(ctx, some); err != nil {
			return err
		}
	}
	return nil
}

func (r *recorder) expectsHooks(ctx context.Context, caller modelapi.Caller) (bool, error) {
	hooks := source.HookOf(caller.Client)
	if hooks == "" || caller.SaysItHasHooks {
		return hooks != "", nil
	}
	return r.ledger.HasHooks(ctx, hooks)
}

// record returns once the steps of a reply are durable, and before them the request's results.
func (r *recorder) record(steps []source.Step) error {
	if len(steps) == 0 {
		return nil
	}
	r.hurry()
	<-r.begun
	if r.err != nil {
		return r.err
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
	steps = append(r.results, steps...)
	r.results = nil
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
