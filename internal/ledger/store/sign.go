package store

import (
	"crypto/ed25519"
	"iter"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/deedlog/deedlog/internal/ledger/store/batchsign"
)

// signed yields the events in order, each once it is signed. The other cores sign ahead, and
// the consumer signs only while it has nothing to insert, so all of them end together.
func signed(events []*staged) iter.Seq[*staged] {
	return func(yield func(*staged) bool) {
		// Small chunks let the inserts of a small group start early. Larger ones share an inversion.
		chunks := slices.Collect(slices.Chunk(events, min(5+len(events)/32, 32)))
		done := make([]chan struct{}, len(chunks))
		for i := range done {
			done[i] = make(chan struct{})
		}
		var taken atomic.Int64
		signNext := func() bool {
			i := int(taken.Add(1)) - 1
			if i < len(chunks) {
				sign(chunks[i])
				close(done[i])
			}
			return i < len(chunks)
		}
		var helpers sync.WaitGroup
		defer helpers.Wait()
		defer taken.Store(int64(len(chunks)))
		for range min(runtime.GOMAXPROCS(0), len(chunks)) - 1 {
			helpers.Go(func() {
				for more := true; more; {
					more = signNext()
				}
			})
		}
		for i, chunk := range chunks {
			for waiting := true; waiting; {
				select {
				case <-done[i]:
					waiting = false
				default:
					waiting = signNext()
				}
			}
			<-done[i]
			for _, e := range chunk {
				if !yield(e) {
					return
				}
			}
		}
	}
}

func sign(events []*staged) {
	messages := make([][]byte, len(events))
	for i, e := range events {
		messages[i] = e.Signed()
	}
	// The key changes within a chunk only at a rotation.
	for from, to := 0, 1; to <= len(events); to++ {
		if to == len(events) || &events[to].key[0] != &events[from].key[0] {
			for i, sig := range batchsign.Sign(ed25519.PrivateKey(events[from].key), messages[from:to]) {
				events[from+i].Sig = sig
			}
			from = to
		}
	}
}
