package cli

import (
	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ingest/importer"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) discloseCommand() *cobra.Command {
	var opts record.DiscloseOptions
	var file evidenceFlags
	var originals []string
	cmd := &cobra.Command{
		Use:   "disclose RUN",
		Short: "Print the exact content of chosen steps, for an auditor to match",
		Long: `Print a disclosure: one JSON file with steps of a run, their exact content, and the
salts that tie it to the ledger. The content comes from the original transcript
(--from) or from the vault, whose opening is recorded. The file is not encrypted.`,
		Example: `  deedlog disclose 12 --only 3,7-9 --from ~/.claude/projects --out disclosure.json
  deedlog disclose 12 --only 7 --role command --out disclosure.json`,
		Args: command.Args(1, 1, aRun),
		RunE: g.withLedger(func(c *call) error {
			id, err := parseRunID(c.args[0])
			if err != nil {
				return err
			}
			for _, role := range opts.Roles {
				if err := format.CheckRole(role); err != nil {
					return usage(err)
				}
			}
			if len(opts.Roles) == 0 && c.cmd.Flags().Changed("role") {
				return usage(format.CheckRole(""))
			}
			opts.Identities, err = c.identityFiles()
			if err != nil {
				return err
			}
			bar := command.NewBar(c.cmd, "Searching")
			if len(originals) > 0 {
				opts.Originals = importer.Originals(originals, importer.Options{LedgerDir: c.dir, Progress: bar.Set})
			}
			ev, err := c.to.Disclose(c.ctx, id, opts)
			bar.Close()
			if err != nil {
				return err
			}
			if err := file.emit(c, "disclosure", ev, 0o600); err != nil {
				return err
			}
			c.say("It holds content in clear. Read it before you hand it over: deedlog-verify match %s CAPSULE --trust trust.json",
				file.path())
			return nil
		}),
	}
	flags := cmd.Flags()
	flags.Var(checkedFlag{&opts.Only, checkSteps}, "only", "disclose only these `STEPS`, as 3,7-9; they count from 0")
	flags.StringSliceVar(&opts.Roles, "role", nil,
		"disclose only these `ROLES` of input, output, command and source (default all but source)")
	flags.StringArrayVar(&originals, "from", nil, "the original transcript, or a folder that has it, at `PATH`; may be repeated")
	g.vaultFlags.addIdentity(cmd)
	file.addOut(cmd)
	return cmd
}
