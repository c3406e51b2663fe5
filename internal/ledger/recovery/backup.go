package recovery

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/hint"
	"github.com/deedlog/deedlog/internal/sys/ospath"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/record"
)

// Backup copies the ledger, as it is at one moment, to a new folder, and verifies the copy.
func Backup(ctx context.Context, l *ledger.Ledger, dir string, opts record.BackupOptions) (record.BackedUp, error) {
	dir, err := ospath.Clean(dir)
	if err != nil {
		return record.BackedUp{}, err
	}
	if err := checkMayBackUp(ctx, l, dir, opts); err != nil {
		return record.BackedUp{}, err
	}
	// A copy is SQLite, and so goes by its key folder alone.
	if _, err := l.TakeUpVault(ctx); err != nil {
		return record.BackedUp{}, err
	}
	if err := durable.MkdirAll(filepath.Dir(dir)); err != nil {
		return record.BackedUp{}, err
	}
	warnings, err := checkpointAll(ctx, l, opts.Progress)
	if err != nil {
		return record.BackedUp{}, err
	}
	done, err := copyAndCheck(ctx, l, dir, opts)
	for errors.Is(err, errKeysChanged) {
		done, err = copyAndCheck(ctx, l, dir, opts)
	}
	done.Warnings = append(warnings, done.Warnings...)
	return done, err
}

func checkMayBackUp(ctx context.Context, l *ledger.Ledger, dir string, opts record.BackupOptions) error {
	if _, err := os.Lstat(dir); err == nil {
		return &fs.PathError{Op: "create", Path: dir, Err: fs.ErrExist}
	}
	if err := l.CheckNotMoved(); err != nil {
		return err
	}
	if err := l.MaySign(ctx); err != nil {
		return err
	}
	if opts.WithoutKeys {
		return nil
	}
	return checkHasKeys(ctx, l)
}

// checkHasKeys refuses a key folder from which a ledger could not go on.
func checkHasKeys(ctx context.Context, l *ledger.Ledger) error {
	unlock, err := l.Keyring.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	public, err := l.Keyring.Read()
	if err != nil {
		return err
	}
	lost, err := neededLostKeys(ctx, l, public)
	if err != nil || len(lost) == 0 {
		return err
	}
	const text = "no backup is made, since it would lack the %s key %s, whose file in %s is gone or damaged"
	return remedy.RestoreKeyOrBackUpWithout.For(fmt.Errorf(text, lost[0].Role, lost[0].Public.ID(), l.Keyring))
}

// checkpointAll is for a tenant that may have to be retired: only what is under a checkpoint can then be exported.
func checkpointAll(ctx context.Context, l *ledger.Ledger, progress func(done, total int64)) (warnings []string, err error) {
	tenants, err := l.LiveTenants(ctx)
	if err != nil {
		return nil, err
	}
	for _, tenant := range tenants {
		if _, err := l.Log(tenant).Checkpoint(ctx, record.CheckpointOptions{Progress: progress}); err != nil {
			warnings = append(warnings, hint.Sprintf("The newest events of tenant %s are under no checkpoint: %v", tenant, err))
		}
	}
	return warnings, nil
}

var errKeysChanged = errors.New("the keys changed during the backup")

// copyAndCheck works in a temporary folder, which gets the name dir only once it is whole and durable.
func copyAndCheck(ctx context.Context, l *ledger.Ledger, dir string, opts record.BackupOptions) (done record.BackedUp, err error) {
	partial, err := os.MkdirTemp(filepath.Dir(dir), ".partial-*")
	if err != nil {
		return done, err
	}
	defer os.RemoveAll(partial)
	// The marks are copied first, so that the database's copy extends them.
	copiedKeys := ledger.KeyringIn(partial)
	if err := l.Keyring.CopyTo(ctx, copiedKeys, !opts.WithoutKeys); err != nil {
		return done, err
	}
	left, err := l.Store.BackUp(ctx, ledger.DatabasePath(partial))
	if err != nil {
		return done, fmt.Errorf("the database could not be copied: %w", err)
	}
	if len(left) > 0 {
		done.Warnings = []string{"Your own tables are not in the backup: " + strings.Join(left, ", ") + "."}
	}
	if err := checkSameKeys(copiedKeys, l.Keyring); err != nil {
		return done, err
	}
	copied, err := l.OpenCopy(ctx, partial)
	if err != nil {
		return done, err
	}
	err = checkCopy(ctx, copied, opts.Progress, &done)
	if err := errors.Join(err, copied.Close()); err != nil {
		return done, err
	}
	if opts.WithoutKeys {
		if err := os.RemoveAll(string(copiedKeys)); err != nil {
			return done, err
		}
	}
	if err := durable.SyncDir(partial); err != nil {
		return done, err
	}
	return done, durable.Rename(partial, dir)
}

func checkSameKeys(copied, original keyring.Keyring) error {
	before, err := copied.Read()
	if err != nil {
		return err
	}
	after, err := original.Read()
	if err != nil {
		return err
	}
	if !bytes.Equal(format.Encode(before), format.Encode(after)) {
		return errKeysChanged
	}
	return nil
}

// checkCopy lets damage pass only in a retired tenant, which may have been retired for it.
func checkCopy(ctx context.Context, copied *ledger.Ledger, progress func(done, total int64), done *record.BackedUp) error {
	tenants, err := knownTenants(ctx, copied)
	if err != nil {
		return err
	}
	retired, err := copied.Retirements(ctx)
	if err != nil {
		return err
	}
	if err := copied.CheckKeysAreNew(ctx); err != nil {
		return err
	}
	done.Events = map[string]uint64{}
	for _, tenant := range tenants {
		var findings sequence.Findings
		checked, err := checkLog(ctx, copied.Log(tenant), progress, &findings)
		if err != nil {
			return err
		}
		done.Events[tenant] = checked.ToSeq
		if findings.Total() == 0 {
			continue
		}
		if retired[tenant] == nil {
			return ledger.FirstDamage("no backup is made", &findings)
		}
		done.Warnings = append(done.Warnings, fmt.Sprintf("The retired tenant %s is damaged, as `deedlog check` shows.", tenant))
	}
	return nil
}
