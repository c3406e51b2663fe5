package cli

import (
	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/command"
	"github.com/deedlog/deedlog/internal/format"
)

func (g *globals) checkpointCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "checkpoint",
		Short: "Sign a checkpoint and print it",
		Long: `Sign a checkpoint of all the tenant's events, and print it. An auditor who keeps it
can later tell if any of them was removed or rewritten, even with every key.`,
		Example: "  deedlog checkpoint > 2026-07-01.checkpoint",
		Args:    noArgs,
		RunE: g.withLedger(func(c *call) error {
			bar := command.NewBar(c.cmd, "Verifying new events")
			signed, err := c.to.Checkpoint(c.ctx, deedlog.CheckpointOptions{Progress: bar.Set})
			bar.Close()
			if err != nil {
				return err
			}
			if !c.json {
				_, err := c.cmd.OutOrStdout().Write(signed)
				return err
			}
			note, err := format.ParseNote(string(signed))
			if err != nil {
				return err
			}
			return command.JSON(c.cmd.OutOrStdout(), map[string]any{"origin": note.Origin, "size": note.Size, "root": note.Root, "checkpoint": string(signed)})
		}),
	}
}
