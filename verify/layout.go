package verify

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/input"
)

// A layout is the files of an archive, by their names alone.
type layout struct {
	tenants   []tenantFolder
	bytes     int64 // in the events files
	unchecked []string
	// others holds enough of those to show one that no package lists, without what file managers
	// and office programs leave.
	others []string
}

type tenantFolder struct {
	tenant   string
	path     string
	segments []segment // in order
	// strays are files that pass for a segment's and are not named like one.
	strays []string
}

type segment struct {
	format.Span
	hasEvents, hasManifest bool
}

const (
	maxUnchecked = 100
	// maxDepth leaves room for the folders that zip tools wrap around an archive.
	maxDepth = 4
)

func readLayout(evidence fs.FS) (*layout, error) {
	l := new(layout)
	folders := map[string]map[format.Span]segment{}
	strays := map[string][]string{} // by folder
	err := fs.WalkDir(evidence, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		span, isSegment := format.ParseSegmentName(entry.Name())
		switch {
		case entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && strings.Count(name, "/") < maxDepth:
			if !utf8.ValidString(name) {
				return fmt.Errorf("the folder %q has a name that is not UTF-8, so it cannot be checked; rename it, or move it out of the evidence", name)
			}
			return nil
		case entry.IsDir():
			l.leaveUnchecked(name+"/", entry)
			return fs.SkipDir
		case !isSegment:
			l.leaveUnchecked(name, entry)
			if looksLikeEvidence(entry.Name()) {
				strays[path.Dir(name)] = append(strays[path.Dir(name)], name)
			}
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%q is not a regular file", name)
		}
		folder := path.Dir(name)
		if folders[folder] == nil {
			folders[folder] = map[format.Span]segment{}
		}
		s := folders[folder][span]
		if s.Span = span; entry.Name() == span.EventsFile() {
			s.hasEvents = true
			l.bytes += info.Size()
		} else {
			s.hasManifest = true
		}
		folders[folder][span] = s
		return nil
	})
	if err != nil {
		return nil, err
	}
	return l, l.addTenants(folders, strays)
}

// looksLikeEvidence reports whether someone who reads a tenant's folder by hand,
// or as *.jsonl, would take the file for part of the record.
func looksLikeEvidence(name string) bool {
	name = strings.ToLower(name)
	return !strings.HasPrefix(name, ".") && (strings.HasSuffix(name, ".jsonl") || strings.HasSuffix(name, ".manifest.json"))
}

func (l *layout) leaveUnchecked(name string, entry fs.DirEntry) {
	if len(l.unchecked) < maxUnchecked {
		l.unchecked = append(l.unchecked, name)
	}
	if !isLitter(entry) && len(l.others) <= maxUnchecked+format.MaxPackageFiles {
		l.others = append(l.others, name)
	}
}

func isLitter(entry fs.DirEntry) bool {
	name := entry.Name()
	if !slices.ContainsFunc([]string{"._", "~$", ".~lock."}, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) &&
		!slices.Contains([]string{".DS_Store", "Thumbs.db", "desktop.ini"}, name) {
		return false
	}
	info, err := entry.Info()
	return err == nil && info.Mode().IsRegular() && info.Size() <= input.Small
}

func (l *layout) addTenants(folders map[string]map[format.Span]segment, strays map[string][]string) error {
	names := slices.Sorted(maps.Keys(folders))
	for _, name := range names {
		if name == "." {
			return errors.New("segment files lie at the top, as in one tenant's folder; give the folder that holds the tenant's folder")
		}
		if path.Dir(name) != path.Dir(names[0]) {
			return fmt.Errorf("there is more than one archive here (%q and %q); check one at a time", names[0], name)
		}
		segments := slices.SortedFunc(maps.Values(folders[name]), func(a, b segment) int {
			return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
		})
		l.tenants = append(l.tenants, tenantFolder{path.Base(name), name, segments, strays[name]})
	}
	return nil
}
