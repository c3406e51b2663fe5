package filter

import (
	"path"
	"slices"
	"strings"
)

// A Place is a file or a folder that a search asks for. An absolute one is one place, and any other matches whole names anywhere.
type Place struct {
	// spellings has it as it was given, and from "~" if it lies in a home folder. Only a hook knows what "~" stands for.
	spellings []string
}

// NewPlace returns the place at a path.
func NewPlace(p string) Place {
	p = Located("", p)
	names := NamesIn(p)
	var homeDepth int
	switch {
	case !IsAbsolute(p) || len(names) == 0:
	case names[0] == "root":
		homeDepth = 1
	case names[0] == "home", names[0] == "Users":
		homeDepth = 2
	case len(names) > 1 && names[1] == "Users" && strings.HasSuffix(names[0], ":"):
		homeDepth = 3
	}
	if homeDepth == 0 || len(names) < homeDepth {
		return Place{[]string{p}}
	}
	return Place{[]string{p, path.Join("~", path.Join(names[homeDepth:]...))}}
}

// NamesIn returns the folders and the file in a path of any system.
func NamesIn(p string) []string {
	return strings.FieldsFunc(Located("", p), func(r rune) bool { return r == '/' })
}

// Has reports whether a path is the place or lies in it.
func (pl Place) Has(p string) bool {
	p = Located("", p)
	return slices.ContainsFunc(pl.spellings, func(wanted string) bool { return IsAt(p, wanted) })
}

// Names returns names that every path has for which [Place.Has] is true.
func (pl Place) Names() []string {
	if len(pl.spellings) > 1 {
		return NamesIn(pl.spellings[1])[1:]
	}
	return NamesIn(pl.spellings[0])
}

// IsWithin reports whether the place lies in a folder, or is what a pattern such as /srv/*.csv matches.
func (pl Place) IsWithin(folder string) bool {
	pattern := NamesIn(folder)
	return slices.ContainsFunc(pl.spellings, func(wanted string) bool {
		names := NamesIn(wanted)
		if IsAbsolute(wanted) {
			return IsAbsolute(folder) && startsLike(names, pattern)
		}
		// The place may start at any of the folder's plain names.
		for start := range plainNames(pattern) {
			if startsLike(names, pattern[start:]) {
				return true
			}
		}
		return false
	})
}

func startsLike(names, pattern []string) bool {
	return len(names) >= len(pattern) && slices.EqualFunc(pattern, names[:len(pattern)], func(glob, name string) bool {
		matches, _ := path.Match(glob, name) // a broken pattern is a plain name
		return matches || glob == name
	})
}

// plainNames returns the names before the first that is a pattern.
func plainNames(names []string) []string {
	if i := slices.IndexFunc(names, IsPattern); i >= 0 {
		return names[:i]
	}
	return names
}

// IsPattern reports whether a path has a shell's wildcard.
func IsPattern(p string) bool { return strings.ContainsAny(p, "*[") }

// Anchor returns a folder's last plain name. It is among the [Place.Anchors] of each place within that folder.
func Anchor(folder string) string {
	names := plainNames(NamesIn(folder))
	if len(names) == 0 {
		return ""
	}
	return names[len(names)-1]
}

// Anchors returns all that the [Anchor] of a folder around the place can be.
func (pl Place) Anchors() []string {
	anchors := []string{""}
	for _, wanted := range pl.spellings {
		anchors = append(anchors, NamesIn(wanted)...)
	}
	slices.Sort(anchors)
	return slices.Compact(anchors)
}
