package upkeep

import (
	"context"
	"time"

	"github.com/deedlog/deedlog/internal/ledger"
)

// keepVaultInStep takes up what other hosts set, also while no step comes. A host can refuse
// a rollback only from a setting that it has seen.
func (k *keeper) keepVaultInStep(ctx context.Context) {
	const name, remindAfter = "vault", time.Minute
	k.monitor.JobBegan(name)
	var reportedAt time.Time
	repeat(ctx, time.Second, func() {
		err := k.bringVaultInStep(ctx)
		switch {
		case err == nil:
			reportedAt = time.Time{}
			k.monitor.JobSucceeded(name)
		case ctx.Err() == nil && time.Since(reportedAt) > remindAfter:
			reportedAt = time.Now()
			k.monitor.JobFailed(name, "", err)
		}
	})
}

// bringVaultInStep also returns an error for a rollback that it has mended, since someone should ask how that came about.
func (k *keeper) bringVaultInStep(ctx context.Context) error {
	sharing, err := k.ledger.TakeUpVault(ctx)
	if err != nil {
		return err
	}
	if sharing == ledger.VaultRolledBack {
		if err := k.ledger.PutBackVault(ctx); err != nil {
			return err
		}
	}
	return sharing.Err()
}
