package cli

import (
	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/cli/verifycmd"
	"github.com/deedlog/deedlog/internal/ledger/recovery"
	"github.com/deedlog/deedlog/internal/verifier/explain"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "Verify the live ledger",
		Long:  "Verify the live ledger against its own keys: every tenant, unless --tenant names one.",
		Args:  noArgs,
		RunE: g.withLedger(func(c *call) error {
			bar := command.NewBar(c.cmd, "Checking")
			opts := record.CheckOptions{Progress: bar.Set}
			if c.cmd.Flags().Changed("tenant") {
				opts.Tenants = []string{c.tenant}
			}
			report, err := recovery.Check(c.ctx, c.ledger, opts)
			bar.Close()
			if err != nil {
				return usage(err)
			}
			c.warnUnscrubbed()
			if _, err := c.ledger.Keyring.Vault(); err != nil {
				c.say("Warning: steps that the vault would keep cannot be recorded: %v", err)
			}
			return verifycmd.Print(c.cmd.OutOrStdout(), report, c.json, explain.LedgerText)
		}),
	}
}
