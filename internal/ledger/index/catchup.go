package index

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/wait"
)

// windowEvents is how many new events are looked at before the index notes its progress.
const windowEvents = 50_000

// A writeError says that the index could not be written.
type writeError struct{ error }

func (e writeError) Unwrap() error { return e.error }

// isUnwritable reports whether catching up failed at a write, and not because its caller gave up. A reader then does without the tables.
func isUnwritable(ctx context.Context, err error) bool {
	_, isWrite := errors.AsType[writeError](err)
	return isWrite && ctx.Err() == nil
}

// Update brings the tables up to date.
func (x *Index) Update(ctx context.Context) error {
	_, err := x.catchUp(ctx, nil)
	return err
}

// UpdateGently is [Index.Update] in a twentieth of the time that passes, so that appends hardly notice.
func (x *Index) UpdateGently(ctx context.Context) error {
	_, err := x.catchUp(ctx, func(worked time.Duration) {
		wait.For(ctx, 19*worked)
	})
	return err
}

// catchUp returns a state of the index that has all events which exist now. rest, if set, is called after each window.
func (x *Index) catchUp(ctx context.Context, rest func(worked time.Duration)) (store.AccountState, error) {
	target, err := x.tenant.Size(ctx)
	if err != nil || target == 0 {
		return store.AccountState{}, err
	}
	stored, err := x.store.AccountState(ctx, x.name)
	if err != nil {
		return stored, err
	}
	x.memory.stories.Expire(stored.Epoch())
	if x.memory.upTo(stored) == target && !stored.HasStale {
		return stored, nil
	}
	first := target
	for {
		began := time.Now()
		state, err := x.advance(ctx, target)
		if errors.Is(err, store.ErrAccountChanged) {
			continue
		}
		if err != nil {
			return state, err
		}
		if rest != nil {
			rest(time.Since(began))
		}
		first = min(first, state.UpTo)
		if x.Progress != nil && first < target {
			x.Progress(int64(min(state.UpTo, target)-first), int64(target-first))
		}
		if state.UpTo >= target && !state.HasStale {
			return state, nil
		}
	}
}

// advance takes the index one window closer to the target.
func (x *Index) advance(ctx context.Context, target uint64) (store.AccountState, error) {
	unlock, err := x.memory.takeTurn(ctx)
	if err != nil {
		return store.AccountState{}, err
	}
	defer unlock()
	// The state comes first, so that any later erasure fails the writes that rest on it.
	state, err := x.store.AccountState(ctx, x.name)
	if err != nil {
		return state, err
	}
	b, err := x.newBuilder(ctx, &state)
	if err != nil {
		return state, err
	}
	if rules := x.rulesOf(b.owners); state.Rules != rules || state.UpTo > b.head {
		state.UpTo = 0
		return state, b.restart(ctx, rules)
	}
	if state.HasStale {
		return state, b.rebuildSomeStale(ctx)
	}
	noted := state.UpTo
	if known := x.memory.upTo(state); known <= b.head {
		state.UpTo = max(state.UpTo, known)
	}
	if state.UpTo < min(target, b.head) {
		window := format.Span{From: state.UpTo + 1, To: min(state.UpTo+windowEvents, b.head)}
		if err := b.takeIn(ctx, window, noted); err != nil {
			return state, err
		}
		state.UpTo = window.To
	}
	x.memory.reach(state)
	if state.UpTo == b.head {
		state.UpTo = max(state.UpTo, target) // which is ahead only if the database has lost events meanwhile
	}
	return state, nil
}

func (b builder) rebuildSomeStale(ctx context.Context) error {
	stale, err := b.store.SomeStale(ctx, b.name)
	if err != nil {
		return err
	}
	return b.rebuildEach(ctx, stale)
}

// Forget takes out of the tables what erasures have taken from the events. It reads no other events.
func (x *Index) Forget(ctx context.Context) error {
	for {
		state, err := x.store.AccountState(ctx, x.name)
		if err != nil || !state.HasStale {
			return err
		}
		if _, err := x.advance(ctx, 0); err != nil && !errors.Is(err, store.ErrAccountChanged) {
			return err
		}
	}
}

// takeIn rebuilds the sessions that have events in a window. noted is the stored UpTo.
func (b builder) takeIn(ctx context.Context, window format.Span, noted uint64) error {
	touched, err := b.store.SessionsIn(ctx, b.name, window)
	if err != nil {
		return err
	}
	if err := b.rebuildAll(ctx, touched); err != nil {
		return err
	}
	// Each session's row says how far it has come, so a few events are quicker to pass over again than to write about.
	const few = 256
	if window.To-noted < few {
		return nil
	}
	return b.change(ctx, func(tx store.AccountTx) error { return tx.Advance(window.To) })
}

// restart empties the tables, to be built by these rules.
func (b builder) restart(ctx context.Context, rules string) error {
	for {
		var isDone bool
		err := b.change(ctx, func(tx store.AccountTx) (err error) {
			isDone, err = tx.Restart(rules, rowsPerCommit)
			return err
		})
		if err != nil || isDone {
			return err
		}
		letAppendsIn()
	}
}

// layout changes whenever the same account would be stored in another way.
const layout = 5

// rulesOf names all that the account depends on besides the steps. A token can be made a relay after it has sent some.
func (x *Index) rulesOf(owners filter.Owners) string {
	var relays []string
	for token, sender := range owners {
		if sender.Relay {
			relays = append(relays, token)
		}
	}
	slices.Sort(relays)
	return fmt.Sprintf("%d %d %x", account.Rules, layout, x.store.Blind(hashOf(encode(relays))))
}
