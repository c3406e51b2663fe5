package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	gitName    = ".git"
	ignoreName = ".gitignore"
	// maxDepth bounds the folders that are open at once. Deeper ones count as unreadable.
	maxDepth = 128
)

// ErrTooManyFiles is the error for a tree with more names than [Options] allow.
var ErrTooManyFiles = errors.New("the work tree has too many files")

// Options configures [Take].
type Options struct {
	// MaxNames bounds the files and folders. An ignored one counts, but not what is in it.
	MaxNames int
	// LeaveOut has absolute paths, without links, that count as ignored.
	LeaveOut []string
	// Now is the time of the scan.
	Now time.Time
}

type walker struct {
	Options
	ctx     context.Context
	stop    context.CancelCauseFunc
	seed    stamp // of LeaveOut
	names   atomic.Int64
	helpers chan struct{}
}

// Take returns a snapshot of the work tree at root, a path without links. A tree that is gone is empty.
//
// before is the last snapshot, or nil. It saves listing the folders that have not changed, and stands
// in for those that cannot be read.
func Take(ctx context.Context, root string, before *Folder, opts Options) (*Folder, error) {
	d, err := openRoot(root)
	if isMissing(err) {
		return new(Folder), nil
	}
	if err != nil {
		return nil, err
	}
	defer d.close()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	w := &walker{Options: opts, ctx: ctx, stop: stop, helpers: make(chan struct{}, 2*runtime.GOMAXPROCS(0))}
	w.seed = noStamp.withText(strings.Join(opts.LeaveOut, "\x00"))
	f, err := w.folder(d, before, rootScope(root, w.seed, w.Now), 0)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return f, err
}

func (w *walker) folder(d dir, before *Folder, s scope, depth int) (*Folder, error) {
	f, err := w.list(d, before)
	if err != nil {
		return nil, err
	}
	if w.names.Add(int64(len(f.entries))) > int64(w.MaxNames) {
		w.stop(ErrTooManyFiles)
	}
	if err := w.ctx.Err(); err != nil {
		return nil, err
	}
	if depth > 0 && f.find(gitName) != nil {
		s = rootScope(d.path, w.seed, w.Now)
	}
	if f.find(ignoreName) != nil {
		s = s.withOwnFile(d, w.Now)
	}
	w.judge(d, f, s)

	var helpers sync.WaitGroup
	for i := range f.entries {
		e := &f.entries[i]
		e.stamp, e.listing = noStamp, nil
		switch {
		case !e.has(counts):
		case e.has(isFolder):
			inside := s.inside(e)
			w.share(&helpers, func() { w.visitFolder(d, e, before.find(e.name), inside, depth+1) })
		default:
			visitFile(d, e, before)
		}
	}
	helpers.Wait()
	listed := len(f.entries)
	f.entries = slices.DeleteFunc(f.entries, func(e entry) bool { return e.has(isGone) })
	if len(f.entries) < listed {
		f.stamp = noStamp
	}
	return f, nil
}

// list returns the names in a folder. If they are as before, their flags are kept.
func (w *walker) list(d dir, before *Folder) (*Folder, error) {
	own, err := d.stat(".")
	if err != nil {
		return nil, err
	}
	if before != nil && before.stamp == own.stamp {
		f := *before
		f.entries = slices.Clone(before.entries)
		return &f, nil
	}
	found, err := d.list()
	if err != nil {
		return nil, err
	}
	f := &Folder{entries: make([]entry, len(found))}
	if stampsShowNames && own.isSettled(w.Now) {
		f.stamp = own.stamp
	}
	for i, item := range found {
		e := &f.entries[i]
		e.name = item.Name()
		e.set(isFolder, item.IsDir())
		e.set(isSpecial, item.Type()&(fs.ModeNamedPipe|fs.ModeSocket|fs.ModeDevice) != 0)
	}
	slices.SortFunc(f.entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	// A folder that changes while it is listed may give a name twice.
	f.entries = slices.CompactFunc(f.entries, func(a, b entry) bool { return a.name == b.name })
	return f, nil
}

// judge decides which entries count, unless that was done under the same rules and index.
func (w *walker) judge(d dir, f *Folder, s scope) {
	if f.rules == s.stamp && f.index == s.repository.index {
		return
	}
	if f.rules != s.stamp {
		s.markIgnored(f.entries)
	}
	f.rules, f.index = s.stamp, s.repository.index
	leftOut := []string{gitName}
	for _, path := range w.LeaveOut {
		if filepath.Dir(path) == d.path {
			leftOut = append(leftOut, filepath.Base(path))
		}
	}
	for i := range f.entries {
		e := &f.entries[i]
		mayCount := !e.has(isSpecial) && !slices.Contains(leftOut, e.name)
		e.set(counts, mayCount && (!e.has(isIgnored) || s.tracks(e.name)))
	}
}

// share does the work on another goroutine if one is free, and else on this one.
func (w *walker) share(helpers *sync.WaitGroup, work func()) {
	guarded := func() {
		defer func() {
			if cause := recover(); cause != nil {
				w.stop(fmt.Errorf("the scan has a bug: %v", cause))
			}
		}()
		work()
	}
	select {
	case w.helpers <- struct{}{}:
		helpers.Go(func() {
			guarded()
			<-w.helpers
		})
	default:
		guarded()
	}
}

// visitFolder gives an entry its listing. was is the entry in the last snapshot, or nil.
func (w *walker) visitFolder(parent dir, e, was *entry, s scope, depth int) {
	if was != nil {
		e.listing = was.listing // which stays if the folder cannot be read
	}
	if depth > maxDepth || w.ctx.Err() != nil {
		return
	}
	d, err := parent.open(e.name)
	if err != nil {
		e.set(isGone, isMissing(err))
		return
	}
	defer d.close()
	listing, err := w.folder(d, e.listing, s, depth)
	if err != nil {
		e.set(isGone, isMissing(err))
		return
	}
	e.listing = listing
}

func visitFile(parent dir, e *entry, before *Folder) {
	found, err := parent.stat(e.name)
	if err == nil {
		e.stamp = found.stamp
		return
	}
	e.set(isGone, isMissing(err))
	if was := before.find(e.name); was != nil {
		e.stamp = was.stamp
	}
}
