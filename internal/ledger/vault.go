package ledger

import (
	"context"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/record"
)

// SetVault makes the ledger keep the content of every later step, encrypted to these age
// recipients. With none, it keeps no more content.
func (l *Ledger) SetVault(recipients ...string) error {
	if len(recipients) == 0 {
		return l.Keyring.SetVault(nil)
	}
	parsed, err := vault.CheckRecipients([]byte(strings.Join(recipients, "\n")))
	if err != nil {
		return errkind.Invalid.Mark(err)
	}
	return l.Keyring.SetVault(parsed)
}

// VaultRecipients returns the keys to which content is encrypted, or none.
func (l *Ledger) VaultRecipients() ([]string, error) {
	recipients, err := l.Keyring.Vault()
	return recipients.Strings(), err
}

// Vault says whether the vault is on, and what it holds of the tenant.
func (t *Tenant) Vault(ctx context.Context) (record.VaultInfo, error) {
	recipients, err := t.ledger.VaultRecipients()
	if err != nil {
		return record.VaultInfo{}, err
	}
	steps, size, err := t.ledger.Store.VaultSize(ctx, t.name, format.Ranges{{1, format.MaxSeq}})
	return record.VaultInfo{Recipients: recipients, Steps: steps, Bytes: size}, err
}

// backfill gives the vault the content of the step at seq, which was recorded
// without it, if step has the very bytes that it commits to.
func backfill(tx *store.Tx, seq uint64, step draftStep) error {
	if step.vaultEntry == nil || len(step.content) == 0 {
		return nil
	}
	meta, salts, err := tx.Unvaulted(seq)
	if meta == nil {
		return err
	}
	commitments := vault.CommitmentsOf(meta, salts)
	for role, c := range commitments {
		if !c.OpensWith(step.content[role]) {
			return nil
		}
	}
	if len(commitments) == len(step.content) {
		tx.Vault(seq, step.vaultEntry)
	}
	return nil
}
