package snapshot

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/deedlog/deedlog/internal/ingest/worktree/gitfiles"
)

// A scope is the place of a folder in its repository, with the rules that hold there. The files
// with the rules are read only once an entry has to be judged anew.
type scope struct {
	repository *repository
	path       []string // from the repository's root
	files      []ignoreFile
	stamp      stamp // of all that decides what is ignored
	isIgnored  bool
}

type repository struct {
	gitfiles.Repository
	index   stamp
	tracked func() gitfiles.Tracked
}

type ignoreFile struct {
	depth    int // of its folder
	patterns func() gitfiles.Patterns
}

// rootScope is that of a repository's root. As in Git, the rules of a repository around it do not reach into it.
func rootScope(root string, seed stamp, now time.Time) scope {
	settings := gitfiles.Open(root)
	index, _ := statTarget(settings.Index) // a new repository has none
	s := scope{
		repository: &repository{settings, index.stamp, sync.OnceValue(settings.Tracked)},
		stamp:      seed.withText(root),
	}
	if settings.IgnoresCase {
		s.stamp = s.stamp.withText("ignores case")
	}
	for _, file := range settings.IgnoreFiles {
		if found, err := statTarget(file); err == nil {
			s = s.withFile(file, found, now)
		}
	}
	return s
}

// withOwnFile adds the .gitignore of the scope's folder. As in Git, a link is not followed.
func (s scope) withOwnFile(d dir, now time.Time) scope {
	found, err := d.stat(ignoreName)
	if err != nil || !found.isRegular {
		return s
	}
	return s.withFile(filepath.Join(d.path, ignoreName), found, now)
}

func (s scope) withFile(path string, found status, now time.Time) scope {
	settings := s.repository.Repository
	patterns := sync.OnceValue(func() gitfiles.Patterns { return settings.Patterns(path) })
	s.files = append(slices.Clip(s.files), ignoreFile{len(s.path), patterns})
	s.stamp = s.stamp.with(uint64(found.stamp), uint64(len(s.path)))
	if !found.isSettled(now) {
		s.stamp = s.stamp.with(uint64(now.UnixNano())) // the next scan reads it again
	}
	return s
}

// inside returns the scope of a folder in this one.
func (s scope) inside(e *entry) scope {
	s.path = append(slices.Clip(s.path), e.name)
	s.isIgnored = e.has(isIgnored)
	if s.isIgnored {
		s.stamp = s.stamp.withText("ignored")
	}
	return s
}

// markIgnored sets or clears isIgnored on the entries of the scope's folder.
func (s scope) markIgnored(entries []entry) {
	path := append(slices.Clip(s.path), "")
	for i := range entries {
		e := &entries[i]
		path[len(path)-1] = e.name
		e.set(isIgnored, s.isIgnored || s.ignores(path, e.has(isFolder)))
	}
}

func (s scope) ignores(path []string, isFolder bool) bool {
	for _, file := range slices.Backward(s.files) {
		if ignored, matched := file.patterns().Match(path[file.depth:], isFolder); matched {
			return ignored
		}
	}
	return false
}

func (s scope) tracks(name string) bool {
	return s.repository.tracked().Has(strings.Join(append(slices.Clip(s.path), name), "/"))
}
