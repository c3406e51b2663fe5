package cli

import (
	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

const aRun = "the run; `deedlog runs` lists them"

func (g *globals) capsuleCommand() *cobra.Command {
	var opts record.CapsuleOptions
	var file evidenceFlags
	cmd := &cobra.Command{
		Use:   "capsule RUN",
		Short: "Print the proof of one sealed run",
		Long: `Print a capsule: one JSON file that proves a sealed run, and shows no other event.
It has each step's details, such as tool names and paths, and none of its content.
Of a withheld step it has only a hash.`,
		Example: "  deedlog capsule 12 > run-12.json\n  deedlog capsule 12 --only 3,7-9 --out run-12.json",
		Args:    command.Args(1, 1, aRun),
		RunE: g.withLedger(func(c *call) error {
			id, err := parseRunID(c.args[0])
			if err != nil {
				return err
			}
			return file.prove(c, "capsule", func(checkpoint []byte, progress func(done, total int64)) (record.Evidence, error) {
				opts.Checkpoint, opts.Progress = checkpoint, progress
				return c.to.Capsule(c.ctx, id, opts)
			})
		}),
	}
	cmd.Flags().Var(checkedFlag{&opts.Only, func(list string) error {
		if list == "none" {
			return nil
		}
		return checkSteps(list)
	}}, "only", "show only these `STEPS`, as 3,7-9 or none, and withhold the others; they count from 0")
	file.addCheckpoint(cmd)
	file.addOut(cmd)
	return cmd
}

func checkSteps(list string) error {
	_, err := format.ParseRanges(list)
	return err
}
