package ledger

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/durable"
)

// Probe returns the error with which recording to a tenant would fail now, or nil.
// It records nothing: it signs and inserts an event that it then rolls back, reads
// the other keys and the open runs, and writes a scratch file to see that the disk has room.
func (l *Ledger) Probe(ctx context.Context, tenant string) error {
	if err := errors.Join(format.CheckName("tenant", tenant), l.mayWrite(ctx)); err != nil {
		return err
	}
	_, sealErr := l.keys.Signers(keyring.Seal)
	_, checkpointErr := l.keys.Signers(keyring.Checkpoint)
	_, vaultErr := l.keys.Vault()
	if err := errors.Join(l.store.Rehearse(ctx, tenant), sealErr, checkpointErr, vaultErr); err != nil {
		return err
	}
	for run, err := range l.store.Runs(ctx, tenant, store.RunQuery{OpenOnly: true}) {
		if err == nil && !l.store.Wrote(tenant, run) {
			_, err = l.store.Run(ctx, tenant, run.ID) // as its next step would be refused
		}
		if err != nil {
			return err
		}
	}
	f, err := os.CreateTemp(filepath.Dir(string(l.keys)), ".partial-*")
	if err == nil {
		defer os.Remove(f.Name())
		err = durable.Fill(f, make([]byte, 256<<10), nil)
	}
	if err != nil {
		return fmt.Errorf("the ledger's folder cannot be written to: %w", err)
	}
	return nil
}
