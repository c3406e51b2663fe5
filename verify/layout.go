package verify

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
)

// A layout is the files of an archive, by their names alone.
type layout struct {
	tenants   []tenantFolder
	bytes     int64 // in the events files
	unchecked []string
}

type tenantFolder struct {
	tenant   string
	path     string
	segments []segment // in order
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
	err := fs.WalkDir(evidence, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		span, isSegment := format.ParseSegmentName(entry.Name())
		switch {
		case entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && strings.Count(name, "/") < maxDepth:
			return nil
		case entry.IsDir():
			l.leaveUnchecked(name + "/")
			return fs.SkipDir
		case !isSegment:
			l.leaveUnchecked(name)
			return nil
		}
		info, err := fs.Stat(evidence, name)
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
	return l, l.addTenants(folders)
}

func (l *layout) leaveUnchecked(name string) {
	if len(l.unchecked) < maxUnchecked {
		l.unchecked = append(l.unchecked, name)
	}
}

func (l *layout) addTenants(folders map[string]map[format.Span]segment) error {
	names := slices.Sorted(maps.Keys(folders))
	for _, name := range names {
		if name == "." {
			return fmt.Errorf("segment files lie at the top, as in one tenant's folder; give the folder that holds the tenant's folder")
		}
		if path.Dir(name) != path.Dir(names[0]) {
			return fmt.Errorf("there is more than one archive here (%q and %q); check one at a time", names[0], name)
		}
		segments := slices.SortedFunc(maps.Values(folders[name]), func(a, b segment) int {
			return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
		})
		l.tenants = append(l.tenants, tenantFolder{path.Base(name), name, segments})
	}
	return nil
}
