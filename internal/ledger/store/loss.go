package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// Behind returns [record.ErrStale] with a reason.
func Behind(why string, args ...any) error {
	const text = "%w: %s. Was it restored from an old backup?\nWriting would sign a second history, so this ledger refuses"
	return remedy.Recover.For(fmt.Errorf(text, record.ErrStale, fmt.Sprintf(why, args...)))
}

// Memory is what a host keeps outside the database, to notice that it has lost events.
// The zero value notices nothing.
type Memory struct {
	// Known returns the newest event that the host knows a tenant to have had, or seq 0. Each
	// transaction is refused unless the database has that event.
	Known func(tenant string) (seq uint64, hash format.Hash, err error)
	// Remember is told of an event that is durable, before its writer is.
	Remember func(tenant string, seq uint64, hash format.Hash)
	// Refused gets each [record.ErrStale] once its transaction has ended, and returns the error to give.
	Refused func(context.Context, error) error
	// Replaced checks all tenants. It is called before a write to a database server that may have
	// been restored, or have failed over, since the last call or since the store was opened.
	Replaced func(context.Context) error
}

// Recheck calls [Memory.Replaced] if a write would.
func (s *Store) Recheck(ctx context.Context) error { return s.backend.recheck(ctx) }

func (m Memory) known(tenant string) (h Head, err error) {
	if m.Known != nil {
		h.Seq, h.Hash, err = m.Known(tenant)
	}
	return h, err
}

// remember tells the host of the newest committed event. It passes over events that only attest,
// since no export ends with one, and so a replay could not bring it back.
func (m Memory) remember(tenant string, committed []*staged) {
	if m.Remember == nil {
		return
	}
	for _, e := range slices.Backward(committed) {
		if !format.OnlyAttests(e.Action) {
			m.Remember(tenant, e.Seq, e.Hash)
			return
		}
	}
}

func (m Memory) refused(ctx context.Context, err error) error {
	if m.Refused == nil || !errors.Is(err, record.ErrStale) {
		return err
	}
	return m.Refused(ctx, err)
}

// Lacks returns the error for a tenant that once had an event, and no longer has it.
func Lacks(tenant string, seq, size uint64) error {
	if size < seq {
		return Behind("tenant %s once had %d events, and now has %d", tenant, seq, size)
	}
	return Behind("event %d of tenant %s is not the one that was recorded", seq, tenant)
}
