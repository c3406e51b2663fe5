// Package reading opens the vault's entries for a listing, and searches them. It needs no
// ledger, so it runs where the secret key is.
//
// Anyone can encrypt to the vault's recipients, so an entry proves nothing. A text is given out
// only once it opens a commitment in its step's meta, that meta leads to the event's hash, and
// the ledger has signed that hash. The signature is the slow part, and is checked only for what is given out.
package reading

import (
	"context"
	"iter"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/deedlog/deedlog/internal/sys/parallel"
	"github.com/deedlog/deedlog/internal/vault"
)

// A Source hands out entries for one reading, and records that: a ledger, or a server.
type Source interface {
	// Fetch yields those of the steps that have an entry, in the order of seqs. more says that further calls will follow.
	Fetch(ctx context.Context, seqs []uint64, more bool) iter.Seq2[*Step, error]
	// Opened is called once an entry has been decrypted, and before any text is given out.
	Opened(ctx context.Context) error
}

// NotRecorded returns the warning for a reading whose event the ledger has refused.
func NotRecorded(cause error) string {
	why, _, _ := strings.Cut(cause.Error(), "\n")
	return "This reading of the vault is not recorded, since the ledger cannot be written: " + why
}

// Options says what to read.
type Options struct {
	Identities vault.Identities
	// Roles lists the roles of content that are wanted.
	Roles []string
	// Search, if set, selects the items with a text that has it.
	Search Needle
}

// Readable returns the roles that are for people. It leaves out "source", which repeats the others and may hold the content of other steps.
func Readable() []string { return []string{vault.RoleCommand, "input", "output"} }

// An Item is something that rests on steps, such as a call, with what the vault has of those.
type Item[T any] struct {
	Of T
	Result
}

// Items are fetched a window at a time, and opened a batch at a time.
const (
	windowItems = 10_000
	batchSteps  = 64
	batchBytes  = 1 << 20
	// maxOpening bounds the bytes of the entries that are being opened, unless one batch alone has more.
	maxOpening = 64 << 20
)

// Each yields every item in order, with the texts of the steps that seqsOf names. It ends at the first error.
func Each[T any](
	ctx context.Context, from Source, opts Options, items iter.Seq2[T, error], seqsOf func(T) []uint64,
) iter.Seq2[Item[T], error] {
	return func(yield func(Item[T], error) bool) {
		opts.Identities = opts.Identities.LastMatchFirst()
		opening := semaphore.NewWeighted(maxOpening)
		b := batcher[T]{from: from, seqsOf: seqsOf, opening: opening}
		open := func(batch *batch[T]) []Item[T] {
			defer opening.Release(batch.weight())
			for i, steps := range batch.steps {
				batch.items[i].Result = opts.open(steps)
			}
			return batch.items
		}
		isRecorded := false
		for opened := range parallel.Map(b.batches(ctx, items), open) {
			for _, item := range opened {
				if item.decrypted && !isRecorded {
					if err := from.Opened(ctx); err != nil {
						yield(Item[T]{}, err)
						return
					}
					isRecorded = true
				}
				if !yield(item, nil) {
					return
				}
			}
		}
		if b.err != nil {
			yield(Item[T]{}, b.err)
		}
	}
}

// A batch is the work of one goroutine: items, and the steps of each.
type batch[T any] struct {
	items        []Item[T]
	steps        [][]*Step
	count, bytes int
}

func (b *batch[T]) add(item T, steps []*Step) {
	b.items = append(b.items, Item[T]{Of: item})
	b.steps = append(b.steps, steps)
	b.count += len(steps)
	for _, step := range steps {
		b.bytes += len(step.Entry)
	}
}

func (b *batch[T]) weight() int64 { return int64(min(b.bytes, maxOpening)) }

// A batcher pairs items with their steps.
type batcher[T any] struct {
	from    Source
	seqsOf  func(T) []uint64
	opening *semaphore.Weighted
	err     error
}

func (b *batcher[T]) batches(ctx context.Context, items iter.Seq2[T, error]) iter.Seq[*batch[T]] {
	return func(yield func(*batch[T]) bool) {
		send := func(full *batch[T]) bool {
			b.err = b.opening.Acquire(ctx, full.weight())
			return b.err == nil && yield(full)
		}
		var window []T
		for item, err := range items {
			if err != nil {
				b.err = err
				return
			}
			if len(window) == windowItems {
				if !b.sendWindow(ctx, window, true, send) {
					return
				}
				window = window[:0]
			}
			window = append(window, item)
		}
		if len(window) > 0 {
			b.sendWindow(ctx, window, false, send)
		}
	}
}

// sendWindow reports whether the reading goes on.
func (b *batcher[T]) sendWindow(ctx context.Context, window []T, more bool, send func(*batch[T]) bool) bool {
	var seqs []uint64
	for _, item := range window {
		seqs = append(seqs, b.seqsOf(item)...)
	}
	fetch, stop := iter.Pull2(b.from.Fetch(ctx, seqs, more))
	defer stop()
	next, err, _ := fetch()
	current := new(batch[T])
	for i, item := range window {
		var steps []*Step
		for _, seq := range b.seqsOf(item) {
			if err == nil && next != nil && next.Seq == seq {
				steps = append(steps, next)
				next, err, _ = fetch()
			}
		}
		if err != nil {
			b.err = err
			return false
		}
		current.add(item, steps)
		isFull := current.count >= batchSteps || current.bytes >= batchBytes
		if isFull || i == len(window)-1 {
			if !send(current) {
				return false
			}
			current = new(batch[T])
		}
	}
	return true
}
