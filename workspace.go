package deedlog

import (
	"context"

	"github.com/deedlog/deedlog/internal/ledger/workspace"
)

// A Workspace changes files below one folder, and only after a "workspace.*"
// event for the change is durable. If that cannot be recorded, nothing is touched.
// If the change then fails, a "workspace.failed" event follows, and the call
// returns the first event's receipt with the error.
//
// Paths are relative to the folder. One that leaves it, by ".." or by a symbolic
// link, fails, as does one in the ledger's own folder. A Workspace is safe for
// concurrent use, and makes its changes in the order of their events.
type Workspace struct {
	engine *workspace.Workspace
}

// OpenWorkspace opens an existing folder as a workspace. It records nothing.
func (l *Ledger) OpenWorkspace(tenant, root string, opts WorkspaceOptions) (*Workspace, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return nil, err
	}
	w, err := workspace.Open(t, root, opts)
	if err != nil {
		return nil, err
	}
	return &Workspace{engine: w}, nil
}

// Close releases the folder. The ledger stays open.
func (w *Workspace) Close() error { return w.engine.Close() }

// Write creates or replaces a file, whole or not at all. The event has the SHA-256
// and the size of data, and never data itself.
func (w *Workspace) Write(ctx context.Context, path string, data []byte) (Receipt, error) {
	return w.engine.Write(ctx, path, data)
}

// Mkdir makes a folder, and any above it that are missing.
func (w *Workspace) Mkdir(ctx context.Context, path string) (Receipt, error) {
	return w.engine.Mkdir(ctx, path)
}

// Move renames a file or folder. It replaces a file that has the new name.
func (w *Workspace) Move(ctx context.Context, from, to string) (Receipt, error) {
	return w.engine.Move(ctx, from, to)
}

// Delete removes a file, a link or an empty folder.
func (w *Workspace) Delete(ctx context.Context, path string) (Receipt, error) {
	return w.engine.Delete(ctx, path)
}

// DeleteAll is like Delete, and also removes a folder with all that is in it.
func (w *Workspace) DeleteAll(ctx context.Context, path string) (Receipt, error) {
	return w.engine.DeleteAll(ctx, path)
}
