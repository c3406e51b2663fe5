package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/ospath"
)

// Init makes a ledger and its keys in dir. Where a ledger exists, it changes nothing and returns
// an error that wraps [fs.ErrExist].
func Init(ctx context.Context, dir, name string) error {
	return create(dir, name, func(dir string, public *keyring.Public) error {
		return store.Create(ctx, DatabasePath(dir), public.Trust.Ledger, public.Current())
	})
}

// InitPostgres is [Init] with the events in the PostgreSQL database at a URL.
func InitPostgres(ctx context.Context, dir, name, url string) error {
	return create(dir, name, func(dir string, public *keyring.Public) error {
		if err := KeyringIn(dir).SetInPostgres(); err != nil {
			return err
		}
		return store.CreatePostgres(ctx, url, public.Trust.Ledger, public.Current())
	})
}

func create(dir, name string, createDatabase func(dir string, public *keyring.Public) error) error {
	dir, err := ospath.Clean(dir)
	if err != nil {
		return err
	}
	if name == "" {
		name = "ledger-" + strings.ToLower(rand.Text()[:12])
	}
	if err := format.CheckName("ledger", name); err != nil {
		return errkind.Invalid.Mark(err)
	}
	if err := durable.MkdirAll(dir); err != nil {
		return err
	}
	if _, err := os.Stat(DatabasePath(dir)); err == nil {
		return &fs.PathError{Op: "create", Path: DatabasePath(dir), Err: fs.ErrExist}
	}
	public, err := KeyringIn(dir).Create(name)
	if err != nil {
		return err
	}
	if err := createDatabase(dir, public); err != nil {
		// These keys are this call's own and have signed nothing.
		return errors.Join(err, os.RemoveAll(string(KeyringIn(dir))))
	}
	return durable.SyncDir(filepath.Join(dir, ".."))
}
