package ledger

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/record"
)

// Each host records under the vault's setting in its own key folder. On PostgreSQL, the database carries a
// change from one host to the others, with a version and a MAC. A host takes up only a setting whose MAC is
// right and whose version is not below its own. So someone with only the database can neither add a recipient,
// nor bring one back that a host has seen removed.

// A VaultSharing says how a host's setting of the vault stands to the database's.
type VaultSharing int

// In each case but the first, the host goes on under its own setting.
const (
	VaultInStep     VaultSharing = iota // which it always is on SQLite
	VaultUnshared                       // nobody has set the vault since hosts began to share the setting
	VaultRolledBack                     // the database's setting is older than this host's
	VaultForged                         // the database's setting has the wrong MAC
)

// Err returns what an operator must know about a setting that is out of step, or nil.
func (s VaultSharing) Err() error {
	switch s {
	case VaultRolledBack:
		return errors.New("the database's setting of the vault is older than this host's, and is not used; " +
			"it was restored or edited, and a server that has the newer one puts that back")
	case VaultForged:
		return remedy.SetVault.For(errors.New("the database's setting of the vault was not made with this host's keys/secret, and is not used"))
	}
	return nil
}

// maxVaultAge is for how long a writer goes by its key folder without asking the database.
// It is more than the interval at which a server asks, so no request of a server waits for the answer.
const maxVaultAge = 2 * time.Second

// VaultSetting returns the setting under which steps are recorded from now on.
func (l *Ledger) VaultSetting(ctx context.Context) (vault.Setting, error) {
	if _, err := l.TakeUpVault(ctx); err != nil {
		return vault.Setting{}, err
	}
	return l.Keyring.Vault()
}

// refreshVault is called before steps are drafted, and outside any transaction.
func (l *Ledger) refreshVault(ctx context.Context) error {
	if last := l.vaultTakenUp.Load(); last != nil && time.Since(*last) < maxVaultAge {
		return nil
	}
	_, err := l.TakeUpVault(ctx)
	return err
}

// TakeUpVault copies the database's setting of the vault to the key folder, if that is right to do.
func (l *Ledger) TakeUpVault(ctx context.Context) (VaultSharing, error) {
	if !l.postgres {
		return VaultInStep, nil
	}
	began := time.Now()
	// The host's version is read first, so that a change in between cannot look like a rollback.
	own, err := l.Keyring.VaultVersion()
	if err != nil {
		return 0, err
	}
	shared, err := l.Store.VaultSetting(ctx)
	if err != nil {
		return 0, err
	}
	sharing := VaultInStep
	switch {
	case shared.Forged:
		sharing = VaultForged
	case shared.Version < own:
		sharing = VaultRolledBack
	case shared.Version == 0:
		sharing = VaultUnshared
	case shared.Version > own || !l.recordsUnder(shared):
		if err := l.adoptVault(ctx, shared); err != nil {
			return 0, err
		}
	}
	l.vaultTakenUp.Store(&began)
	return sharing, nil
}

// recordsUnder reports whether the key folder's files say what a shared setting does. Damaged ones do not.
func (l *Ledger) recordsUnder(shared store.VaultSetting) bool {
	own, err := l.Keyring.Vault()
	return err == nil && own.Keep() == shared.Keep && slices.Equal(own.Recipients.Strings(), shared.Recipients)
}

func (l *Ledger) adoptVault(ctx context.Context, shared store.VaultSetting) (err error) {
	setting := vault.Setting{OnlyCommands: shared.Keep == record.KeepCommands}
	if len(shared.Recipients) > 0 {
		setting.Recipients, err = vault.ParseRecipients([]byte(strings.Join(shared.Recipients, "\n")))
		if err != nil {
			return err
		}
	}
	return l.Keyring.AdoptVault(ctx, setting, shared.Version)
}

// shareVault stores a setting under a new version. After a crash before the key folder has it,
// this host takes it up as the others do.
func (l *Ledger) shareVault(ctx context.Context, setting vault.Setting) error {
	own, err := l.Keyring.VaultVersion()
	if err != nil {
		return err
	}
	// By the clock, a version also outranks those that a restored database and this host have never seen.
	now := uint64(max(l.Now().UnixMicro(), 0))
	var version uint64
	err = l.Store.ChangeVaultSetting(ctx, func(shared *store.VaultSetting) bool {
		version = max(shared.Version+1, own+1, now)
		*shared = sharedForm(setting, version)
		return true
	})
	if err != nil {
		return err
	}
	return l.Keyring.AdoptVault(ctx, setting, version)
}

// shareVaultForMove gives a SQLite database the key folder's setting, to take along to PostgreSQL. A setting that
// a backup has from there keeps its version, so that it does not outrank a later one that some host still has.
func (l *Ledger) shareVaultForMove(ctx context.Context) error {
	setting, err := l.Keyring.Vault()
	if err != nil {
		return err
	}
	shared, err := l.Store.VaultSetting(ctx)
	if err != nil || l.recordsUnder(shared) {
		return err
	}
	return l.shareVault(ctx, setting)
}

// PutBackVault stores this host's setting in a database that has an older one, so that other hosts take it up.
func (l *Ledger) PutBackVault(ctx context.Context) error {
	setting, version, err := l.Keyring.VaultWithVersion(ctx)
	if err != nil {
		return err
	}
	return l.Store.ChangeVaultSetting(ctx, func(shared *store.VaultSetting) bool {
		isOlder := !shared.Forged && shared.Version < version
		*shared = sharedForm(setting, version)
		return isOlder
	})
}

func sharedForm(setting vault.Setting, version uint64) store.VaultSetting {
	return store.VaultSetting{Version: version, Keep: setting.Keep(), Recipients: setting.Recipients.Strings()}
}
