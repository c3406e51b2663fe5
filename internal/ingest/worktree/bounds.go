package worktree

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/ingest/worktree/snapshot"
	"github.com/deedlog/deedlog/internal/source"
)

const (
	maxNames = 200_000
	// walkPatience is for looking at the files, and scanPatience also for the wait behind other hooks.
	walkPatience = 2 * time.Second
	scanPatience = 5 * time.Second
	// endPatience replaces scanPatience at a session's end, for which Codex allows three seconds.
	endPatience = time.Second
	// notePatience is for noting the files that a file tool names.
	notePatience = 500 * time.Millisecond
)

// within returns when the context ends, even if the work hangs in the kernel. A panic is an error.
func within[T any](ctx context.Context, work func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		defer func() {
			if cause := recover(); cause != nil {
				o.err = fmt.Errorf("the scan has a bug: %v", cause)
			}
			done <- o
		}()
		o.value, o.err = work()
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}

// attempt is within for work that has no result.
func attempt(ctx context.Context, work func()) error {
	_, err := within(ctx, func() (struct{}, error) {
		work()
		return struct{}{}, nil
	})
	return err
}

// A skipped is the error of a scan that was not tried, and is the reason.
type skipped string

func (s skipped) Error() string { return "the scan is skipped: " + string(s) }

func reasonFor(err error) string {
	if reason, isSkipped := errors.AsType[skipped](err); isSkipped {
		return string(reason)
	}
	switch {
	case errors.Is(err, snapshot.ErrTooManyFiles):
		return source.TooManyFiles
	case errors.Is(err, context.DeadlineExceeded):
		return source.TooSlow
	}
	return source.ScanFailed
}

// A pause keeps a tree that is past the bounds from costing them at every call.
type pause struct {
	Reason string    `json:"reason"`
	Misses int       `json:"misses"`
	Since  time.Time `json:"since"`
}

// isOn is false after one miss, which a cold cache explains. The pause then doubles, from 15 seconds to 32 minutes.
func (p pause) isOn() bool {
	if p.Misses < 2 {
		return false
	}
	age := time.Since(p.Since)
	return 0 <= age && age < 15*time.Second<<min(p.Misses-2, 7)
}
