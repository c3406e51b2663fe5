// Package wait lets time pass.
package wait

import (
	"context"
	"time"
)

// For sleeps until some time has passed or ctx has ended, and reports whether ctx goes on.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
