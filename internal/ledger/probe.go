package ledger

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/durable"
)

// Probe returns the error with which recording would fail now, or nil. It records nothing.
func (t *Tenant) Probe(ctx context.Context) error {
	l := t.ledger
	if err := l.MayWrite(ctx); err != nil {
		return err
	}
	// All at once, since each needs mending.
	_, sealErr := l.Keyring.Signers(keyring.Seal)
	_, checkpointErr := l.Keyring.Signers(keyring.Checkpoint)
	_, vaultErr := l.VaultSetting(ctx)
	if err := errors.Join(l.Store.Rehearse(ctx, t.name), sealErr, checkpointErr, vaultErr); err != nil {
		return err
	}
	for run, err := range l.Store.Runs(ctx, t.name, store.RunQuery{OpenOnly: true}) {
		if err != nil {
			return err
		}
		if l.Store.HasValidMAC(t.name, run) {
			continue
		}
		// This fails as the run's next step would.
		if _, err := l.Store.Run(ctx, t.name, run.ID); err != nil {
			return err
		}
	}
	if err := checkHasRoom(l.Dir()); err != nil {
		return fmt.Errorf("the ledger's folder cannot be written to: %w", err)
	}
	return nil
}

func checkHasRoom(dir string) error {
	f, err := os.CreateTemp(dir, ".partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	return durable.Fill(f, make([]byte, 256<<10), nil)
}
