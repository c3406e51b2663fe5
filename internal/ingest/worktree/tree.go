package worktree

import (
	"os"
	"path/filepath"
)

// A tree is a Git work tree, or else the zero value.
type tree struct {
	// Real is its root without links, and Spelled is the root as the client's own paths have it.
	Real    path `json:"real"`
	Spelled path `json:"spelled"`
}

func (t tree) exists() bool { return t.Real != "" }

// treeAround returns the nearest tree that has the folder, which may have been deleted.
func treeAround(folder string) tree {
	if !filepath.IsAbs(folder) {
		return tree{}
	}
	folder = filepath.Clean(folder)
	for _, root := range upwards(withoutLinks(folder)) {
		if _, err := os.Lstat(filepath.Join(root, ".git")); err == nil {
			return tree{Real: path(root), Spelled: path(spelledFrom(folder, root))}
		}
	}
	return tree{}
}

// spelledFrom returns the start of the folder's path that leads to root. If a link leads past root, it returns root.
func spelledFrom(folder, root string) string {
	for _, above := range upwards(folder) {
		if above == root || withoutLinks(above) == root {
			return above
		}
	}
	return root
}

// upwards lists a clean path and the folders above it.
func upwards(name string) []string {
	all := []string{name}
	for filepath.Dir(name) != name {
		name = filepath.Dir(name)
		all = append(all, name)
	}
	return all
}

// withoutLinks resolves as much of a clean, absolute path as exists.
func withoutLinks(name string) string {
	for _, start := range upwards(name) {
		if resolved, err := filepath.EvalSymlinks(start); err == nil {
			return filepath.Join(resolved, name[len(start):])
		}
	}
	return name
}
