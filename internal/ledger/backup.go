package ledger

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/ospath"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// Backup copies the ledger, as it is at one moment, to a new folder, and verifies the copy.
// Writers go on meanwhile, and the folder appears whole or not at all. Its database is SQLite,
// also for a ledger in PostgreSQL. It can be opened and read, and takes no event until
// [Ledger.Recover] has run on it.
func (l *Ledger) Backup(ctx context.Context, dir string, opts BackupOptions) (BackedUp, error) {
	dir, err := ospath.Clean(dir)
	if err != nil {
		return BackedUp{}, err
	}
	if _, err := os.Lstat(dir); err == nil {
		return BackedUp{}, &fs.PathError{Op: "create", Path: dir, Err: fs.ErrExist}
	}
	if err := cmp.Or(l.checkNotMoved(), l.maySign(ctx)); err != nil {
		return BackedUp{}, err
	}
	if !opts.WithoutKeys {
		if err := l.checkHasKeys(ctx); err != nil {
			return BackedUp{}, err
		}
	}
	if err := durable.MkdirAll(filepath.Dir(dir)); err != nil {
		return BackedUp{}, err
	}
	// Only what is under a checkpoint can be exported, should a tenant have to be retired.
	tenants, err := l.liveTenants(ctx)
	if err != nil {
		return BackedUp{}, err
	}
	var warnings []string
	for _, tenant := range tenants {
		if _, err := l.Checkpoint(ctx, tenant, CheckpointOptions{Progress: opts.Progress}); err != nil {
			warnings = append(warnings, fmt.Sprintf("The newest events of tenant %s are under no checkpoint: %v", tenant, err))
		}
	}
	done, err := l.backUp(ctx, dir, opts)
	for errors.Is(err, errKeysChanged) {
		done, err = l.backUp(ctx, dir, opts)
	}
	done.Warnings = append(warnings, done.Warnings...)
	return done, err
}

// checkHasKeys refuses a key folder from which a ledger could not go on.
func (l *Ledger) checkHasKeys(ctx context.Context) error {
	unlock, err := l.keys.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	public, err := l.keys.Read()
	if err != nil {
		return err
	}
	lost, err := l.lostKeys(ctx, public)
	if err != nil || len(lost) == 0 {
		return err
	}
	return fmt.Errorf("no backup is made, since it would lack the %s key %s, whose file in %s is gone or damaged\n"+
		"Restore that file, or if no copy is left, run `deedlog recover --lost-key`. --without-keys copies the database as it is",
		lost[0].Role, lost[0].Public.ID(), l.keys)
}

var errKeysChanged = errors.New("the keys changed during the backup")

func (l *Ledger) backUp(ctx context.Context, dir string, opts BackupOptions) (done BackedUp, err error) {
	partial, err := os.MkdirTemp(filepath.Dir(dir), ".partial-*")
	if err != nil {
		return done, err
	}
	defer os.RemoveAll(partial)
	// The marks are copied first, so that the database's copy extends them.
	copied := &Ledger{name: l.name, keys: keyringIn(partial), now: l.now}
	if err := l.keys.CopyTo(ctx, copied.keys, !opts.WithoutKeys); err != nil {
		return done, err
	}
	left, err := l.store.BackUp(ctx, databasePath(partial))
	if err != nil {
		return done, fmt.Errorf("the database could not be copied: %w", err)
	} else if len(left) > 0 {
		done.Warnings = []string{"Your own tables are not in the backup: " + strings.Join(left, ", ") + "."}
	}
	before, beforeErr := copied.keys.Read()
	after, afterErr := l.keys.Read()
	secret, err := l.keys.Secret()
	if err := errors.Join(beforeErr, afterErr, err); err != nil {
		return done, err
	} else if !bytes.Equal(format.Encode(before), format.Encode(after)) {
		return done, errKeysChanged
	}
	if copied.store, err = store.Open(ctx, databasePath(partial), store.Config{Secret: secret}); err != nil {
		return done, err
	}
	if err := errors.Join(copied.checkCopy(ctx, opts.Progress, &done), copied.store.Close()); err != nil {
		return done, err
	}
	if opts.WithoutKeys {
		err = os.RemoveAll(string(copied.keys))
	}
	if err := errors.Join(err, durable.SyncDir(partial)); err != nil {
		return done, err
	}
	return done, durable.Rename(partial, dir)
}

// checkCopy lets damage pass only in a retired tenant, which may have been retired for it.
func (l *Ledger) checkCopy(ctx context.Context, progress func(done, total int64), done *BackedUp) error {
	tenants, tenantsErr := l.checkable(ctx)
	retired, err := l.retirements(ctx)
	if err := errors.Join(tenantsErr, err, l.checkKeysAreNew(ctx)); err != nil {
		return err
	}
	done.Events = map[string]uint64{}
	for _, tenant := range tenants {
		var findings sequence.Findings
		r, err := l.checkTenant(ctx, tenant, progress, &findings)
		if retired[tenant] == nil {
			err = cmp.Or(err, refusal(&findings, "no backup is made"))
		} else if findings.Total() > 0 {
			done.Warnings = append(done.Warnings, fmt.Sprintf("The retired tenant %s is damaged, as `deedlog check` shows.", tenant))
		}
		if done.Events[tenant] = r.ToSeq; err != nil {
			return err
		}
	}
	return nil
}
