// Package snapshot notes which files a Git work tree has, and compares two such notes.
// It looks at names and at what stat says, and reads no file but those that hold Git's rules.
package snapshot

import (
	"slices"
	"strings"
)

// A Folder is a snapshot of a work tree, or of a folder in one.
type Folder struct {
	// stamp is the folder's own. While it stays the same, so do the names in the folder.
	stamp stamp
	// rules and index stand for the ignore files and the index by which the entries were judged.
	rules, index stamp
	entries      []entry // sorted by name
}

// An entry is a name in a folder. Ignored names are kept too, so that a change of the
// rules is not taken for the creation or deletion of a file.
type entry struct {
	name  string
	flags flags
	// A file that was looked at has a stamp, and such a folder has a listing.
	stamp   stamp
	listing *Folder
}

type flags byte

const (
	isFolder  flags = 1 << iota
	isSpecial       // a pipe, a socket or a device, none of which Git keeps
	isIgnored       // by a pattern, or with the folder above
	counts          // it is not ignored, or it is tracked
	isGone          // since its folder was listed
)

func (e *entry) has(f flags) bool { return e.flags&f != 0 }

func (e *entry) set(f flags, on bool) {
	e.flags &^= f
	if on {
		e.flags |= f
	}
}

func (e *entry) isKnown() bool { return e.stamp != noStamp || e.listing != nil }

// find returns the entry of that name, or nil.
func (f *Folder) find(name string) *entry {
	if f == nil {
		return nil
	}
	i, found := slices.BinarySearchFunc(f.entries, name, func(e entry, name string) int { return strings.Compare(e.name, name) })
	if !found {
		return nil
	}
	return &f.entries[i]
}

// Files counts the files below a folder, whose path has forward slashes. exists is false if nothing has that path.
func (f *Folder) Files(path string) (n int, exists bool) {
	for name := range strings.SplitSeq(path, "/") {
		if f == nil {
			return 0, true // nothing is known of it
		}
		e := f.find(name)
		if e == nil {
			return 0, false
		}
		f = e.listing
	}
	return f.countFiles(), true
}

func (f *Folder) countFiles() (n int) {
	if f == nil {
		return 0
	}
	for _, e := range f.entries {
		if e.stamp != noStamp {
			n++
		}
		n += e.listing.countFiles()
	}
	return n
}

// A Change is what has happened to a file.
type Change string

// The changes.
const (
	Created  Change = "created"
	Modified Change = "modified"
	Deleted  Change = "deleted"
)

// Compare returns the changes by path, with forward slashes. It has none for a
// file that either snapshot left out as ignored or unreadable.
func Compare(before, after *Folder) map[string]Change {
	found := changes{}
	found.inFolder("", before, after)
	return found
}

type changes map[string]Change

func (c changes) inFolder(prefix string, before, after *Folder) {
	was, is := before.entries, after.entries
	for len(was) > 0 || len(is) > 0 {
		switch {
		case len(was) > 0 && len(is) > 0 && was[0].name == is[0].name:
			c.inEntry(prefix, &was[0], &is[0])
			was, is = was[1:], is[1:]
		case len(is) == 0, len(was) > 0 && was[0].name < is[0].name:
			c.addAll(prefix, &was[0], Deleted)
			was = was[1:]
		default:
			c.addAll(prefix, &is[0], Created)
			is = is[1:]
		}
	}
}

func (c changes) inEntry(prefix string, was, is *entry) {
	const kind = isFolder | isSpecial
	switch {
	case was.flags&kind != is.flags&kind:
		c.addAll(prefix, was, Deleted)
		c.addAll(prefix, is, Created)
	case !was.isKnown() || !is.isKnown():
	case was.listing != nil && is.listing != nil:
		c.inFolder(prefix+is.name+"/", was.listing, is.listing)
	case was.stamp != is.stamp:
		c[prefix+is.name] = Modified
	}
}

func (c changes) addAll(prefix string, e *entry, change Change) {
	if e.stamp != noStamp {
		c[prefix+e.name] = change
	}
	if e.listing == nil {
		return
	}
	prefix += e.name + "/"
	for i := range e.listing.entries {
		c.addAll(prefix, &e.listing.entries[i], change)
	}
}
