// Package parallel spreads work over the cores and keeps its order.
package parallel

import (
	"iter"
	"runtime"
)

// maxAhead bounds the work in flight, and so memory, on a machine of any size.
const maxAhead = 32

// Map yields f(v) for each v, in order. Several calls of f run at once, ahead
// of the consumer. None outlives the iteration.
func Map[In, Out any](inputs iter.Seq[In], f func(In) Out) iter.Seq[Out] {
	return func(yield func(Out) bool) {
		ahead := min(4*runtime.GOMAXPROCS(0), maxAhead)
		var running []chan Out
		oldest := func() Out {
			c := running[0]
			running = running[1:]
			return <-c
		}
		defer func() {
			for len(running) > 0 {
				oldest()
			}
		}()
		for v := range inputs {
			c := make(chan Out, 1)
			go func() { c <- f(v) }()
			running = append(running, c)
			if len(running) >= ahead && !yield(oldest()) {
				return
			}
		}
		for len(running) > 0 {
			if !yield(oldest()) {
				return
			}
		}
	}
}
