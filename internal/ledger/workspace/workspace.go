// Package workspace changes files below one folder, each only after the event for the change is durable.
package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/ledger/workspace/rootdir"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// A Workspace is an open folder. It is safe for concurrent use, and makes its changes in the
// order of their events.
type Workspace struct {
	log  ledger.Log
	opts record.WorkspaceOptions
	dir  *rootdir.Dir
	turn sync.Mutex
}

// Open opens an existing folder as a workspace. It records nothing.
func Open(t *ledger.Tenant, root string, opts record.WorkspaceOptions) (*Workspace, error) {
	if err := t.CheckIsHost(); err != nil {
		return nil, err
	}
	opts.Actor = cmp.Or(opts.Actor, "sdk")
	opts.ActorKind = cmp.Or(opts.ActorKind, "agent")
	w := &Workspace{log: t.Log(), opts: opts}
	if err := w.subject(format.WorkspacePrefix).Check(); err != nil {
		return nil, errkind.Invalid.Mark(err)
	}
	dir, err := rootdir.Open(root, w.log.Ledger.Dir())
	if err != nil {
		return nil, err
	}
	w.dir = dir
	return w, nil
}

// Close releases the folder.
func (w *Workspace) Close() error { return w.dir.Close() }

// Write creates or replaces a file, whole or not at all.
func (w *Workspace) Write(ctx context.Context, path string, data []byte) (record.Receipt, error) {
	op := format.FileOp{Op: "write", Path: path, SHA256: new(format.Hash(sha256.Sum256(data))), Size: new(len(data))}
	return w.do(ctx, op, func() error { return w.dir.Write(path, data) })
}

// Mkdir makes a folder, and any above it that are missing.
func (w *Workspace) Mkdir(ctx context.Context, path string) (record.Receipt, error) {
	return w.do(ctx, format.FileOp{Op: "mkdir", Path: path}, func() error { return w.dir.Mkdir(path) })
}

// Move renames a file or folder.
func (w *Workspace) Move(ctx context.Context, from, to string) (record.Receipt, error) {
	if to == "" {
		return record.Receipt{}, errNoPath
	}
	return w.do(ctx, format.FileOp{Op: "move", Path: from, To: to}, func() error { return w.dir.Move(from, to) })
}

// Delete removes a file, a link or an empty folder.
func (w *Workspace) Delete(ctx context.Context, path string) (record.Receipt, error) {
	return w.do(ctx, format.FileOp{Op: "delete", Path: path}, func() error { return w.dir.Delete(path, false) })
}

// DeleteAll is like Delete, and also removes a folder with all that is in it.
func (w *Workspace) DeleteAll(ctx context.Context, path string) (record.Receipt, error) {
	return w.do(ctx, format.FileOp{Op: "delete", Path: path, Recursive: true}, func() error { return w.dir.Delete(path, true) })
}

var errNoPath = errkind.Invalid.Errorf("the path is empty")

func (w *Workspace) do(ctx context.Context, op format.FileOp, change func() error) (record.Receipt, error) {
	if op.Path == "" {
		return record.Receipt{}, errNoPath
	}
	// Checked before the turn, whose holder may be waiting for this very Mutate.
	if err := w.log.Ledger.CheckOutsideMutate(ctx); err != nil {
		return record.Receipt{}, err
	}
	w.turn.Lock()
	defer w.turn.Unlock()
	op.Root = filepath.ToSlash(w.dir.Path())
	op.User = w.opts.User
	op.Host = w.opts.Host
	op.Path = w.tidy(&op, op.Path)
	if op.To != "" {
		op.To = w.tidy(&op, op.To)
	}
	receipt, err := w.record(ctx, format.WorkspacePrefix+op.Op, op)
	if err != nil {
		return record.Receipt{}, fmt.Errorf("the %s could not be recorded, so no file was touched: %w", op.Op, err)
	}
	// A crash from here on leaves an event whose change may not have been made. It
	// never leaves a change with no event.
	failure := change()
	if failure == nil {
		return receipt, nil
	}
	op.Of = receipt.Seq
	op.Error = rootdir.Code(failure)
	if _, err := w.record(context.WithoutCancel(ctx), format.ActionWorkspaceFailed, op); err != nil {
		return receipt, fmt.Errorf("%w; the failure of event %d could not be recorded either: %w", failure, receipt.Seq, err)
	}
	return receipt, failure
}

// tidy returns a path as it is recorded. If links lead it elsewhere, it adds that place to op.
func (w *Workspace) tidy(op *format.FileOp, path string) string {
	resolved := filepath.ToSlash(w.dir.Resolve(path))
	clean := filepath.ToSlash(filepath.Clean(path))
	if resolved != clean {
		op.Resolved = append(op.Resolved, resolved)
	}
	return clean
}

func (w *Workspace) subject(action string) format.Subject {
	s := format.Subject{Actor: w.opts.Actor, ActorKind: w.opts.ActorKind, Action: action}
	if w.opts.Session != "" {
		s.TargetKind = format.TargetSession
		s.TargetID = w.opts.Session
	}
	return s
}

func (w *Workspace) record(ctx context.Context, action string, op format.FileOp) (receipt record.Receipt, err error) {
	meta, err := format.MarshalMeta(op)
	if err != nil {
		return record.Receipt{}, err
	}
	err = w.log.Write(ctx, func(tx *store.Tx) error {
		receipt = ledger.ReceiptOf(tx.Append(store.Draft{Subject: w.subject(action), Meta: meta}))
		return nil
	})
	return receipt, err
}
