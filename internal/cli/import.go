package cli

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ingest/importer"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) importCommand() *cobra.Command {
	var suite, user string
	cmd := &cobra.Command{
		Use:   "import PATH...",
		Short: "Record the history of coding agents, and OpenTelemetry files",
		Long: `Record the history of coding agents, and OTLP traces and logs, from files or folders, and
seal what was read. Files may be compressed with zstd. The clients keep their history here:

  Claude Code  ~/.claude/projects
  Codex        ~/.codex/sessions
  Copilot CLI  ~/.copilot
  OpenCode     ~/.local/share/opencode
  Gemini CLI   ~/.gemini
  Cursor       ~/.cursor (not tested with the real client)

Prompts, commands and outputs are committed to, and stored only as far as the vault keeps them.
Importing again adds only what is new, and records that a transcript was edited since.`,
		Args: command.Args(1, math.MaxInt, "a transcript or a folder of them, such as ~/.claude/projects or ~/.codex/sessions"),
		RunE: g.withLedger(func(c *call) error {
			if merkle.SuiteNamed(suite) == nil {
				return usage(fmt.Errorf("%q is not a hash suite: use blake3-keccak256 or sha256", suite))
			}
			if err := format.CheckField("--user", user); err != nil {
				return usage(err)
			}
			keep := record.KeepNothing
			if c.ledger != nil {
				setting, err := c.ledger.VaultSetting(c.ctx)
				if err != nil {
					return err
				}
				keep = setting.Keep()
			}
			bar := command.NewBar(c.cmd, "Importing")
			sum, err := importer.Import(c.ctx, c.to, c.args, importer.Options{
				Backfill:  keep == record.KeepAll,
				Suite:     suite,
				User:      user,
				LedgerDir: c.dir,
				Tagger:    savedTagger(),
				Progress:  bar.Set,
			})
			bar.Close()
			if err != nil {
				return err
			}
			c.warn(sum.Warnings)
			if sum.Files > 0 || sum.Steps > 0 || c.json {
				if err := c.result(sum, "%s", importText(sum)); err != nil {
					return err
				}
			}
			if unknown := sum.UnknownText(); unknown != "" {
				c.say("%s", unknown)
			}
			if user != "" && sum.Files > 0 && sum.Steps == 0 {
				c.say("Warning: --user names only new steps, and there were none.")
			}
			onlyFilledVault := keep == record.KeepCommands && sum.Files > 0 && sum.Steps == 0
			if keep == record.KeepAll || onlyFilledVault {
				if info, err := c.local.Vault(c.ctx); err == nil {
					c.say("The vault has the content of %s.", usertext.Count(info.Steps, "step", "steps"))
				}
			}
			if len(sum.Failures) > 0 {
				return importFailure(sum)
			}
			if c.client != nil {
				c.say("Next, with a token that may read: %s", c.suggest("export evidence"))
			} else {
				c.say("Next: %s > trust.json && %s", c.suggest("trust"), c.suggest("export evidence"))
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&suite, "suite", merkle.Blake3Keccak256.Name, "the hash `SUITE` of new runs: blake3-keccak256 or sha256")
	cmd.Flags().Var(nonEmpty(&user), "user",
		"the `NAME` or e-mail address of the person whose transcripts these are, for erase --person; only new steps get it")
	return cmd
}

func importText(sum importer.Summary) string {
	file := "transcript"
	if sum.Telemetry > 0 {
		file = "file"
	}
	read := "Read " + usertext.Count(sum.Files, file, file+"s") + " of " + usertext.Count(sum.Sessions, "session", "sessions")
	if len(sum.Edited) > 0 {
		differ := usertext.Count(len(sum.Edited), "transcript differs", "transcripts differ")
		read += ". " + differ + " from what was imported"
	}
	sealed := usertext.Count(sum.Sealed, "run", "runs")
	switch {
	case sum.Steps == 0 && sum.Sealed == 0 && len(sum.Edited) > 0:
		return read + ", which the ledger has recorded already."
	case sum.Steps == 0 && sum.Sealed == 0:
		return read + ". Nothing was new."
	case sum.Steps == 0:
		return read + ". Nothing was new. Sealed " + sealed + "."
	}
	var kinds []string
	rest := sum.Steps
	for _, counted := range []struct {
		kind record.Kind
		noun string
	}{
		{record.Prompt, "prompt"},
		{record.LLMCall, "model call"},
		{record.ToolCall, "tool call"},
		{record.ToolResult, "tool result"},
	} {
		n := sum.Kinds[string(counted.kind)]
		kinds = append(kinds, usertext.Count(n, counted.noun, counted.noun+"s"))
		rest -= n
	}
	return fmt.Sprintf("%s. Recorded %s (%s, %s other) and sealed %s.",
		read, usertext.Count(sum.Steps, "step", "steps"), strings.Join(kinds, ", "), usertext.Number(rest), sealed)
}

func importFailure(sum importer.Summary) error {
	lines := make([]string, len(sum.Failures))
	for i, failure := range sum.Failures {
		lines[i] = usertext.Printable(failure)
	}
	next := "Give OTLP requests, or a client's history, as whole files or as one of the folders " + importer.UsualFolders
	if sum.Files > 0 {
		next = "The rest was imported. Fix or leave out the above, and import again: nothing is recorded twice"
	}
	return errors.New(strings.Join(append(lines, next), "\n"))
}
