package cli

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	. "github.com/deedlog/deedlog/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite the command reference from the help texts")

const referencePage = "../../docs/reference/commands.md"

const referenceIntro = "# Commands\n\n" +
	"<!-- Generated from the help texts by: go test ./internal/cli -run CommandReference -update -->\n\n" +
	"This page has what `--help` prints. [Input, output and exit codes](cli.md) has the rules that all commands\n" +
	"share, and [Concepts](../concepts.md) the terms. The program `deedlog-verify` is\n" +
	"[`deedlog verify`](#deedlog-verify) by itself, and has [`match`](#deedlog-match) too. `deedlog completion`\n" +
	"prints shell completion for `bash`, `zsh`, `fish` or `powershell`.\n"

func TestTheCommandReference(t *testing.T) {
	want := commandReference(t, new(globals).root())
	if *update {
		OK(t, os.WriteFile(referencePage, []byte(want), 0o600))
	}
	got := strings.Split(string(Must(os.ReadFile(referencePage))), "\n")
	for i, line := range strings.Split(want, "\n") {
		Equal(t, got[min(i, len(got)-1)], line, fmt.Sprintf("line %d of %s, which -update rewrites", i+1, referencePage))
	}
	Equal(t, len(got), strings.Count(want, "\n")+1, "the number of its lines")
}

// A flagSet is flags that many commands share, and that the page lists once.
type flagSet struct {
	title string
	rows  []string
}

func commandReference(t *testing.T, root *cobra.Command) string {
	shared := []flagSet{
		flagSetOf(t, root, "Server flags", "append", "server", "token-file", "server-ca", "allow-http"),
		flagSetOf(t, root, "Evidence flags", "runs", "evidence", "trust", "checkpoint", "proof", "as-of"),
		flagSetOf(t, root, "Actor flags", "session create", "actor", "actor-kind"),
	}
	var index, sections strings.Builder
	for _, group := range root.Groups() {
		var links []string
		fmt.Fprintf(&sections, "\n## %s\n", group.ID)
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				links = append(links, fmt.Sprintf("[`%s`](#%s)", cmd.Name(), anchorOf(cmd.CommandPath())))
				sections.WriteString(commandSection(cmd, shared))
			}
		}
		fmt.Fprintf(&index, "| %s | %s |\n", group.ID, strings.Join(links, ", "))
	}

	page := referenceIntro + "\n| To | Commands |\n|---|---|\n" + index.String()
	page += "\n## Global flags\n" + flagTable(flagRows(root))
	for _, set := range shared {
		page += "\n## " + set.title + "\n" + flagTable(set.rows)
	}
	return page + sections.String()
}

// flagSetOf takes the named flags from one command that has them.
func flagSetOf(t *testing.T, root *cobra.Command, title, path string, names ...string) flagSet {
	cmd, _, err := root.Find(strings.Fields(path))
	OK(t, err)
	set := flagSet{title: title}
	for _, row := range flagRows(cmd) {
		if slices.Contains(names, flagName.FindStringSubmatch(row)[1]) {
			set.rows = append(set.rows, row)
		}
	}
	Equal(t, len(set.rows), len(names), "the number of "+title)
	return set
}

// commandSection describes a command, and then its subcommands.
func commandSection(cmd *cobra.Command, shared []flagSet) string {
	text := "\n### " + cmd.CommandPath() + "\n\n" + descriptionOf(cmd) + "\n"
	usage := strings.TrimSuffix(cmd.UseLine(), " [flags]")
	if usage != cmd.CommandPath() {
		text += "\nUsage: `" + usage + "`\n"
	}
	if len(cmd.Aliases) > 0 {
		text += "\nAlias: `" + strings.Join(cmd.Aliases, "`, `") + "`\n"
	}
	if cmd.Example != "" {
		text += "\n```sh\n" + indent.ReplaceAllString(cmd.Example, "") + "\n```\n"
	}

	own := flagRows(cmd)
	var links []string
	for _, set := range shared {
		rest := slices.DeleteFunc(slices.Clone(own), func(row string) bool { return slices.Contains(set.rows, row) })
		hasWholeSet := len(own)-len(rest) == len(set.rows)
		if hasWholeSet {
			own = rest
			links = append(links, fmt.Sprintf("[%s](#%s)", strings.ToLower(set.title), anchorOf(set.title)))
		}
	}
	text += flagTable(own)
	if len(links) > 0 {
		text += "\nTakes the " + strings.Join(links, " and ") + ".\n"
	}

	for _, child := range cmd.Commands() {
		text += commandSection(child, shared)
	}
	return text
}

var (
	indent        = regexp.MustCompile(`(?m)^  `)
	indentedLines = regexp.MustCompile(`(?m)(^  .*\n)+`)
	flagUsage     = regexp.MustCompile(`(?m)^ *(-.*?)   +(.*)$`)
	flagName      = regexp.MustCompile(`--([a-z-]+)`)
	variable      = regexp.MustCompile(`\$[A-Z_]+`)
)

func descriptionOf(cmd *cobra.Command) string {
	if cmd.Long == "" {
		return cmd.Short + "."
	}
	return indentedLines.ReplaceAllString(cmd.Long, "```\n$0```\n")
}

// flagRows turns the flags in a command's own help into the rows of a table.
func flagRows(cmd *cobra.Command) (rows []string) {
	escape := strings.NewReplacer("|", `\|`).Replace
	for _, match := range flagUsage.FindAllStringSubmatch(cmd.LocalFlags().FlagUsages(), -1) {
		meaning := variable.ReplaceAllString(match[2], "`$0`")
		rows = append(rows, fmt.Sprintf("| `%s` | %s |\n", escape(match[1]), escape(meaning)))
	}
	return rows
}

func flagTable(rows []string) string {
	if len(rows) == 0 {
		return ""
	}
	return "\n| Flag | Meaning |\n|---|---|\n" + strings.Join(rows, "")
}

func anchorOf(heading string) string { return strings.ToLower(strings.ReplaceAll(heading, " ", "-")) }
