package activity

import (
	"cmp"
	"slices"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// This file says which files were changed.

// These are the changes that are known only from a file tool's success. No source says whether such a file
// existed before, and a patch may also have deleted or moved it.
const (
	written = "written"
	patched = "patched"
)

// changesOf returns what changed while a call ran, or else what it has changed as a file tool.
func changesOf(c *record.Call) []record.FileChange {
	if len(c.Changed) > 0 || !source.WritesItsPaths(c.Tool) || c.Outcome != record.OutcomeOK {
		return c.Changed
	}
	how := written
	if c.Tool == "apply_patch" {
		how = patched
	}
	var changes []record.FileChange
	for _, path := range c.Paths {
		changes = append(changes, record.FileChange{Path: path, Change: how})
	}
	return changes
}

// changedFiles are the first few that a session's calls changed, each with its last change.
type changedFiles struct {
	Shown []record.FileChange
	More  int
}

func filesChangedIn(rows []*present.Row) changedFiles {
	last := map[string]string{}
	for _, r := range rows {
		if r.Call == nil {
			continue
		}
		for _, change := range changesOf(r.Call) {
			last[change.Path] = change.Change
		}
	}
	var all []record.FileChange
	for path, change := range last {
		all = append(all, record.FileChange{Path: path, Change: change})
	}
	order := []string{record.Deleted, record.Created, record.Modified, written, patched}
	slices.SortFunc(all, func(a, b record.FileChange) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Change), slices.Index(order, b.Change)), cmp.Compare(a.Path, b.Path))
	})
	shown := min(len(all), 8)
	return changedFiles{all[:shown], len(all) - shown}
}

// whatHappenedAt says what a call did to a file or in a folder, as in "deleted". It is "named" if no change is known.
func whatHappenedAt(path string, c *record.Call) (changes []string) {
	place := filter.NewPlace(path)
	for _, change := range changesOf(c) {
		isAtPlace := place.Has(change.Path) || account.IsWholeFolder(change.Path) && place.IsWithin(change.Path)
		if isAtPlace && !slices.Contains(changes, change.Change) {
			changes = append(changes, change.Change)
		}
	}
	if changes == nil {
		return []string{"named"}
	}
	return changes
}

func changesFiles(r *present.Row) bool {
	return r.Kind == "change" || r.Call != nil && (changesOf(r.Call) != nil || r.Call.MoreChanged > 0)
}
