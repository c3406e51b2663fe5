// Package verifycmd is the commands that deedlog and deedlog-verify share, verify
// and match: their flags, their output and their exit codes.
package verifycmd

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/explain"
	"github.com/deedlog/deedlog/verify"
)

const exitCodes = `

Exit codes: 0 verified; 1 failed; 2 wrong usage or unreadable input;
3 nothing is broken, but something is not established.`

// Program returns deedlog-verify: the verify command, with match below it.
func Program() *cobra.Command {
	root := Verify()
	root.Use = "deedlog-" + root.Use
	root.AddCommand(Match())
	return root
}

// Verify returns the command that checks evidence.
func Verify() *cobra.Command {
	var a auditor
	return a.withFlags(&cobra.Command{
		Use:   "verify PATH --trust FILE",
		Short: "Check an archive, a package, a capsule or a proof offline",
		Long: `Check evidence offline: an archive or a package (a folder or a zip file), a capsule, or a proof.
A consistency proof is checked against its two checkpoints; give each with --checkpoint.` + exitCodes,
		Args: command.Args(1, 1, "the evidence to check: an archive, a package, a capsule or a proof"),
		RunE: command.Run(func(cmd *cobra.Command, args []string) error { return a.check(cmd, args[0]) }),
	})
}

// Match returns the command that checks a disclosure against evidence.
func Match() *cobra.Command {
	a := auditor{matches: true}
	return a.withFlags(&cobra.Command{
		Use:   "match DISCLOSURE EVIDENCE --trust FILE",
		Short: "Check disclosed content against evidence, and show it",
		Long: `Verify an archive, a capsule or an inclusion proof, check that the disclosure's
content is exactly what its steps committed to, and show that content.` + exitCodes,
		Args: command.Args(2, 2, "the disclosure, and then the archive or capsule to check it against"),
		RunE: command.Run(func(cmd *cobra.Command, args []string) error {
			a.Disclosure = args[0]
			return a.check(cmd, args[1])
		}),
	})
}

// auditor holds the flags that say what the auditor brings.
type auditor struct {
	Paths
	period, asOf  string
	matches, json bool
}

func (a *auditor) withFlags(cmd *cobra.Command) *cobra.Command {
	flags := cmd.Flags()
	flags.StringVar(&a.Trust, "trust", "", "the trust `FILE`, which you got apart from the evidence")
	flags.StringArrayVar(&a.Checkpoints, "checkpoint", nil, "a checkpoint `FILE` that you kept; may be repeated")
	flags.StringArrayVar(&a.Proofs, "proof", nil, "a proof `FILE` that joins such a checkpoint to the evidence; may be repeated")
	flags.StringVar(&a.period, "period", "", "require a whole `PERIOD`: 2026, 2026-Q2, 2026-06 or 2026-04-01..2026-07-01")
	flags.StringVar(&a.asOf, "as-of", "", "the `DAY` on which you received the checkpoint, as 2026-07-03 (default now)")
	flags.BoolVar(&a.json, "json", false, "print the report as JSON")
	return cmd
}

func (a *auditor) options(cmd *cobra.Command) (opts verify.Options, err error) {
	// An empty value, as from an unset variable, must not pass for an absent flag.
	given := cmd.Flags().Changed
	if given("period") && a.period == "" {
		return opts, command.Exit(command.Usage, errors.New("--period is empty; write a period such as 2026-Q2"))
	}
	if given("as-of") && a.asOf == "" {
		return opts, command.Exit(command.Usage, errors.New("--as-of is empty; write a day such as 2026-07-03"))
	}
	opts.Period = a.period
	opts.AsOf = a.asOf
	if a.matches {
		opts.Disclosure, err = command.ReadFile("disclosure", a.Disclosure, format.MaxDisclosure)
		if err != nil {
			return opts, command.Exit(command.Usage, fmt.Errorf("%w\nThe disclosure comes first, and the evidence second", err))
		}
	}
	if given("trust") {
		opts.Trust, err = command.ReadFile("trust file", a.Trust, command.Small)
		if err != nil {
			return opts, err
		}
	}
	opts.Checkpoints, err = command.ReadSmall("checkpoint", a.Checkpoints...)
	if err != nil {
		return opts, err
	}
	opts.Proofs, err = command.ReadSmall("proof", a.Proofs...)
	return opts, err
}

func (a *auditor) check(cmd *cobra.Command, path string) error {
	a.Evidence = path
	if err := a.CheckPlaces(); err != nil {
		return err
	}
	opts, err := a.options(cmd)
	if err != nil {
		return err
	}
	bar := command.NewBar(cmd, "Verifying")
	opts.Progress = bar.Set
	report, err := verify.Path(cmd.Context(), path, opts)
	bar.Close()
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("the evidence cannot be read: %w\nGive what `deedlog export`, `capsule` or `prove` wrote", err)
	}
	if err != nil {
		return command.Exit(command.Usage, a.ExplainRefusal(err))
	}
	if err := checkTenantFlag(cmd, report); err != nil {
		return command.Exit(command.Usage, err)
	}
	return Print(cmd.OutOrStdout(), report, a.json, explain.Text)
}

// checkTenantFlag refuses a tenant that the evidence does not have. As a subcommand
// of deedlog, verify inherits --tenant, which must not pass unchecked.
func checkTenantFlag(cmd *cobra.Command, r *verify.Report) error {
	flag := cmd.Flags().Lookup("tenant")
	if flag == nil || !flag.Changed || r.Verdict == verify.Failed {
		return nil
	}
	tenant := flag.Value.String()
	_, hasRange := r.Ranges[tenant]
	hasProof := r.Consistency != nil && r.Consistency.Tenant == tenant
	if !hasRange && !hasProof {
		return fmt.Errorf("the evidence has no tenant %q; without --tenant, all that it has are checked", tenant)
	}
	return nil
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
