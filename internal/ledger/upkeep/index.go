package upkeep

import (
	"context"
	"time"

	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/index"
	"github.com/deedlog/deedlog/record"
)

// indexInterval is how often the index of the account takes in new steps, so that a reader finds little left to do.
const indexInterval = time.Minute

// keepIndexed also counts the silent hosts. A tenant whose job fails keeps its last count, so that a fault ends no alert.
func (k *keeper) keepIndexed(ctx context.Context) {
	silent := map[string]int{} // by tenant
	repeat(ctx, indexInterval, func() {
		visited := map[string]int{}
		work := func(ctx context.Context, t *ledger.Tenant) error {
			n, err := updateIndex(ctx, t)
			if err == nil {
				silent[t.Name()] = n
			}
			visited[t.Name()] = silent[t.Name()]
			return err
		}
		if k.round(ctx, job{name: "index", work: work}) {
			silent = visited // which leaves out the tenants that have been retired
		}
		total := 0
		for _, n := range silent {
			total += n
		}
		k.monitor.SilentHostsCounted(total)
	})
}

func updateIndex(ctx context.Context, t *ledger.Tenant) (silentHosts int, err error) {
	account := index.Of(t)
	if err := account.UpdateGently(ctx); err != nil {
		return 0, err
	}
	open, err := account.Findings(ctx, record.FindingFilter{Rule: finding.SilentHost, Open: true})
	return len(open), err
}
