package keyring

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/deedlog/deedlog/internal/sys/durable"
)

const backupFile = "from-backup"

// CopyTo copies the folder to a new one, of which [Keyring.FromBackup] is true. Without
// private, that is only what verifying the ledger takes.
func (k Keyring) CopyTo(ctx context.Context, to Keyring, private bool) error {
	unlock, err := k.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	for _, folder := range []string{"", "marks"} {
		if err := k.copyFolder(to, folder, private); err != nil {
			return err
		}
	}
	return to.markFromBackup()
}

func (k Keyring) copyFolder(to Keyring, folder string, private bool) error {
	entries, err := os.ReadDir(k.path(folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := durable.MkdirAll(to.path(folder)); err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if !belongsInBackup(name, private) {
			continue
		}
		if info, err := os.Stat(k.path(folder, name)); err == nil && info.IsDir() {
			continue
		}
		text, err := os.ReadFile(k.path(folder, name))
		if err != nil {
			return err
		}
		if err := durable.WriteFile(to.path(folder, name), text); err != nil {
			return err
		}
	}
	return nil
}

func belongsInBackup(name string, private bool) bool {
	isTemporary := strings.HasPrefix(name, ".") || filepath.Ext(name) == ".lock"
	if isTemporary || name == postgresFile {
		return false
	}
	isPublic := filepath.Ext(name) == ".json"
	return isPublic || private
}

func (k Keyring) markFromBackup() error {
	const text = "These keys do not know what the ledger signed after this backup. Run `deedlog recover`.\n"
	return durable.WriteFile(k.path(backupFile), []byte(text))
}

// FromBackup reports whether the marks may be older than what the ledger has signed.
func (k Keyring) FromBackup() bool {
	_, err := os.Stat(k.path(backupFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// Recovered makes [Keyring.FromBackup] false.
func (k Keyring) Recovered() error {
	return k.removeFile(k.path(backupFile))
}
