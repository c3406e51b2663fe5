package account

import (
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/record"
)

// FilesOf returns the files that a call names, and those that changed while it ran.
func FilesOf(c *record.Call) []string {
	files := slices.Clip(c.Paths)
	for _, change := range c.Changed {
		files = append(files, change.Path)
	}
	return files
}

// FoldersOf returns the folders and patterns that a call deletes, moves or changes as a whole. It
// then does so to the files in them too, which it does not name.
func FoldersOf(c *record.Call) (folders []string) {
	for _, change := range c.Changed {
		if IsWholeFolder(change.Path) {
			folders = append(folders, change.Path)
		}
	}
	if c.Shape == nil {
		return folders
	}
	for _, command := range c.Shape.Commands {
		folders = append(folders, those(command.Writes, filter.IsPattern)...)
		switch {
		case DeletesRecursively(command):
			folders = append(folders, command.Paths...)
		case command.Program == "mv" && len(command.Paths) > 1:
			folders = append(folders, command.Paths[:len(command.Paths)-1]...)
		}
	}
	return folders
}

// IsWholeFolder reports whether a change stands for all the files in a folder, as in a list that was cut.
func IsWholeFolder(changed string) bool { return strings.HasSuffix(changed, "/") }

// HasOption reports whether a command has any of some options.
func HasOption(c record.Command, options ...string) bool {
	return slices.ContainsFunc(c.Options, func(option string) bool { return slices.Contains(options, option) })
}

// DeletesRecursively reports whether a command deletes what is in the folders that it is given.
func DeletesRecursively(c record.Command) bool {
	isDryRun := HasOption(c, "-n", "--dry-run", "--dryrun", "-WhatIf")
	switch strings.Join(append([]string{c.Program}, c.Subcommands...), " ") {
	case "rm", "Remove-Item", "del", "erase", "rd", "rmdir", "aws s3 rm", "gsutil rm", "gcloud storage rm":
		return HasOption(c, "-r", "-R", "--recursive", "-Recurse", "/s") && !isDryRun
	case "find":
		return HasOption(c, "-delete")
	case "git clean":
		return HasOption(c, "-d", "-x", "-X") && !isDryRun
	case "git rm":
		return HasOption(c, "-r") && !HasOption(c, "--cached") && !isDryRun
	case "rsync", "aws s3 sync":
		return slices.ContainsFunc(c.Options, func(option string) bool { return strings.HasPrefix(option, "--del") }) && !isDryRun
	case "aws s3 rb":
		return HasOption(c, "--force")
	}
	return c.Program == "rimraf"
}

func isAbout(c *record.Call, place filter.Place) bool {
	return slices.ContainsFunc(FilesOf(c), place.Has) || slices.ContainsFunc(FoldersOf(c), place.IsWithin)
}
