package keyring

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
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

// SetVault replaces the vault's setting. Each file changes durably, and in such an order that
// a crash at any point leaves the old setting or the new one.
func (k Keyring) SetVault(ctx context.Context, s vault.Setting) error {
	unlock, err := k.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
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
