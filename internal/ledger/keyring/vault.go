package keyring

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/vault"
)

const vaultFile = "vault-recipients"

// Vault returns the vault's recipients, or none if it is off. They are kept here
// so that nobody with only the database can add one.
func (k Keyring) Vault() (vault.Recipients, error) {
	text, err := os.ReadFile(k.path(vaultFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	recipients, err := vault.ParseRecipients(text)
	if err != nil {
		return nil, remedy.SetVault.For(fmt.Errorf("%s is damaged", k.path(vaultFile)))
	}
	return recipients, nil
}

// SetVault replaces the vault's recipients. With none, the vault is off.
func (k Keyring) SetVault(recipients vault.Recipients) error {
	if len(recipients) > 0 {
		return durable.WriteFile(k.path(vaultFile), []byte(strings.Join(recipients.Strings(), "\n")+"\n"))
	}
	return k.removeFile(k.path(vaultFile))
}
