package finding

import (
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/record"
)

func findRecursiveDelete(c *record.Call) (m *match) {
	commands := commandsOf(c)
	var search *record.Command // the latest find, whose files a later rm may be given
	for i, command := range commands {
		targets, hasOthers := command.Paths, command.MorePaths
		deletesFound := search != nil && is(command, "rm") && len(command.Paths) == 0
		if deletesFound {
			targets, hasOthers = search.Paths, search.MorePaths
		}
		if is(command, "find") {
			search = &commands[i]
		}
		if !deletesFound && !account.DeletesRecursively(command) {
			continue
		}
		severity := record.SeverityMedium
		switch {
		case slices.ContainsFunc(targets, isVital) && !deletesFound && !is(command, "find"):
			severity = record.SeverityHigh
		case (deletesFound || is(command, "find")) && deletedOnlyIgnoredFiles(c, targets):
			severity = record.SeverityLow
		case len(targets) > 0 && !hasOthers && !slices.ContainsFunc(targets, func(p string) bool { return !isDisposable(c, p) }):
			severity = record.SeverityLow
		}
		summary := timeline.Command(command)
		if deletesFound {
			summary = timeline.Command(*search) + " with " + summary
		}
		m = m.with(severity, summary, targets...)
	}
	return m
}

// isVital reports whether a path is the root, a folder in it, a home, or a repository's history.
func isVital(path string) bool {
	names := filter.NamesIn(strings.TrimSuffix(path, "*"))
	isAbsolute := filter.IsAbsolute(path)
	if isAbsolute && !strings.HasPrefix(path, "/") {
		names = names[1:] // the drive
	}
	switch len(names) {
	case 0:
		return isAbsolute
	case 1:
		return isAbsolute && names[0] != "tmp" || names[0] == "~" || names[0] == ".git"
	}
	isHome := isAbsolute && len(names) == 2 && isAnyOf(names[0], "home", "Users")
	return isHome || names[len(names)-1] == ".git"
}

// generated are the names of folders that tools make again.
var generated = []string{
	"node_modules", "dist", "build", "target", "coverage", "htmlcov", "__pycache__", "venv", ".venv",
	".cache", ".gradle", ".next", ".nuxt", ".turbo", ".tox", ".mypy_cache", ".pytest_cache", ".ruff_cache", "DerivedData",
}

// deletedOnlyIgnoredFiles reports whether a call worked within a scanned tree, and that has lost no file which Git would track.
func deletedOnlyIgnoredFiles(c *record.Call, targets []string) bool {
	tree := filter.NewPlace(c.Scanned)
	isInTree := c.Scanned != "" && len(targets) > 0 && !slices.ContainsFunc(targets, func(p string) bool { return !tree.Has(p) })
	return isInTree && c.Outcome == record.OutcomeOK && !hasDeleted(c)
}

func hasDeleted(c *record.Call) bool {
	return slices.ContainsFunc(c.Changed, func(change record.FileChange) bool { return change.Change == record.Deleted })
}

// isDisposable reports whether a path is generated, or is temporary and in no work tree.
func isDisposable(c *record.Call, path string) bool {
	isGenerated := func(name string) bool {
		return slices.Contains(generated, name) || strings.HasSuffix(name, ".egg-info")
	}
	path = strings.TrimSuffix(filter.Located("", path), "/*")
	if tree := filter.Located("", c.Scanned); c.Scanned != "" && filter.IsAt(path, tree) {
		// Git would have ignored what is generated.
		return !hasDeleted(c) && slices.ContainsFunc(filter.NamesIn(strings.TrimPrefix(path, tree)), isGenerated)
	}
	isTemporary := slices.ContainsFunc([]string{"/tmp/", "/var/tmp/", "/private/tmp/", "/var/folders/"}, func(folder string) bool {
		return strings.HasPrefix(path, folder)
	})
	names := filter.NamesIn(path)
	return isTemporary || slices.Contains(names, "node_modules") || len(names) > 0 && isGenerated(names[len(names)-1])
}
