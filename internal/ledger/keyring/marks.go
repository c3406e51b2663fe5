package keyring

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/filelock"
)

// A Mark is the largest state of a tenant's log that was verified, and for which
// a checkpoint may exist. The ledger never signs a state that does not extend it.
type Mark struct {
	Tree merkle.Frontier
	Last format.Hash // the hash of the last event in Tree
	// Claims are checkpoints that a recovery was given. The ledger refuses to write unless it extends them.
	Claims []Claim
	End
}

// An End says that a tenant was retired, which a database from before that does not know.
type End struct {
	Retired bool `json:"retired,omitzero"`
	// Endless is set if nobody knows how far the tenant went.
	Endless bool `json:"endless,omitzero"`
}

// A Claim is a state of a tenant's log that was signed, and is known only by its root.
type Claim struct {
	Size uint64      `json:"size"`
	Root format.Hash `json:"root"`
}

// Reached returns the largest size that the mark knows of.
func (m Mark) Reached() uint64 {
	size := m.Tree.Size()
	for _, c := range m.Claims {
		size = max(size, c.Size)
	}
	return size
}

type markFile struct {
	Size     uint64        `json:"size"`
	Frontier []format.Hash `json:"frontier"`
	Last     format.Hash   `json:"last_hash"`
	Claims   []Claim       `json:"claims,omitempty"`
	End
}

// Mark returns a tenant's mark, which has size 0 before its first checkpoint.
func (k Keyring) Mark(tenant string) (Mark, error) {
	name := k.path("marks", tenant+".json")
	text, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return Mark{Tree: merkle.SHA256.Empty()}, nil
	}
	if err != nil {
		return Mark{}, err
	}
	mark, err := parseMark(text)
	if err != nil {
		return Mark{}, fmt.Errorf("%s is damaged (%w); restore it from a backup", name, err)
	}
	return mark, nil
}

func parseMark(text []byte) (Mark, error) {
	var file markFile
	if err := format.Decode(text, &file); err != nil {
		return Mark{}, err
	}
	tree, err := merkle.SHA256.Frontier(file.Size, file.Frontier)
	if err != nil {
		return Mark{}, err
	}
	return Mark{Tree: tree, Last: file.Last, Claims: file.Claims, End: file.End}, nil
}

// MarkedTenants returns, sorted, the tenants that have a mark or a head.
func (k Keyring) MarkedTenants() (tenants []string, err error) {
	entries, err := os.ReadDir(k.path("marks"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil // Some ways of copying a folder drop the empty ones in it.
	}
	for _, entry := range entries {
		suffix := filepath.Ext(entry.Name())
		tenant := strings.TrimSuffix(entry.Name(), suffix)
		if (suffix == ".json" || suffix == headSuffix) && format.CheckName("tenant", tenant) == nil {
			tenants = append(tenants, tenant)
		}
	}
	slices.Sort(tenants)
	return slices.Compact(tenants), err
}

func (k Keyring) makeMarksFolder() error {
	err := os.Mkdir(k.path("marks"), 0o700)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if dir, err := os.Open(k.path("marks")); err == nil {
		durable.Adopt(dir)
		dir.Close()
	}
	return durable.SyncDir(k.path())
}

// LockMark keeps other processes from signing the tenant's checkpoints.
func (k Keyring) LockMark(ctx context.Context, tenant string) (unlock func(), err error) {
	if err := k.makeMarksFolder(); err != nil {
		return nil, err
	}
	return filelock.Lock(ctx, k.path("marks", tenant+".lock"))
}

// LockWork keeps other processes from the work of this name.
func (k Keyring) LockWork(ctx context.Context, work string) (unlock func(), err error) {
	return k.LockMark(ctx, "@"+work) // no tenant's name starts so
}

// ChangeMark changes a tenant's mark under its lock.
func (k Keyring) ChangeMark(ctx context.Context, tenant string, change func(*Mark)) error {
	unlock, err := k.LockMark(ctx, tenant)
	if err != nil {
		return err
	}
	defer unlock()
	mark, err := k.Mark(tenant)
	if err != nil {
		return err
	}
	before := mark
	change(&mark)
	unchanged := mark.Tree.Equal(before.Tree) && slices.Equal(mark.Claims, before.Claims) && mark.End == before.End
	if unchanged {
		return nil
	}
	return k.SetMark(tenant, mark)
}

// SetMark durably replaces a tenant's mark with one that extends it. The caller
// holds the mark's lock.
func (k Keyring) SetMark(tenant string, m Mark) error {
	text := format.Encode(markFile{m.Tree.Size(), m.Tree.Peaks(), m.Last, m.Claims, m.End})
	return durable.WriteFile(k.path("marks", tenant+".json"), append(text, '\n'))
}
