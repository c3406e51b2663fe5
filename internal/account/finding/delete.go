package finding

import (
	"slices"
	"strings"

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
		if !deletesFound && !deletesRecursively(command) {
			continue
		}
		severity := record.SeverityMedium
		switch {
		case slices.ContainsFunc(targets, isVital) && !deletesFound && !is(command, "find"):
			severity = record.SeverityHigh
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

func deletesRecursively(c record.Command) bool {
	hasDelete := slices.ContainsFunc(c.Options, func(option string) bool { return strings.HasPrefix(option, "--del") })
	switch {
	case is(c, "find"):
		return hasOption(c, "-delete")
	case is(c, "git", "clean"):
		return hasOption(c, "-d", "-x", "-X") && !hasOption(c, "-n", "--dry-run")
	case is(c, "git", "rm"):
		return hasOption(c, "-r") && !hasOption(c, "--cached", "-n", "--dry-run")
	case is(c, "rsync"):
		return hasDelete && !hasOption(c, "-n", "--dry-run")
	case is(c, "aws", "s3", "rm"), is(c, "gsutil", "rm"), is(c, "gcloud", "storage", "rm"):
		return hasOption(c, "-r", "-R", "--recursive") && !hasOption(c, "--dryrun")
	case isAnyOf(c.Program, "rm", "Remove-Item", "ri", "del", "erase", "rd", "rmdir"):
		return hasOption(c, "-r", "-R", "--recursive", "-Recurse", "/s", "/S") && !hasOption(c, "-WhatIf")
	}
	return is(c, "rimraf")
}

// namesIn returns the folders and the file in a path of any system.
func namesIn(path string) []string {
	return strings.FieldsFunc(filter.Located("", path), func(r rune) bool { return r == '/' })
}

// isVital reports whether a path is the root, a folder in it, a home, or a repository's history.
func isVital(path string) bool {
	names := namesIn(strings.TrimSuffix(path, "*"))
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
	"node_modules", "dist", "build", "target", "out", "coverage", "htmlcov", "tmp", "__pycache__", "venv", ".venv",
	".cache", ".gradle", ".next", ".nuxt", ".turbo", ".tox", ".mypy_cache", ".pytest_cache", ".ruff_cache", "DerivedData",
}

// isDisposable reports whether a path is generated, or is temporary and in no work tree.
func isDisposable(c *record.Call, path string) bool {
	path = filter.Located("", path)
	if c.Scanned != "" && filter.IsAt(path, filter.Located("", c.Scanned)) {
		path = strings.TrimPrefix(path, filter.Located("", c.Scanned))
		hasDeletedOwnFiles := slices.ContainsFunc(c.Changed, func(change record.FileChange) bool { return change.Change == record.Deleted })
		if hasDeletedOwnFiles {
			return false // Git would have ignored what is generated
		}
	}
	names := namesIn(path)
	if len(names) == 0 {
		return false
	}
	isTemporary := slices.ContainsFunc([]string{"/tmp/", "/var/tmp/", "/private/tmp/", "/var/folders/"}, func(folder string) bool {
		return strings.HasPrefix(path, folder)
	})
	last := strings.TrimSuffix(names[len(names)-1], "*")
	if last == "" && len(names) > 1 {
		last = names[len(names)-2]
	}
	return isTemporary || slices.Contains(generated, last) || slices.Contains(names, "node_modules") || strings.HasSuffix(last, ".egg-info")
}
