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
		entries, err := os.ReadDir(k.path(folder))
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		if err := errors.Join(err, durable.MkdirAll(to.path(folder))); err != nil {
			return err
		}
		for _, entry := range entries {
			name := entry.Name()
			public, passing := filepath.Ext(name) == ".json", strings.HasPrefix(name, ".") || filepath.Ext(name) == ".lock"
			if info, err := os.Stat(k.path(folder, name)); passing || name == postgresFile || !public && !private || err == nil && info.IsDir() {
				continue
			}
			text, err := os.ReadFile(k.path(folder, name))
			if err == nil {
				err = durable.WriteFile(to.path(folder, name), text)
			}
			if err != nil {
				return err
			}
		}
	}
	return to.markFromBackup()
}

func (k Keyring) markFromBackup() error {
	return durable.WriteFile(k.path(backupFile), []byte("These keys do not know what the ledger signed after this backup. Run `deedlog recover`.\n"))
}

// FromBackup reports whether the marks may be older than what the ledger has signed.
func (k Keyring) FromBackup() bool {
	_, err := os.Stat(k.path(backupFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// Recovered makes [Keyring.FromBackup] false.
func (k Keyring) Recovered() error {
	if err := os.Remove(k.path(backupFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return durable.SyncDir(k.path())
}
