package ledger

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/ledger/workspace/rootdir"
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
	ledger *Ledger
	tenant string
	opts   WorkspaceOptions
	dir    *rootdir.Dir
	turn   sync.Mutex
}

// OpenWorkspace opens an existing folder as a workspace. It records nothing.
func (l *Ledger) OpenWorkspace(tenant, root string, opts WorkspaceOptions) (*Workspace, error) {
	opts.Actor, opts.ActorKind = cmp.Or(opts.Actor, "sdk"), cmp.Or(opts.ActorKind, "agent")
	w := &Workspace{ledger: l, tenant: tenant, opts: opts}
	err := errors.Join(format.CheckName("tenant", tenant), w.subject(format.WorkspacePrefix).Check())
	if err == nil {
		w.dir, err = rootdir.Open(root, filepath.Dir(string(l.keys)))
	}
	if err != nil {
		return nil, err
	}
	return w, nil
}

// Close releases the folder. The ledger stays open.
func (w *Workspace) Close() error { return w.dir.Close() }

// Write creates or replaces a file, whole or not at all. The event has the SHA-256
// and the size of data, and never data itself.
func (w *Workspace) Write(ctx context.Context, path string, data []byte) (Receipt, error) {
	op := format.FileOp{Op: "write", Path: path, SHA256: new(format.Hash(sha256.Sum256(data))), Size: new(len(data))}
	return w.do(ctx, op, func() error { return w.dir.Write(path, data) })
}

// Mkdir makes a folder, and any above it that are missing.
func (w *Workspace) Mkdir(ctx context.Context, path string) (Receipt, error) {
	return w.do(ctx, format.FileOp{Op: "mkdir", Path: path}, func() error { return w.dir.Mkdir(path) })
}

// Move renames a file or folder. It replaces a file that has the new name.
func (w *Workspace) Move(ctx context.Context, from, to string) (Receipt, error) {
	if to == "" {
		return Receipt{}, errNoPath
	}
	return w.do(ctx, format.FileOp{Op: "move", Path: from, To: to}, func() error { return w.dir.Move(from, to) })
}

// Delete removes a file, a link or an empty folder.
func (w *Workspace) Delete(ctx context.Context, path string) (Receipt, error) {
	return w.do(ctx, format.FileOp{Op: "delete", Path: path}, func() error { return w.dir.Delete(path, false) })
}

// DeleteAll is like Delete, and also removes a folder with all that is in it.
func (w *Workspace) DeleteAll(ctx context.Context, path string) (Receipt, error) {
	return w.do(ctx, format.FileOp{Op: "delete", Path: path, Recursive: true}, func() error { return w.dir.Delete(path, true) })
}

var errNoPath = errors.New("the path is empty")

func (w *Workspace) do(ctx context.Context, op format.FileOp, change func() error) (Receipt, error) {
	if op.Path == "" {
		return Receipt{}, errNoPath
	}
	// Checked before the turn, whose holder may be waiting for this very Mutate.
	if w.ledger.withinMutate(ctx) {
		return Receipt{}, errWithinMutate
	}
	w.turn.Lock()
	defer w.turn.Unlock()
	op.Root, op.User, op.Host = filepath.ToSlash(w.dir.Path()), w.opts.User, w.opts.Host
	for _, path := range []*string{&op.Path, &op.To} {
		if *path == "" {
			continue
		}
		resolved := filepath.ToSlash(w.dir.Resolve(*path))
		if *path = filepath.ToSlash(filepath.Clean(*path)); resolved != *path {
			op.Resolved = append(op.Resolved, resolved)
		}
	}
	sealed, err := w.record(ctx, format.WorkspacePrefix+op.Op, op)
	if err != nil {
		return Receipt{}, fmt.Errorf("the %s could not be recorded, so no file was touched: %w", op.Op, err)
	}
	// A crash from here on leaves an event whose change may not have been made. It
	// never leaves a change with no event.
	if err = change(); err == nil {
		return sealed, nil
	}
	op.Of, op.Error = sealed.Seq, rootdir.Code(err)
	if _, recordErr := w.record(context.WithoutCancel(ctx), format.ActionWorkspaceFailed, op); recordErr != nil {
		err = fmt.Errorf("%w; the failure of event %d could not be recorded either: %w", err, sealed.Seq, recordErr)
	}
	return sealed, err
}

func (w *Workspace) subject(action string) format.Subject {
	s := format.Subject{Actor: w.opts.Actor, ActorKind: w.opts.ActorKind, Action: action}
	if w.opts.Session != "" {
		s.TargetKind, s.TargetID = format.TargetSession, w.opts.Session
	}
	return s
}

func (w *Workspace) record(ctx context.Context, action string, op format.FileOp) (r Receipt, err error) {
	meta, err := format.MarshalMeta(op)
	if err != nil {
		return Receipt{}, err
	}
	err = w.ledger.write(ctx, w.tenant, func(tx *store.Tx) error {
		r = receipt(tx.Append(store.Draft{Subject: w.subject(action), Meta: meta}))
		return nil
	})
	return r, err
}
