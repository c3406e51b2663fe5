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
	tenants []tenantFolder
	bytes   int64 // in the events files
	// unchecked holds the first files and folders that are no part of the archive, for the report.
	unchecked []string
	// others holds the same without what file managers and office programs leave. It has room for
	// more than a package can list, so that a file which the package does not list is among them.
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

// A layoutWalk sorts the evidence's files by their folders.
type layoutWalk struct {
	layout
	segments map[string]map[format.Span]segment
	strays   map[string][]string
}

func readLayout(evidence fs.FS) (*layout, error) {
	w := layoutWalk{segments: map[string]map[format.Span]segment{}, strays: map[string][]string{}}
	if err := fs.WalkDir(evidence, ".", w.visit); err != nil {
		return nil, err
	}
	if err := w.addTenants(); err != nil {
		return nil, err
	}
	return &w.layout, nil
}

func (w *layoutWalk) visit(name string, entry fs.DirEntry, err error) error {
	if err != nil || name == "." {
		return err
	}
	if entry.IsDir() {
		return w.visitFolder(name, entry)
	}
	if span, isSegment := format.ParseSegmentName(entry.Name()); isSegment {
		return w.addSegmentFile(name, entry, span)
	}
	w.leaveUnchecked(name, entry)
	if looksLikeEvidence(entry.Name()) {
		folder := path.Dir(name)
		w.strays[folder] = append(w.strays[folder], name)
	}
	return nil
}

func (w *layoutWalk) visitFolder(name string, entry fs.DirEntry) error {
	hidden := strings.HasPrefix(entry.Name(), ".")
	tooDeep := strings.Count(name, "/") >= maxDepth
	if hidden || tooDeep {
		w.leaveUnchecked(name+"/", entry)
		return fs.SkipDir
	}
	if !utf8.ValidString(name) {
		return fmt.Errorf("the folder %q has a name that is not UTF-8, so it cannot be checked; "+
			"rename it, or move it out of the evidence", name)
	}
	return nil
}

func (w *layoutWalk) addSegmentFile(name string, entry fs.DirEntry, span format.Span) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%q is not a regular file", name)
	}
	folder := path.Dir(name)
	if w.segments[folder] == nil {
		w.segments[folder] = map[format.Span]segment{}
	}
	s := w.segments[folder][span]
	s.Span = span
	if entry.Name() == span.EventsFile() {
		s.hasEvents = true
		w.bytes += info.Size()
	} else {
		s.hasManifest = true
	}
	w.segments[folder][span] = s
	return nil
}

// looksLikeEvidence reports whether someone who reads a tenant's folder by hand,
// or as *.jsonl, would take the file for part of the record.
func looksLikeEvidence(name string) bool {
	name = strings.ToLower(name)
	if strings.HasPrefix(name, ".") {
		return false
	}
	return strings.HasSuffix(name, ".jsonl") || strings.HasSuffix(name, ".manifest.json")
}

func (l *layout) leaveUnchecked(name string, entry fs.DirEntry) {
	if len(l.unchecked) < maxUnchecked {
		l.unchecked = append(l.unchecked, name)
	}
	if !isLitter(entry) && len(l.others) <= maxUnchecked+format.MaxPackageFiles {
		l.others = append(l.others, name)
	}
}

// isLitter reports whether this is a small file of the kind that file managers and office programs leave.
func isLitter(entry fs.DirEntry) bool {
	name := entry.Name()
	hasPrefix := strings.HasPrefix(name, "._") || strings.HasPrefix(name, "~$") || strings.HasPrefix(name, ".~lock.")
	hasName := name == ".DS_Store" || name == "Thumbs.db" || name == "desktop.ini"
	if !hasPrefix && !hasName {
		return false
	}
	info, err := entry.Info()
	return err == nil && info.Mode().IsRegular() && info.Size() <= input.Small
}

// addTenants makes a tenant of each folder with segments. They must lie side by side.
func (w *layoutWalk) addTenants() error {
	names := slices.Sorted(maps.Keys(w.segments))
	for _, name := range names {
		if name == "." {
			return errors.New("segment files lie at the top, as in one tenant's folder; " +
				"give the folder that holds the tenant's folder")
		}
		if path.Dir(name) != path.Dir(names[0]) {
			return fmt.Errorf("there is more than one archive here (%q and %q); check one at a time", names[0], name)
		}
		w.tenants = append(w.tenants, tenantFolder{
			tenant:   path.Base(name),
			path:     name,
			segments: slices.SortedFunc(maps.Values(w.segments[name]), compareSegments),
			strays:   w.strays[name],
		})
	}
	return nil
}

func compareSegments(a, b segment) int {
	return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
}
