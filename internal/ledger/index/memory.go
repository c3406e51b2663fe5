package index

import (
	"context"
	"sync"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// A memory is what one process knows of a tenant's index. It only saves work, and counts only
// while the stored state says that no erasure or reindex has come since.
type memory struct {
	// turn keeps the process's other goroutines from building at the same time.
	turn    chan struct{}
	stories timeline.Keeper

	mu sync.Mutex
	// reached is the latest state that the process has seen. Its UpTo can be ahead of the stored one.
	reached store.AccountState
	senders senders
}

// senders are the tokens' owners when the tenant had head events.
type senders struct {
	owners filter.Owners
	head   uint64
	epoch  int64
}

func memoryOf(s *store.Store, tenant string) *memory {
	return s.AccountMemory(tenant, func() any { return &memory{turn: make(chan struct{}, 1)} }).(*memory)
}

func (m *memory) takeTurn(ctx context.Context) (unlock func(), err error) {
	select {
	case m.turn <- struct{}{}:
		return func() { <-m.turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// upTo returns the seq up to which the process has found a stored index complete, or 0.
func (m *memory) upTo(stored store.AccountState) uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if stored.Epoch() != m.reached.Epoch() || stored.Turn < m.reached.Turn {
		return 0
	}
	return m.reached.UpTo
}

func (m *memory) reach(state store.AccountState) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reached = state
}

// ownersAt reads the tokens again only if the events since the last time may have changed them.
func (x *Index) ownersAt(ctx context.Context, head uint64, epoch int64) (_ filter.Owners, err error) {
	x.memory.mu.Lock()
	known := x.memory.senders
	x.memory.mu.Unlock()

	isStale := known.owners == nil || known.epoch != epoch || head < known.head || head > known.head+windowEvents
	if !isStale && head > known.head {
		isStale, err = x.store.HasNewSenders(ctx, x.name, format.Span{From: known.head + 1, To: head})
		if err != nil {
			return nil, err
		}
	}
	if isStale {
		known.owners, err = x.tenant.Log().TokenOwners(ctx)
		if err != nil {
			return nil, err
		}
	}

	x.memory.mu.Lock()
	defer x.memory.mu.Unlock()
	x.memory.senders = senders{owners: known.owners, head: head, epoch: epoch}
	return known.owners, nil
}
