package worktree

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/deedlog/deedlog/internal/ingest/worktree/snapshot"
	"github.com/deedlog/deedlog/internal/source"
)

// A scan is one look at a tree by a session.
type scan struct {
	store
	tree     tree
	session  string
	isAtWork bool
	options  snapshot.Options // with LeaveOut as it was given

	treeKey string
	unlock  func()
	isFirst bool
	// These are for save. snapshot is nil if the stored one still holds.
	state    *state
	snapshot []byte
	listed   pending
}

// run returns the attr. Unless it fails, the tree stays locked, and nothing is stored until save.
func (s *scan) run(ctx context.Context) (source.Scan, error) {
	s.treeKey = s.key(string(s.tree.Real))
	// The last fifth of the time is for what follows the walk.
	deadline, _ := ctx.Deadline()
	hurried, cancel := context.WithTimeout(ctx, time.Until(deadline)*4/5)
	defer cancel()
	unlock, err := s.lock(hurried, s.treeKey)
	if err != nil {
		return source.Scan{}, err
	}
	defer func() {
		if s.unlock == nil {
			unlock()
		}
	}()
	found, err := s.compare(hurried)
	if err != nil {
		return source.Scan{}, err
	}
	if err := ctx.Err(); err != nil {
		return source.Scan{}, err // the caller has left
	}
	s.unlock = unlock
	return found, nil
}

func (s *scan) compare(ctx context.Context) (source.Scan, error) {
	s.state = s.loadState(s.treeKey)
	if s.state.Pause.isOn() {
		return source.Scan{}, skipped(s.state.Pause.Reason)
	}
	stored, _ := os.ReadFile(s.path(treesFolder, s.treeKey, snapshotFile))
	before, err := snapshot.Decode(stored)
	if err != nil {
		// No scan may claim to cover the time since one whose snapshot is lost.
		for _, m := range s.state.Sessions {
			*m = member{Seen: m.Seen}
		}
	}
	own := s.state.join(s.session)
	after, err := s.walk(ctx, before)
	if err != nil {
		return source.Scan{}, err
	}
	at := time.Now().UTC()
	if !at.After(own.At) {
		at = own.At.Add(time.Microsecond) // the clock is coarse, or was set back
	}
	if encoded := after.Encode(len(stored)); !bytes.Equal(encoded, stored) {
		s.snapshot = encoded
	}

	var namedBy map[string][]string
	namedBy, s.state.Named = s.readNamed(s.treeKey, s.state.Named)
	if before != nil && s.snapshot != nil {
		isAtWork := func(session string) bool { return session == s.session && s.isAtWork || s.hasCallOpen(session, s.tree) }
		s.state.handOut(snapshot.Compare(before, after), s.session, isAtWork, namedBy)
	}

	found := list(own.Pending, after)
	found.Tree, found.Since, found.At = string(s.tree.Spelled), own.At, at
	found.Shared = own.Shared
	s.listed = own.Pending
	s.isFirst = own.At.IsZero()
	*own = member{Seen: at, At: at}
	s.state.Pause = pause{}
	return found, nil
}

// walk takes a snapshot. If the tree is past the bounds, it stores that.
func (s *scan) walk(ctx context.Context, before *snapshot.Folder) (*snapshot.Folder, error) {
	opts := snapshot.Options{MaxNames: s.options.MaxNames, Now: time.Now()}
	for _, own := range s.options.LeaveOut {
		if own, err := filepath.Abs(own); err == nil {
			opts.LeaveOut = append(opts.LeaveOut, withoutLinks(own))
		}
	}
	ctx, cancel := context.WithTimeout(ctx, walkPatience)
	defer cancel()
	after, err := within(ctx, func() (*snapshot.Folder, error) { return snapshot.Take(ctx, string(s.tree.Real), before, opts) })
	// A walk that had little time says little of the tree.
	isSlow := errors.Is(err, context.DeadlineExceeded) && time.Since(opts.Now) > walkPatience/2
	if isSlow || errors.Is(err, snapshot.ErrTooManyFiles) {
		s.state.Pause = pause{Reason: reasonFor(err), Misses: s.state.Pause.Misses + 1, Since: time.Now()}
		_ = s.saveState(s.treeKey, s.state) // without it, the next call tries again
	}
	return after, err
}

// save stores the state before the snapshot. After a crash in between, changes are found twice, and none is lost.
func (s *scan) save() error {
	if len(s.listed) > 0 {
		s.noteListed(s.tree, s.listed)
	}
	if err := s.saveState(s.treeKey, s.state); err != nil || s.snapshot == nil {
		return err
	}
	return replace(s.path(treesFolder, s.treeKey, snapshotFile), s.snapshot)
}
