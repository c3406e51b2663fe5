package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// settingsFlags choose among a client's settings files.
type settingsFlags struct{ scope, file string }

func (s *settingsFlags) add(cmd *cobra.Command, byDefault string) {
	cmd.Flags().Var(nonEmpty(&s.scope), "scope",
		"the settings' `SCOPE`: user, project, local or managed (default "+byDefault+")")
	cmd.Flags().Var(nonEmpty(&s.file), "file", "use this settings `FILE` in place of the scope's own")
	cmd.Args, cmd.ValidArgs = command.Args(0, 1, ""), source.ClientNames()
}

// clientArg is how a command's usage shows the choice of a client.
func clientArg() string { return "[" + strings.Join(source.ClientNames(), " | ") + "]" }

// agents returns the client that the argument names, or else all that have the scope.
func (s settingsFlags) agents(args []string) ([]hookconfig.Agent, error) {
	agents := hookconfig.Agents()
	if len(args) == 1 {
		agents = slices.DeleteFunc(agents, func(a hookconfig.Agent) bool { return a.Name != args[0] })
	}
	if len(agents) == 0 {
		choices := strings.Join(source.ClientNames(), ", ")
		return nil, usage(fmt.Errorf("%q is not a client with hooks: use one of %s", args[0], choices))
	}
	if s.scope == "" {
		return agents, nil
	}
	if _, err := agents[0].Path(s.scope); err != nil {
		return nil, usage(err)
	}
	return slices.DeleteFunc(agents, func(a hookconfig.Agent) bool { return !slices.Contains(a.Scopes, s.scope) }), nil
}

// places returns the chosen files of a client, or all of them if none was chosen.
func (s settingsFlags) places(a hookconfig.Agent) []hookconfig.Place {
	switch {
	case s.file != "":
		return []hookconfig.Place{{Scope: s.scope, Path: s.file}}
	case s.scope == "":
		return a.Places()
	case s.scope == hookconfig.Managed:
		return slices.DeleteFunc(a.Places(), func(p hookconfig.Place) bool { return p.Scope != s.scope })
	}
	path, _ := a.Path(s.scope) // agents has tried it
	return []hookconfig.Place{{Scope: s.scope, Path: path}}
}

// placeToInstall returns the file that is to get a client's hooks, once the scope is set.
func (s settingsFlags) placeToInstall(a hookconfig.Agent) hookconfig.Place {
	path, _ := a.Path(s.scope) // agents has tried it
	return hookconfig.Place{Scope: s.scope, Path: cmp.Or(s.file, path)}
}

type settingsChange struct {
	File    string `json:"file"`
	Changed bool   `json:"changed"`
	// Also lists the other files that have changed with it.
	Also []string `json:"also,omitempty"`
	Diff string   `json:"diff,omitzero"` // only for a dry run, since settings may hold secrets
}

func changing(edits []hookconfig.Edit) []hookconfig.Edit {
	return slices.DeleteFunc(edits, func(e hookconfig.Edit) bool { return !e.Changes() })
}

// save makes the edits that go with a file of hooks, in their order, or in a dry run shows them.
func save(c *call, edits []hookconfig.Edit, dryRun bool, hooksPath, did string) error {
	if dryRun {
		return showEdits(c, edits, hooksPath)
	}
	change := settingsChange{File: hooksPath, Changed: true}
	var sentences []string
	for _, edit := range edits {
		err := edit.Save()
		if errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("%s was not changed: %w\nManaged settings take an administrator, as with sudo", edit.Path, err)
		}
		if err != nil {
			return fmt.Errorf("%s was not changed: %w", edit.Path, err)
		}
		if edit.Path == hooksPath {
			sentences = append(sentences, did+" "+hooksPath+".")
		} else {
			sentences = append(sentences, "Changed "+edit.Path+".")
			change.Also = append(change.Also, edit.Path)
		}
	}
	return c.result(change, "%s", strings.Join(sentences, " "))
}

func showEdits(c *call, edits []hookconfig.Edit, hooksPath string) error {
	diff := ""
	for _, edit := range edits {
		diff += format.HideTokens(edit.Diff())
	}
	if c.json {
		return c.result(settingsChange{File: hooksPath, Diff: diff}, "")
	}
	for line := range strings.Lines(diff) {
		line = strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")
		fmt.Fprintln(c.cmd.OutOrStdout(), usertext.Printable(line))
	}
	return nil
}
