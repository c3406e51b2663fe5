// Package filelock lets processes take turns, sleeping in the kernel rather
// than polling. A lock dies with its process.
package filelock

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/gofrs/flock"

	"github.com/deedlog/deedlog/internal/sys/durable"
)

// Lock waits for the lock on the file at path, which it creates if need be, and
// returns the function that unlocks it.
func Lock(ctx context.Context, path string) (func(), error) {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	// Unlock closes the file, which frees the lock even if it reports an error.
	unlock := func() { _ = lock.Unlock() }
	free, err := lock.TryLock()
	if errors.Is(err, fs.ErrNotExist) {
		var f *os.File
		f, err = os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
		if err == nil {
			durable.Adopt(f)
			f.Close()
			free, err = lock.TryLock()
		}
	}
	if free || err != nil {
		return unlock, err
	}
	locked := make(chan error)
	go func() {
		select {
		case locked <- lock.Lock():
		case <-ctx.Done():
			unlock() // The wait cannot be interrupted, and its caller has left.
		}
	}()
	select {
	case err := <-locked:
		return unlock, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
