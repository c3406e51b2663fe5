package ledger

import (
	"context"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/record"
)

// SetVault says what the ledger keeps of every later step's content, and to which age recipients that is encrypted.
func (l *Ledger) SetVault(ctx context.Context, keep string, recipients ...string) error {
	switch {
	case keep == record.KeepNothing && len(recipients) == 0:
		return l.storeVault(ctx, vault.Setting{})
	case keep == record.KeepNothing:
		return errkind.Invalid.Errorf("a vault that keeps nothing takes no recipient")
	case keep != record.KeepCommands && keep != record.KeepAll:
		return errkind.Invalid.Errorf("%.40q is not what a vault can keep: use nothing, commands or all", keep)
	case len(recipients) == 0:
		return errkind.Invalid.Errorf("a vault that keeps %s needs a recipient", keep)
	}
	parsed, err := vault.CheckRecipients([]byte(strings.Join(recipients, "\n")))
	if err != nil {
		return errkind.Invalid.Mark(err)
	}
	return l.storeVault(ctx, vault.Setting{Recipients: parsed, OnlyCommands: keep == record.KeepCommands})
}

func (l *Ledger) storeVault(ctx context.Context, setting vault.Setting) error {
	if err := l.CheckOutsideMutate(ctx); err != nil {
		return err
	}
	if err := l.CheckNotMoved(); err != nil {
		return err
	}
	if l.postgres {
		return l.shareVault(ctx, setting)
	}
	return l.Keyring.SetVault(ctx, setting)
}

// Vault says what the vault keeps, and what it holds of the tenant.
func (t *Tenant) Vault(ctx context.Context) (record.VaultInfo, error) {
	setting, err := t.ledger.VaultSetting(ctx)
	if err != nil {
		return record.VaultInfo{}, err
	}
	steps, size, err := t.ledger.Store.VaultSize(ctx, t.name, format.Ranges{{1, format.MaxSeq}})
	return record.VaultInfo{Keep: setting.Keep(), Recipients: setting.Recipients.Strings(), Steps: steps, Bytes: size}, err
}

// VaultFor returns the setting under which steps with a command, or without one, would be recorded now.
func (l *Ledger) VaultFor(ctx context.Context, hasCommand bool) (vault.Setting, error) {
	if err := l.refreshVault(ctx); err != nil {
		return vault.Setting{}, err
	}
	return l.Keyring.VaultFor(hasCommand)
}

// vaultFor returns the setting under which some steps are recorded.
func (t *Tenant) vaultFor(steps []record.Step) (vault.Setting, error) {
	if t.request.Vault != nil {
		return *t.request.Vault, nil
	}
	hasContent := func(s record.Step) bool { return len(s.Content) > 0 || len(s.Encrypted) > 0 }
	if !slices.ContainsFunc(steps, hasContent) {
		return vault.Setting{}, nil
	}
	return t.ledger.Keyring.VaultFor(slices.ContainsFunc(steps, vault.HasCommand))
}

// vaultEntryOf returns a step's entry or nil, and the content in it as far as the ledger sees that.
func (t *Tenant) vaultEntryOf(s record.Step, setting vault.Setting) (entry []byte, kept map[string][]byte, err error) {
	if kept = setting.Kept(s.Content); len(kept) > 0 {
		entry, err = setting.Recipients.Encrypt(kept)
		return entry, kept, err
	}
	// Only the sender knows what it has encrypted.
	isCommand := t.request.OnlyCommandsEncrypted && vault.HasCommand(s)
	isWanted := setting.Keep() == record.KeepAll || setting.Keep() == record.KeepCommands && isCommand
	if isWanted && len(s.Encrypted) > 0 {
		return s.Encrypted, nil, nil
	}
	return nil, nil, nil
}

// backfill gives the vault content of the step at seq that it lacks, if step has the very bytes that it commits to.
func backfill(tx *store.Tx, seq uint64, step draftStep) error {
	if len(step.kept) == 0 {
		return nil
	}
	command, hasCommand := step.kept[vault.RoleCommand]
	isOnlyCommand := hasCommand && len(step.kept) == 1
	stored, err := tx.Unvaulted(seq, hasCommand && !isOnlyCommand)
	if err != nil || stored.Meta == nil {
		return err
	}
	commitments := vault.CommitmentsOf(stored.Meta, stored.Salts)
	for role, content := range step.kept {
		if c, has := commitments[role]; !has || !c.OpensWith(content) {
			return nil
		}
	}
	switch {
	case !isOnlyCommand && len(commitments) != len(step.kept):
	case stored.Entry == nil:
		tx.Vault(seq, step.vaultEntry)
	case vault.FitsOnlyCommand(stored.Entry, command):
		return tx.ReplaceEntry(seq, step.vaultEntry)
	}
	return nil
}
