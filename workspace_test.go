package deedlog

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// workspace returns one whose folder has a.txt and the empty folder d.
func (f *fixture) workspace() (w *Workspace, root string) {
	root = filepath.Join(f.root, "work")
	OK(f.t, errors.Join(os.MkdirAll(filepath.Join(root, "d"), 0o700), os.WriteFile(filepath.Join(root, "a.txt"), []byte("old"), 0o750)))
	return Must(f.OpenWorkspace("acme", root, WorkspaceOptions{Session: "s", User: "ana"})), root
}

// tree lists what is below a folder, with the content of its files.
func tree(root string) string {
	var list []string
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, _ error) error {
		if entry.Type().IsRegular() {
			name += "=" + string(Must(os.ReadFile(filepath.Join(root, name))))
		}
		list = append(list, name)
		return nil
	})
	return strings.Join(list[1:], " ")
}

func (f *fixture) fileOps(filter EventFilter) (ops []format.FileOp) {
	for e, err := range f.Events(ctx, "acme", filter) {
		var op format.FileOp
		OK(f.t, errors.Join(err, format.Decode(e.Meta, &op)))
		ops = append(ops, op)
	}
	return ops
}

func TestWorkspaceOperations(t *testing.T) {
	f := newFixture(t)
	w, root := f.workspace()
	defer w.Close()
	Must(w.Write(ctx, "./a.txt", []byte("secret bytes")))
	Must(w.Mkdir(ctx, "e/f"))
	Must(w.Write(ctx, "e/f/empty", nil))
	Must(w.Move(ctx, "a.txt", "e/b.txt"))
	Must(w.Delete(ctx, "d"))
	Must(w.DeleteAll(ctx, "e/f"))
	Equal(t, tree(root), "e e/b.txt=secret bytes", "the folder")
	Equal(t, Must(os.Stat(filepath.Join(root, "e/b.txt"))).Mode(), 0o750, "the mode of a file that was replaced")
	Equal(t, f.actions(), "workspace.write workspace.mkdir workspace.write workspace.move workspace.delete workspace.delete", "the events")
	for e := range f.Events(ctx, "acme", EventFilter{ToSeq: 1}) {
		Equal(t, string(e.Meta), fmt.Sprintf(`{"op":"write","path":"a.txt","root":%q,"sha256":"%x","size":12,"user":"ana"}`,
			Must(filepath.EvalSymlinks(root)), sha256.Sum256([]byte("secret bytes"))), "the meta")
	}
	Equal(t, len(f.fileOps(EventFilter{Path: "b.txt"})), 1, "the events about the new name")
	Equal(t, len(f.fileOps(EventFilter{Path: filepath.Join(root, "e/f/empty")})), 2, "the events about a file and its folder")
	f.verified(ExportOptions{})
	Equal(t, Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Session: "s"}})).Events, 6, "what erasing the session takes")
}

func TestNoSealNoOperation(t *testing.T) {
	f := newFixture(t)
	w, root := f.workspace()
	defer w.Close()
	before := Must(os.Stat(root)).ModTime()
	mend := f.failInserts("deedlog_events")
	for _, op := range []func() (Receipt, error){
		func() (Receipt, error) { return w.Write(ctx, "a.txt", []byte("new")) },
		func() (Receipt, error) { return w.Write(ctx, "b.txt", nil) },
		func() (Receipt, error) { return w.Mkdir(ctx, "e") },
		func() (Receipt, error) { return w.Move(ctx, "a.txt", "b.txt") },
		func() (Receipt, error) { return w.Delete(ctx, "a.txt") },
		func() (Receipt, error) { return w.DeleteAll(ctx, "d") },
	} {
		_, err := op()
		Refused(t, err, "no file was touched")
	}
	mend()
	_, err := w.Write(ctx, "\xff", nil)
	Refused(t, err, "no file was touched")
	Refused(t, f.Mutate(ctx, "acme", func(ctx context.Context, _ *Tx) error {
		_, _ = w.Delete(ctx, "a.txt")
		return nil
	}), "within Mutate")
	Equal(t, tree(root)+f.actions(), "a.txt=old d", "the folder and the events")
	Equal(t, Must(os.Stat(root)).ModTime(), before, "the folder's time")
}

func TestAFailedOperationIsRecordedAndNoneLeavesTheRoot(t *testing.T) {
	f := newFixture(t)
	w, root := f.workspace()
	defer w.Close()
	outside := filepath.Join(f.root, "outside")
	kept := filepath.Join(outside, "kept")
	OK(t, errors.Join(os.Mkdir(outside, 0o700), os.WriteFile(kept, []byte("kept"), 0o600), os.Link(kept, filepath.Join(root, "hard"))))
	for link, target := range map[string]string{"out": "../outside", "abs": outside, "file": "../outside/kept", "dangling": "../outside/new", "in": "d"} {
		OK(t, os.Symlink(target, filepath.Join(root, link)))
	}
	fails := func(want string) func(Receipt, error) {
		return func(r Receipt, err error) {
			t.Helper()
			ops := f.fileOps(EventFilter{FromSeq: r.Seq + 1, Action: "workspace.failed"})
			Equal(t, err != nil && len(ops) == 1 && ops[0].Of == r.Seq, true, "a recorded failure")
			Equal(t, ops[0].Error, want, "its code")
		}
	}
	for _, path := range []string{"../outside/kept", "d/../../outside/kept", kept, "out/kept", "abs/kept", "out/new/deeper"} {
		escapes := fails("outside-root")
		escapes(w.Write(ctx, path, []byte("x")))
		escapes(w.Mkdir(ctx, path+"2"))
		escapes(w.Move(ctx, path, "stolen"))
		escapes(w.Move(ctx, "a.txt", path))
		escapes(w.DeleteAll(ctx, path))
	}
	fails("not-a-file")(w.Write(ctx, "file", []byte("x")))
	fails("not-a-file")(w.Write(ctx, "dangling", []byte("x")))
	fails("not-a-file")(w.Write(ctx, "new/", nil))
	fails("other")(w.Mkdir(ctx, "dangling/x"))
	fails("protected")(w.DeleteAll(ctx, "d/.."))
	fails("not-found")(w.DeleteAll(ctx, "absent"))
	fails("not-found")(w.Write(ctx, "absent/x", nil))
	Must(w.Write(ctx, "in/x", nil))
	fails("not-empty")(w.Delete(ctx, "d"))
	Equal(t, len(f.fileOps(EventFilter{Path: "d/x"})), 1, "the events that name a file which was reached by a link")
	Must(w.Write(ctx, "hard", []byte("x")))
	Must(w.DeleteAll(ctx, "out"))
	Equal(t, tree(outside), "kept=kept", "the folder outside")

	above := Must(f.OpenWorkspace("acme", f.root, WorkspaceOptions{}))
	defer above.Close()
	fails("protected")(above.DeleteAll(ctx, filepath.Base(f.dir)))
	fails("protected")(above.Write(ctx, filepath.Join(filepath.Base(f.dir), "keys", "secret"), nil))
	Equal(t, f.check(), "verified", "the live ledger")
}
