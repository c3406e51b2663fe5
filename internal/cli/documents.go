package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/audit/report"
)

// documents holds the flags that say what a report shows, alone or in a package.
type documents struct {
	name   string
	newest int
	named  []string
	sample sampleFlags

	framework *assess.Framework
	ids       []uint64
	pick      *evidence.Picker
	chosen    string // how, for the report's reader
}

func (d *documents) add(cmd *cobra.Command, frameworkDefault string) {
	frameworkFlag(cmd, &d.name, frameworkDefault)
	cmd.Flags().IntVar(&d.newest, "newest", 100, "show the timelines of the newest `N` runs")
	cmd.Flags().StringSliceVar(&d.named, "run", nil, "show the timelines of these `RUNS`, such as 3,17")
	d.sample.add(cmd, "show the timelines of")
	cmd.MarkFlagsMutuallyExclusive("newest", "run", "sample")
}

// prepare refuses wrong usage before the long work begins.
func (d *documents) prepare(c *call) (err error) {
	for _, text := range d.named {
		id, err := parseRunID(text)
		if err != nil {
			return err
		}
		d.ids = append(d.ids, id)
	}
	switch d.pick, err = d.sample.picker(c); {
	case err != nil:
		return err
	case d.pick != nil:
		d.chosen = fmt.Sprintf("drawn with the seed %q", d.sample.seed)
	case c.cmd.Flags().Changed("run"):
		d.pick, d.chosen = evidence.Named(d.ids), "as named"
	default:
		d.pick, d.chosen = evidence.Newest(d.newest), "the newest"
	}
	if d.pick.N < 0 || d.pick.N > report.MaxRuns {
		return usage(errors.New("a report has the timelines of 0 to 1,000 runs; the CSV has every step"))
	}
	d.framework, err = loadFramework(cmp.Or(d.name, "nist-800-53"))
	return err
}

// writeReport writes the page, and the CSV of events and of steps unless tables is nil.
func (d *documents) writeReport(c *call, ev *evidence.Evidence, page io.Writer, tables []io.Writer) (s *report.Survey, err error) {
	if sealed := ev.Report.Package; sealed != nil && d.name == "" {
		if assess.File(sealed.Framework) == nil {
			return nil, usage(fmt.Errorf("the package was assessed against the operator's own framework, %.80q; give --framework with its framework.toml, or another", sealed.Framework))
		}
		if d.framework, err = loadFramework(sealed.Framework); err != nil {
			return nil, err
		}
	}
	var csv *report.CSV
	if tables != nil {
		if csv, err = report.NewCSV(tables[0], tables[1]); err != nil {
			return nil, err
		}
	}
	if s, err = c.survey(ev, d.framework, d.pick, csv); err == nil && csv != nil {
		err = csv.Flush()
	}
	if err != nil {
		return nil, err
	}
	found := d.pick.Runs()
	for _, id := range d.ids {
		if ev.Verified() && !slices.ContainsFunc(found, func(r evidence.Run) bool { return r.ID == id }) {
			return nil, fmt.Errorf("run %d is not among these records; `deedlog runs`, with the same period, lists those that are", id)
		}
	}
	return s, s.WriteHTML(c.ctx, page, d.chosen)
}
