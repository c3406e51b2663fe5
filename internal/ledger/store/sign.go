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
		// signNext signs a chunk that nobody has taken, and reports whether there was one.
		signNext := func() bool {
			i := int(taken.Add(1)) - 1
			if i >= len(chunks) {
				return false
			}
			sign(chunks[i])
			close(done[i])
			return true
		}
		var helpers sync.WaitGroup
		defer helpers.Wait()
		defer taken.Store(int64(len(chunks))) // stops the helpers if the consumer leaves early
		for range min(runtime.GOMAXPROCS(0), len(chunks)) - 1 {
			helpers.Go(func() {
				for more := true; more; {
					more = signNext()
				}
			})
		}
		for i, chunk := range chunks {
			for !isClosed(done[i]) {
				if !signNext() {
					break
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

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func sign(events []*staged) {
	messages := make([][]byte, len(events))
	for i, e := range events {
		messages[i] = e.Signed()
	}
	// The key changes within a chunk only at a rotation.
	from := 0
	for to := 1; to <= len(events); to++ {
		sameKey := to < len(events) && &events[to].key[0] == &events[from].key[0]
		if sameKey {
			continue
		}
		for i, sig := range batchsign.Sign(ed25519.PrivateKey(events[from].key), messages[from:to]) {
			events[from+i].Sig = sig
		}
		from = to
	}
}
