package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/cli/verifycmd"
	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) exportCommand() *cobra.Command {
	var opts record.ExportOptions
	var checkpoints []string
	var all bool
	var idle time.Duration
	cmd := &cobra.Command{
		Use:   "export PATH",
		Short: "Write an archive for an auditor",
		Long: `Write a tenant's events as an archive: a folder, or a zip file if PATH ends in .zip.
It overwrites nothing, and recording goes on meanwhile.

To s3://BUCKET/PREFIX it adds the events that are not there yet, under Object Lock. Nobody
can delete or erase them there until --retain has passed. Run it again to go on.

It first seals the runs of hooks, MCP and OpenTelemetry that have gone idle, as "no end seen".`,
		Example: "  deedlog export evidence\n  deedlog export q2.zip --period 2026-Q2\n  deedlog export s3://audit/deedlog --retain 7y",
		Args:    command.Args(1, 1, "the folder, .zip file or s3://BUCKET/PREFIX to write"),
		RunE: g.withLedger(func(c *call) (err error) {
			if opts.SegmentEvents == 0 {
				return usage(errors.New("--segment-events must be at least 1"))
			}
			opts.Checkpoints, err = verifycmd.ReadCheckpoints(checkpoints)
			if err != nil {
				return err
			}
			if !all {
				opts.Tenants = []string{c.tenant}
			}
			switch {
			case c.client == nil:
				err = sealIdle(c, opts.Tenants, idle)
			case all || c.cmd.Flags().Changed("idle"):
				err = usage(errors.New("--all-tenants and --idle are not for --server: " +
					"a token has one tenant, and the server seals its idle runs"))
			}
			if err != nil {
				return err
			}
			return exportArchive(c, c.args[0], opts, checkpoints)
		}),
	}
	flags := cmd.Flags()
	flags.Var(periodFlag(&opts.Period), "period",
		"only this `PERIOD`, in UTC: 2026, 2026-Q2, 2026-06, or 2026-04-01..2026-07-01 (without the last day)")
	flags.Uint64Var(&opts.FromSeq, "from-seq", 0, "start at this `SEQ`")
	flags.Uint64Var(&opts.ToSeq, "to-seq", 0, "end at this `SEQ`")
	flags.Uint64Var(&opts.SegmentEvents, "segment-events", 10_000, "put `N` events in each file")
	flags.StringArrayVar(&checkpoints, "checkpoint", nil,
		"join the archive to this checkpoint `FILE`, which the auditor holds; may be repeated")
	flags.BoolVar(&opts.WithholdMeta, "withhold-meta", false,
		"leave out the details of events and steps; order and signatures still verify")
	flags.DurationVar(&idle, "idle", 30*time.Minute, "first seal the live runs that have had no step for this `TIME`; 0 seals them all")
	flags.BoolVar(&all, "all-tenants", false, "export every tenant that is not retired")
	flags.Var(checkedFlag{new(string), func(age string) error {
		years, days, err := filter.ParseAge(age)
		opts.RetainUntil = time.Now().UTC().AddDate(years, 0, days)
		return err
	}}, "retain", "lock what is added to a bucket for this `TIME`, such as 90d or 7y (default the bucket's)")
	flags.BoolVar(&opts.Governance, "governance", false, "lock it in governance mode, which those whom the bucket allows can lift")
	cmd.MarkFlagsMutuallyExclusive("period", "from-seq")
	cmd.MarkFlagsMutuallyExclusive("period", "to-seq")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if all && cmd.Flags().Changed("tenant") {
			return errors.New("give --tenant or --all-tenants, not both")
		}
		return nil
	}
	return cmd
}

func exportArchive(c *call, path string, opts record.ExportOptions, checkpointFiles []string) (err error) {
	var tenants []string
	var retired map[string]string
	if c.ledger != nil {
		tenants, err = c.ledger.Tenants(c.ctx)
		if err != nil {
			return err
		}
		retired, err = c.ledger.Successors(c.ctx)
		if err != nil {
			return err
		}
	}
	bar := command.NewBar(c.cmd, "Exporting")
	opts.Progress = bar.Set
	exported, err := c.to.Export(c.ctx, path, opts)
	bar.Close()
	if err != nil {
		return err
	}
	var parts []string
	for _, e := range exported {
		c.warn(e.Warnings)
		if e.FromSeq > e.ToSeq {
			parts = append(parts, "no new event of tenant "+e.Tenant)
		} else {
			parts = append(parts, fmt.Sprintf("events %d to %d of tenant %s", e.FromSeq, e.ToSeq, e.Tenant))
		}
		tenants = slices.DeleteFunc(tenants, func(t string) bool { return t == e.Tenant })
	}
	sayLeftOut(c, tenants, retired, opts.Tenants == nil)
	err = c.result(map[string]any{"path": path, "tenants": exported}, "Exported %s to %s.", strings.Join(parts, ", "), path)
	c.say("Next: %s", commandAfterExport(path, opts.Period, checkpointFiles))
	return err
}

// sayLeftOut names the tenants that an export does not have, where the user may expect them in it.
func sayLeftOut(c *call, tenants []string, successors map[string]string, wantedAll bool) {
	var live []string
	for _, tenant := range tenants {
		switch {
		case successors[tenant] == "":
			live = append(live, tenant)
		case wantedAll:
			c.say("Left out: the retired tenant %s. Export it with --tenant %[1]s.", tenant)
		}
	}
	if len(live) > 0 && !c.cmd.Flags().Changed("tenant") {
		c.say("Left out: the tenants %s. Add --all-tenants to export them too.", strings.Join(live, ", "))
	}
}

func commandAfterExport(path, period string, checkpointFiles []string) string {
	next := "deedlog-verify " + shellQuote(path) + " --trust trust.json"
	if cloud.IsBucket(path) {
		next = "deedlog fetch " + shellQuote(path) + " evidence"
	}
	if period != "" {
		next += " --period " + period
	}
	for _, file := range checkpointFiles {
		next += " --checkpoint " + shellQuote(file)
	}
	return next
}
