package ledger

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/vault"
)

// SetVault makes the ledger keep the content of every later step, in all tenants,
// encrypted to these age recipients ("age1…"). Any one of their secret keys opens
// it for [Run.Disclose]; the ledger has none of them. With no recipients, which is
// how a ledger starts, it keeps no more content.
//
// What the vault holds already stays as it is. A step that is recorded again, and
// skipped for its [Step.Key], adds its content unless that was erased.
func (l *Ledger) SetVault(_ context.Context, recipients ...string) (err error) {
	var parsed vault.Recipients
	if len(recipients) > 0 {
		if parsed, err = vault.CheckRecipients([]byte(strings.Join(recipients, "\n"))); err != nil {
			return err
		}
	}
	return l.keys.SetVault(parsed)
}

// Vault says whether the vault is on, and what it holds of a tenant.
func (l *Ledger) Vault(ctx context.Context, tenant string) (VaultInfo, error) {
	recipients, err := l.keys.Vault()
	if err != nil {
		return VaultInfo{}, err
	}
	steps, size, err := l.store.VaultSize(ctx, tenant, format.Ranges{{1, format.MaxSeq}})
	return VaultInfo{Recipients: recipients.Strings(), Steps: steps, Bytes: size}, err
}

// vaultRecipients returns the keys to which content is encrypted, or none.
func (l *Ledger) vaultRecipients(_ context.Context) ([]string, error) {
	recipients, err := l.keys.Vault()
	return recipients.Strings(), err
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
	commitments := commitmentsOf(meta, salts)
	for role, c := range commitments {
		if !c.opensWith(step.content[role]) {
			return nil
		}
	}
	if len(commitments) == len(step.content) {
		tx.Vault(seq, step.vaultEntry)
	}
	return nil
}

type commitment struct{ hash, salt format.Hash }

func (c commitment) opensWith(content []byte) bool { return format.Commit(c.salt, content) == c.hash }

// commitmentsOf pairs a stored step's commitments with their salts, by role. In a
// damaged row they do not fit, and nothing opens them.
func commitmentsOf(meta, salts []byte) map[string]commitment {
	var step format.Step
	_ = format.DecodeMeta(meta, &step)
	return salted(step.Content, salts)
}

// salted is [commitmentsOf] for a step that is decoded already.
func salted(content map[string]format.Hash, salts []byte) map[string]commitment {
	commitments := map[string]commitment{}
	for _, role := range slices.Sorted(maps.Keys(content)) {
		c := commitment{hash: content[role]}
		salts = salts[copy(c.salt[:], salts):]
		commitments[role] = c
	}
	return commitments
}
