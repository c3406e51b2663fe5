package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) checkpointCommand() *cobra.Command {
	var witnessed bool
	cmd := &cobra.Command{
		Use:   "checkpoint",
		Short: "Sign a checkpoint and print it",
		Long: `Sign a checkpoint of all the tenant's events, and print it. An auditor who keeps it
can later tell if any of them was removed or rewritten, even with every key.`,
		Example: "  deedlog checkpoint > 2026-07-01.checkpoint",
		Args:    noArgs,
		RunE: g.withLedger(func(c *call) error {
			bar := command.NewBar(c.cmd, "Verifying new events")
			var warnings []string
			warn := func(warning string) { warnings = append(warnings, warning) }
			signed, err := c.to.Checkpoint(c.ctx, record.CheckpointOptions{Progress: bar.Set, Witnessed: witnessed, Warn: warn})
			bar.Close()
			c.warn(warnings)
			if err != nil {
				return err
			}
			return c.printNote(string(signed), map[string]any{})
		}),
	}
	cmd.Flags().BoolVar(&witnessed, "witnessed", false, "have the trust file's witnesses cosign it")
	return cmd
}

// printNote prints a checkpoint. As JSON it has these fields too.
func (c *call) printNote(signed string, fields map[string]any) error {
	if !c.json {
		_, err := io.WriteString(c.cmd.OutOrStdout(), signed)
		return err
	}
	note, err := format.ParseNote(signed)
	if err != nil {
		return err
	}
	fields["origin"] = note.Origin
	fields["size"] = note.Size
	fields["root"] = note.Root
	fields["checkpoint"] = signed
	return command.JSON(c.cmd.OutOrStdout(), fields)
}
