package worktree

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/sys/filelock"
)

// A store is the folder with the state. Nothing in it is synced: what a crash damages is started afresh.
//
//	calls/SESSION/CALL   a call with no final result; it needs no lock, so that a skipped scan does not lose it
//	trees/TREE/snapshot  the files at the last recorded scan
//	trees/TREE/state     the sessions in the tree, and the changes that wait for them
//	trees/TREE/named     the files that file tools have named
//	locks/TREE           held from the start of a scan until its step is recorded
type store struct{ folder, ledger string }

func (s Scanner) store() store { return store{s.Folder, s.Ledger} }

const (
	callsFolder = "calls"
	treesFolder = "trees"
	locksFolder = "locks"

	snapshotFile = "snapshot"
	stateFile    = "state"
	namedFile    = "named"
)

// maxIdle is how long state is kept for a session whose end was not seen.
const maxIdle = 3 * 24 * time.Hour

// key returns a file name for what the words name.
func (st store) key(words ...string) string {
	sum := sha256.Sum256([]byte(st.ledger + "\x00" + strings.Join(words, "\x00")))
	return hex.EncodeToString(sum[:16])
}

func (st store) path(names ...string) string {
	return filepath.Join(st.folder, filepath.Join(names...))
}

func (st store) lock(ctx context.Context, treeKey string) (unlock func(), err error) {
	if err := os.MkdirAll(st.path(locksFolder), 0o700); err != nil {
		return nil, err
	}
	return filelock.Lock(ctx, st.path(locksFolder, treeKey))
}

// endSession forgets a session, and each tree in which it was the last.
func (st store) endSession(ctx context.Context, session string) {
	_ = os.RemoveAll(st.path(callsFolder, session))
	trees, _ := os.ReadDir(st.path(treesFolder))
	for _, t := range trees {
		if st.loadState(t.Name()).Sessions[session] != nil {
			st.leaveTree(ctx, t.Name(), session)
		}
	}
}

// leaveTree leaves what it cannot remove to the sweep.
func (st store) leaveTree(ctx context.Context, treeKey, session string) {
	unlock, err := st.lock(ctx, treeKey)
	if err != nil {
		return
	}
	defer unlock()
	state := st.loadState(treeKey)
	delete(state.Sessions, session)
	if len(state.Sessions) == 0 {
		_ = os.RemoveAll(st.path(treesFolder, treeKey))
		return
	}
	_ = st.saveState(treeKey, state)
}

// sweep removes what no hook has written to for maxIdle.
func (st store) sweep(ctx context.Context) {
	for _, session := range st.idle(callsFolder) {
		_ = os.RemoveAll(st.path(callsFolder, session))
	}
	for _, treeKey := range st.idle(treesFolder) {
		st.leaveTree(ctx, treeKey, "")
	}
	for _, treeKey := range st.idle(locksFolder) {
		if _, err := os.Lstat(st.path(treesFolder, treeKey)); errors.Is(err, fs.ErrNotExist) {
			_ = os.Remove(st.path(locksFolder, treeKey))
		}
	}
}

func (st store) idle(folder string) (names []string) {
	entries, _ := os.ReadDir(st.path(folder))
	for _, e := range entries {
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > maxIdle {
			names = append(names, e.Name())
		}
	}
	return names
}

func readJSON(file string, value any) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

func writeJSON(file string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return replace(file, data)
}

// unfinished starts the name of a file that is still being written.
const unfinished = "new-"

// replace lets a reader see the old file or the new one.
func replace(file string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(file), unfinished)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	err = errors.Join(err, f.Close())
	if err == nil {
		err = os.Rename(f.Name(), file)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// A path is stored quoted, since JSON holds only UTF-8 and a file's name may be any bytes.
type path string

func (p path) MarshalText() ([]byte, error) { return strconv.AppendQuote(nil, string(p)), nil }

func (p *path) UnmarshalText(quoted []byte) error {
	text, err := strconv.Unquote(string(quoted))
	*p = path(text)
	return err
}
