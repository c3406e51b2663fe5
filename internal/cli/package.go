package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/audit/operator"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/cli/verifycmd"
)

type packageFlags struct {
	documents        documentFlags
	out, period, ssp string
	checkpoints      []string
	withholdMeta     bool
	idle             time.Duration
}

func (g *globals) packageCommand() *cobra.Command {
	var f packageFlags
	cmd := &cobra.Command{
		Use:   "package [FILE.zip] --period P --framework ID",
		Short: "Seal a period's archive, report and OSCAL into one zip file for an auditor",
		Long: `Write one zip file with a period's archive, its report, CSV, OSCAL and instructions, and record
an event that seals every byte of it. It overwrites nothing, and never holds the trust file: hand
that over by another route.

It first seals the runs of hooks, MCP and OpenTelemetry that have gone idle, as "no end seen".`,
		Example: "  deedlog package q2.zip --period 2026-Q2 --framework nist-800-53 --checkpoint auditor.checkpoint",
		Args:    command.Args(0, 1, ""),
		RunE:    g.withLedger(f.run),
	}
	flags := cmd.Flags()
	flags.VarP(nonEmpty(&f.out), "out", "o", "the same as `FILE` (default deedlog-TENANT-PERIOD.zip)")
	flags.Var(periodFlag(&f.period), "period",
		"the `PERIOD`, in UTC: 2026, 2026-Q2, 2026-06, or 2026-04-01..2026-07-01 (without the last day)")
	flags.StringArrayVar(&f.checkpoints, "checkpoint", nil,
		"join the archive to this checkpoint `FILE`, which the auditor holds; may be repeated")
	flags.BoolVar(&f.withholdMeta, "withhold-meta", false,
		"leave the details of events and steps out of the archive and the documents")
	flags.DurationVar(&f.idle, "idle", 30*time.Minute,
		"first seal the live runs that have had no step for this `TIME`; 0 seals them all")
	f.documents.add(cmd, "")
	sspFlag(cmd, &f.ssp)
	required(cmd, "period", "framework")
	return cmd
}

func (f *packageFlags) run(c *call) error {
	// All that can be refused is refused before any run is sealed.
	path, err := f.newPath(c)
	if err != nil {
		return err
	}
	checkpoints, err := verifycmd.ReadCheckpoints(f.checkpoints)
	if err != nil {
		return err
	}
	shown, err := f.documents.options(c)
	if err != nil {
		return err
	}
	if err := sealIdle(c, []string{c.tenant}, f.idle); err != nil {
		return err
	}

	bars := &stageBars{cmd: c.cmd}
	packaged, assessed, err := operator.Package(c.ctx, c.local, path, operator.PackageOptions{
		Period:       f.period,
		Framework:    shown.Framework,
		WithholdMeta: f.withholdMeta,
		Checkpoints:  checkpoints,
		Timelines:    shown.Timelines,
		Rules:        shown.Rules,
		SSP:          f.ssp,
		Progress:     bars.begin,
	})
	bars.close()
	if err != nil {
		return c.exitForVerdict(err)
	}

	c.warn(packaged.Warnings)
	c.warn(assessed.Warnings)
	result := assessedJSON(assessed, path)
	result["package"] = packaged
	err = c.result(result, "Packaged events %d to %d of tenant %s as %s, sealed by event %d. Controls: %s.",
		packaged.FromSeq, packaged.ToSeq, packaged.Tenant, path, packaged.SealSeq, assessed.Summary())
	c.say("Next: %s", f.verifyCommand(path, packaged.Interim))
	return err
}

// newPath returns the package's path, at which there is no file yet.
func (f *packageFlags) newPath(c *call) (string, error) {
	path, err := outputName(c, f.out)
	if err != nil {
		return "", err
	}
	if path == "" {
		period := strings.NewReplacer("/", "_", ",", "_", "..", "_").Replace(f.period)
		path = fmt.Sprintf("deedlog-%s-%s.zip", c.tenant, period)
	}
	if !strings.EqualFold(filepath.Ext(path), ".zip") {
		return "", usage(errors.New("a package is one zip file; end its name with .zip"))
	}
	if exists(path) {
		return "", errExists(path)
	}
	return path, nil
}

// verifyCommand returns what the auditor runs on the package.
func (f *packageFlags) verifyCommand(path string, interim bool) string {
	line := "deedlog-verify " + shellQuote(path) + " --trust trust.json"
	if !interim {
		line += " --period " + f.period
	}
	for _, file := range f.checkpoints {
		line += " --checkpoint " + shellQuote(file)
	}
	return line
}

// stageBars shows the bar of one stage at a time.
type stageBars struct {
	cmd     *cobra.Command
	current *command.Bar
}

func (b *stageBars) begin(stage audit.Stage) func(done, total int64) {
	b.close()
	b.current = command.NewBar(b.cmd, string(stage))
	return b.current.Set
}

func (b *stageBars) close() {
	if b.current != nil {
		b.current.Close()
	}
}
