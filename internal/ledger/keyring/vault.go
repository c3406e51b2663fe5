package keyring

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/vault"
)

// Each level has a file of its own, since a program that knows no levels keeps all content for
// whoever is in allFile. Where both exist, allFile counts, as it does for such a program.
const (
	allFile      = "vault-recipients"
	commandsFile = "vault-commands"
)

const vaultVersionFile = "vault-version"

// Vault returns the vault's setting. It is kept here so that nobody with only the database can add a recipient.
func (k Keyring) Vault() (vault.Setting, error) {
	// Between the first two, another process may have gone from commands to all.
	for _, name := range []string{allFile, commandsFile, allFile} {
		recipients, err := k.recipientsIn(name)
		if err != nil || len(recipients) > 0 {
			return vault.Setting{Recipients: recipients, OnlyCommands: name == commandsFile}, err
		}
	}
	return vault.Setting{}, nil
}

// VaultFor is [Keyring.Vault] for some steps. Of those without a command, nothing is kept unless all is.
func (k Keyring) VaultFor(hasCommand bool) (vault.Setting, error) {
	if hasCommand {
		return k.Vault()
	}
	recipients, err := k.recipientsIn(allFile)
	return vault.Setting{Recipients: recipients}, err
}

func (k Keyring) recipientsIn(name string) (vault.Recipients, error) {
	text, err := os.ReadFile(k.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	recipients, err := vault.ParseRecipients(text)
	if err != nil {
		return nil, remedy.SetVault.For(fmt.Errorf("%s is damaged", k.path(name)))
	}
	return recipients, nil
}

// VaultVersion returns the version of the newest setting that this host has had from a database, or 0.
func (k Keyring) VaultVersion() (uint64, error) {
	text, err := os.ReadFile(k.path(vaultVersionFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	version, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 53)
	if err != nil {
		return 0, nil //nolint:nilerr // a file that is damaged or gone is written again from the database
	}
	return version, nil
}

// VaultWithVersion returns the setting and its version as they are at one moment.
func (k Keyring) VaultWithVersion(ctx context.Context) (vault.Setting, uint64, error) {
	unlock, err := k.Lock(ctx)
	if err != nil {
		return vault.Setting{}, 0, err
	}
	defer unlock()
	version, err := k.VaultVersion()
	if err != nil {
		return vault.Setting{}, 0, err
	}
	setting, err := k.Vault()
	return setting, version, err
}

// AdoptVault is [Keyring.SetVault] for a setting from the database. It does nothing if this host has a later one.
func (k Keyring) AdoptVault(ctx context.Context, s vault.Setting, version uint64) error {
	unlock, err := k.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	own, err := k.VaultVersion()
	if err != nil || own > version {
		return err
	}
	if err := k.writeVault(s); err != nil {
		return err
	}
	// After a crash here, the setting is adopted again.
	return durable.WriteFile(k.path(vaultVersionFile), fmt.Appendln(nil, version))
}

// SetVault replaces the vault's setting.
func (k Keyring) SetVault(ctx context.Context, s vault.Setting) error {
	unlock, err := k.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return k.writeVault(s)
}

// writeVault changes each file durably, and in such an order that a crash at any point leaves the old setting or the new one.
func (k Keyring) writeVault(s vault.Setting) error {
	if len(s.Recipients) == 0 {
		if err := k.removeFile(k.path(commandsFile)); err != nil {
			return err
		}
		return k.removeFile(k.path(allFile))
	}
	wanted, other := allFile, commandsFile
	if s.OnlyCommands {
		wanted, other = commandsFile, allFile
	}
	if err := durable.WriteFile(k.path(wanted), []byte(strings.Join(s.Recipients.Strings(), "\n")+"\n")); err != nil {
		return err
	}
	return k.removeFile(k.path(other))
}
