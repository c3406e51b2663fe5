package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/audit/oscal"
	"github.com/deedlog/deedlog/internal/audit/report"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/export"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

func (g *globals) packageCommand() *cobra.Command {
	var opts record.PackageOptions
	var d documents
	var path, ssp string
	var checkpoints []string
	var idle time.Duration
	cmd := &cobra.Command{
		Use:   "package [FILE.zip] --period P --framework ID",
		Short: "Seal a period's archive, report and OSCAL into one zip file for an auditor",
		Long: `Write one zip file with a period's archive, its report, CSV, OSCAL and instructions, and record
an event that seals every byte of it. It overwrites nothing, and never holds the trust file: hand
that over by another route.

It first seals the runs of hooks, MCP and OpenTelemetry that have gone idle, as "no end seen".`,
		Example: "  deedlog package q2.zip --period 2026-Q2 --framework nist-800-53 --checkpoint auditor.checkpoint",
		Args:    command.Args(0, 1, ""),
		RunE: g.withLedger(func(c *call) (err error) {
			if path, err = outputName(c, path); err != nil {
				return err
			}
			path = cmp.Or(path, fmt.Sprintf("deedlog-%s-%s.zip", c.tenant, strings.NewReplacer("/", "_", ",", "_", "..", "_").Replace(opts.Period)))
			if !strings.EqualFold(filepath.Ext(path), ".zip") {
				return usage(errors.New("a package is one zip file; end its name with .zip"))
			}
			if exists(path) { // before any run is sealed
				return errExists(path)
			}
			if opts.Checkpoints, err = command.ReadSmall("checkpoint", checkpoints...); err != nil {
				return err
			}
			if err := d.prepare(c); err != nil {
				return err
			}
			if err := sealIdle(c, []string{c.tenant}, idle); err != nil {
				return err
			}
			var s *report.Survey
			bar := command.NewBar(c.cmd, "Exporting")
			opts.Framework, opts.Progress = d.framework.ID, bar.Set
			opts.Documents = func(archive string, interim bool, dir string) (err error) {
				bar.Close()
				s, err = d.writePackage(c, archive, opts.Period, interim, dir, ssp)
				return err
			}
			p, err := export.Package(c.ctx, c.local, path, opts)
			bar.Close()
			if err != nil {
				return err
			}
			c.warn(p.Warnings)
			c.warnIfEmpty(s)
			result := assessed(s, path)
			result["package"] = p
			err = c.result(result, "Packaged events %d to %d of tenant %s as %s, sealed by event %d. Controls: %s.", p.FromSeq, p.ToSeq, p.Tenant, path, p.SealSeq, s.Summary())
			next := "deedlog-verify " + shellQuote(path) + " --trust trust.json"
			if !p.Interim {
				next += " --period " + opts.Period
			}
			for _, file := range checkpoints {
				next += " --checkpoint " + shellQuote(file)
			}
			c.say("Next: %s", next)
			return err
		}),
	}
	flags := cmd.Flags()
	flags.VarP(nonEmpty(&path), "out", "o", "the same as `FILE` (default deedlog-TENANT-PERIOD.zip)")
	flags.Var(periodFlag(&opts.Period), "period", "the `PERIOD`, in UTC: 2026, 2026-Q2, 2026-06, or 2026-04-01..2026-07-01 (without the last day)")
	flags.StringArrayVar(&checkpoints, "checkpoint", nil, "join the archive to this checkpoint `FILE`, which the auditor holds; may be repeated")
	flags.BoolVar(&opts.WithholdMeta, "withhold-meta", false, "leave the details of events and steps out of the archive and the documents")
	flags.DurationVar(&idle, "idle", 30*time.Minute, "first seal the live runs that have had no step for this `TIME`; 0 seals them all")
	d.add(cmd, "")
	sspFlag(cmd, &ssp)
	required(cmd, "period", "framework")
	return cmd
}

// writePackage writes the documents from the very archive that they go with, once it has verified.
func (d *documents) writePackage(c *call, archive, period string, interim bool, dir, ssp string) (*report.Survey, error) {
	bar := command.NewBar(c.cmd, "Verifying")
	ev, err := c.verifyOwn(archive, evidence.Options{Options: verify.Options{Period: period, Progress: bar.Set}, Interim: interim})
	bar.Close()
	if err != nil {
		return nil, err
	}
	defer ev.Close()
	if err := c.verdict(ev, "no package is sealed"); err != nil {
		return nil, err
	}
	out := new(outputs)
	defer out.discard()
	in := func(name string) string { return filepath.Join(dir, name) }
	files, err := out.createAll(slices.Concat([]string{in("README.txt"), in("framework.toml"), in(format.PackageReport)}, csvFiles(dir), oscalFiles(in(format.PackageOSCAL), ssp))...)
	if err != nil {
		return nil, err
	}
	instructions, framework, page, tables, models := files[0], files[1], files[2], files[3:5], files[5:]
	s, err := d.writeReport(c, ev, page, tables)
	if err != nil {
		return nil, err
	}
	links := oscal.Links{Archive: "../" + format.PackageArchive + "/" + ev.ManifestName, SSP: ssp}
	_, err = framework.Write(d.framework.File)
	if err := errors.Join(err, s.WriteInstructions(instructions), oscal.Write(s.Assessment, links, models)); err != nil {
		return nil, err
	}
	return s, out.publish()
}
