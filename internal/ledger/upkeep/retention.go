package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/retention"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// keepRetention applies a tenant's policy whenever something may have become due: once a day, and after a new policy or a lifted hold.
func (k *keeper) keepRetention(ctx context.Context) {
	applied := map[string]retention.Occasion{} // by tenant
	work := func(ctx context.Context, t *ledger.Tenant) error {
		occasion, err := retention.OccasionOf(ctx, t)
		if err != nil || occasion.Policy == (record.Policy{}) || occasion == applied[t.Name()] {
			return err
		}
		if err := k.applyPolicy(ctx, t.Name()); err != nil {
			return err
		}
		applied[t.Name()] = occasion
		return nil
	}
	k.every(ctx, min(k.CheckpointInterval, time.Minute), job{name: "retention", work: work, withRetired: true})
}

func (k *keeper) applyPolicy(ctx context.Context, tenant string) error {
	t, err := cmp.Or(k.Owner, k.ledger).Tenant(tenant, ledger.Host())
	if err != nil {
		return err
	}
	heir, err := t.Log().Heir(ctx)
	if err != nil {
		return err
	}
	if err := checkClockHasNotJumped(ctx, heir); err != nil {
		return err
	}
	done, err := retention.Apply(ctx, t, record.RetentionOptions{})
	k.monitor.Retained(tenant, done)
	if errors.Is(err, store.ErrNotOwner) {
		return remedy.GiveServerOwner.For(store.ErrNotOwner)
	}
	return err
}

// A server records an event each day. After a longer silence than maxSilence it waits for settleTime.
const (
	maxSilence = 14 * 24 * time.Hour
	settleTime = 7 * 24 * time.Hour
)

// checkClockHasNotJumped keeps a clock that is far ahead from making everything due at once, with nobody watching.
func checkClockHasNotJumped(ctx context.Context, log ledger.Log) error {
	now := log.Ledger.Now()
	head, err := log.LastSeq(ctx)
	if err != nil {
		return err
	}
	for day := now.Add(-settleTime); !day.After(now); day = day.Add(24 * time.Hour) {
		after, _, err := log.Ledger.Store.Bounds(ctx, log.Tenant, format.Period{Start: day, End: day}, head)
		if err != nil {
			return err
		}
		before, err := log.Event(ctx, after-1)
		if after == 1 || errors.Is(err, record.ErrPruned) {
			continue
		}
		if err != nil {
			return err
		}
		last := ledger.StoredTime(before.OccurredAt)
		if day.Sub(last) > maxSilence {
			const text = "tenant %s has no event for weeks after %s, so this clock may be ahead, and its policy waits for a week"
			return remedy.ApplyRetention.For(fmt.Errorf(text, log.Tenant, last.Format(time.DateOnly)))
		}
	}
	return nil
}
