package cli

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/adrg/xdg"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/vault"
)

// This file keeps the vault's secret keys in the account's configuration folder, each as <ledger>.<id>.key.

// isOwnFolder reports whether one of the XDG folders, which this variable may name, is the account's. Without
// a home it would be below the root, which in a container is gone when the container is.
func isOwnFolder(folder, variable string) bool {
	_, err := os.UserHomeDir()
	return filepath.IsAbs(folder) && (err == nil || os.Getenv(variable) != "")
}

// vaultKeyFolders returns where the keys may be. The second serves where the first is within
// a ledger's folder, as on macOS and Windows, which have one folder for configuration and data.
func vaultKeyFolders() []string {
	if !isOwnFolder(xdg.ConfigHome, "XDG_CONFIG_HOME") {
		return nil
	}
	return []string{filepath.Join(xdg.ConfigHome, "deedlog", "vault-keys"), filepath.Join(xdg.ConfigHome, "deedlog-vault-keys")}
}

// readyVaultKeyFolder makes the folder for a new key, and tries that it takes a file.
func (c *call) readyVaultKeyFolder() (string, error) {
	folders := vaultKeyFolders()
	if folders == nil {
		return "", errors.New("this account has no configuration folder, since neither HOME nor XDG_CONFIG_HOME names one")
	}
	isOutsideLedgers := func(folder string) bool {
		return !wouldBeWithin(folder, c.dir) && !wouldBeWithin(folder, filepath.Join(xdg.DataHome, "deedlog"))
	}
	i := slices.IndexFunc(folders, isOutsideLedgers)
	if i < 0 {
		const text = "the configuration folder %s is within the ledger's folder, so every copy of that would have the key"
		return "", fmt.Errorf(text, xdg.ConfigHome)
	}
	if err := durable.MkdirAll(folders[i]); err != nil {
		return "", err
	}
	probe, err := os.CreateTemp(folders[i], ".partial-*")
	if err != nil {
		return "", err
	}
	defer os.Remove(probe.Name())
	return folders[i], probe.Close()
}

// wouldBeWithin reports whether path is a folder or is below it. Neither need exist.
func wouldBeWithin(path, folder string) bool {
	relative, err := filepath.Rel(realPath(folder), realPath(path))
	return err == nil && filepath.IsLocal(relative)
}

// realPath resolves the links in the part of a path that exists.
func realPath(path string) string {
	path, _ = filepath.Abs(path) // without a working folder the ledger does not open either
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil && filepath.Dir(path) != path {
		resolved = filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
	}
	if runtime.GOOS == "darwin" {
		return strings.ToLower(resolved)
	}
	return resolved
}

// keepUnderNewKey makes a key, and has the open ledger keep content for it. It returns the key's file.
func (c *call) keepUnderNewKey(keep string) (path string, err error) {
	folder, err := c.readyVaultKeyFolder()
	if err != nil {
		return "", errNoVaultKey(err)
	}
	identity, recipient, err := vault.NewIdentity(false)
	if err != nil {
		return "", err
	}
	// Ledgers may share a name, and one ledger may have had several keys.
	path = filepath.Join(folder, fmt.Sprintf("%s.%.6x.key", c.ledger.Name(), sha256.Sum256([]byte(recipient))))
	if err := writeNew(path, identity, 0o600); err != nil {
		return "", errNoVaultKey(err)
	}
	// The key is durable before the ledger names it. A crash in between leaves a key that opens nothing.
	err = durable.SyncDir(folder)
	if err == nil {
		err = c.ledger.SetVault(c.ctx, keep, recipient)
	}
	if err == nil {
		return path, nil
	}
	// The setting may have been stored all the same. If that cannot be told, the key stays too.
	setting, readErr := c.ledger.VaultSetting(c.ctx)
	if readErr != nil || slices.Contains(setting.Recipients.Strings(), recipient) {
		return path, err
	}
	return "", errors.Join(err, os.Remove(path))
}

func errNoVaultKey(cause error) error {
	return fmt.Errorf("no key for the vault can be made: %w\n"+
		"Set XDG_CONFIG_HOME to a lasting folder outside the ledger's, or give a public key from `deedlog vault keygen FILE`", cause)
}

func (c *call) sayWhereKeyIs(path string) {
	c.say("The vault's secret key is %s. No backup of the ledger has it, so keep a copy.", path)
	c.say("Recording does not need it. To keep the text from this account and its agents, move that file off the host:")
	c.say("into the same folder on another machine, or anywhere, to be named with --identity FILE.")
}

// ownVaultKeys returns the account's key files for a ledger of this name.
func (c *call) ownVaultKeys() (paths []string) {
	for _, folder := range vaultKeyFolders() {
		entries, _ := os.ReadDir(folder) // there may be no such folder
		for _, entry := range entries {
			name, isKey := strings.CutSuffix(entry.Name(), ".key")
			if isKey && strings.TrimSuffix(name, filepath.Ext(name)) == c.vaultLedger() {
				paths = append(paths, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return paths
}

// vaultLedger returns the name of the open ledger, or of the server's.
func (c *call) vaultLedger() string {
	if c.ledger != nil {
		return c.ledger.Name()
	}
	return c.remoteInfo.Ledger
}

// identityFiles reads the files that --identity names, or else the account's own for this ledger.
func (c *call) identityFiles() (files [][]byte, err error) {
	if len(c.vaultFlags.identities) > 0 {
		return command.ReadSmall("identity file", c.vaultFlags.identities...)
	}
	for _, path := range c.ownVaultKeys() {
		file, err := os.ReadFile(path)
		if err == nil {
			_, err = vault.ParseIdentities(file)
		}
		if err == nil {
			files = append(files, file)
		} else if !errors.Is(err, fs.ErrNotExist) {
			c.say("Warning: %s is passed over: %s", path, firstLine(err))
		}
	}
	return files, nil
}

// identities returns the keys that may open the vault, which may be none.
func (c *call) identities() (all vault.Identities, err error) {
	files, err := c.identityFiles()
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		identities, err := vault.ParseIdentities(file)
		if err != nil {
			return nil, usage(err)
		}
		all = append(all, identities...)
	}
	return all, nil
}

func (c *call) errNoIdentity() error {
	where := "this account has no configuration folder"
	if folders := vaultKeyFolders(); folders != nil {
		where = fmt.Sprintf("there is no file %s.*.key in %s", c.vaultLedger(), choices(folders))
	}
	return fmt.Errorf("no key opens the vault: %s\n"+
		"Name the key with --identity FILE. On the ledger's host, `deedlog vault status` says what is kept, and for whom", where)
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
