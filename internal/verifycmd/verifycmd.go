// Package verifycmd is the command that is both `deedlog verify` and
// deedlog-verify, and its report for people.
package verifycmd

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/command"
	"github.com/deedlog/deedlog/verify"
)

// New returns the command under a name.
func New(name string) *cobra.Command {
	var trust, period string
	var checkpoints, proofs []string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   name + " PATH --trust FILE",
		Short: "Check exported evidence offline",
		Long: `Check an exported archive, a folder or a zip file, offline.

Exit codes: 0 verified; 1 failed; 2 wrong usage or unreadable input;
3 nothing is broken, but something is not established.`,
		Args: command.Args(1, 1, "the evidence to check: a folder or a zip file"),
		RunE: command.Run(func(cmd *cobra.Command, args []string) (err error) {
			opts := verify.Options{Period: period}
			if cmd.Flags().Changed("period") && period == "" {
				return command.Exit(command.Usage, errors.New("--period is empty; write a period such as 2026-Q2"))
			}
			if cmd.Flags().Changed("trust") {
				files, err := command.ReadSmall("trust file", trust)
				if err != nil {
					return err
				}
				opts.Trust = files[0]
			}
			if opts.Checkpoints, err = command.ReadSmall("checkpoint", checkpoints...); err != nil {
				return err
			}
			if opts.Proofs, err = command.ReadSmall("proof", proofs...); err != nil {
				return err
			}
			bar := command.NewBar(cmd, "Verifying")
			opts.Progress = bar.Set
			report, err := verify.Path(cmd.Context(), args[0], opts)
			bar.Close()
			if errors.Is(err, fs.ErrNotExist) {
				err = fmt.Errorf("the evidence cannot be read: %w\nGive the folder or zip file that `deedlog export` wrote", err)
			}
			if err != nil {
				return command.Exit(command.Usage, err)
			}
			// As a subcommand it inherits --tenant, which must not pass unchecked.
			if tenant := cmd.Flags().Lookup("tenant"); tenant != nil && tenant.Changed && report.Verdict != verify.Failed {
				if _, ok := report.Ranges[tenant.Value.String()]; !ok {
					return command.Exit(command.Usage, fmt.Errorf("the evidence has no tenant %q; without --tenant, all that it has are checked", tenant.Value))
				}
			}
			return Print(cmd.OutOrStdout(), report, asJSON, Text)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&trust, "trust", "", "the trust `FILE`, which you got apart from the evidence")
	flags.StringArrayVar(&checkpoints, "checkpoint", nil, "a checkpoint `FILE` that you kept; may be repeated")
	flags.StringArrayVar(&proofs, "proof", nil, "a proof `FILE` that joins such a checkpoint to the evidence; may be repeated")
	flags.StringVar(&period, "period", "", "require a whole `PERIOD`: 2026, 2026-Q2, 2026-06 or 2026-04-01..2026-07-01")
	flags.BoolVar(&asJSON, "json", false, "print the report as JSON")
	return cmd
}

// Print prints a report, and returns the verdict as an exit code. The code does
// not depend on how the report is shown.
func Print(w io.Writer, report *verify.Report, asJSON bool, text func(*verify.Report) string) (err error) {
	if asJSON {
		err = command.JSON(w, report)
	} else {
		_, err = io.WriteString(w, text(report))
	}
	switch {
	case report.Verdict == verify.Failed:
		return command.Exit(command.Failed, err)
	case report.Verdict != verify.Verified:
		return command.Exit(command.NotEstablished, err)
	case err != nil:
		return command.Exit(command.Usage, err)
	}
	return nil
}
