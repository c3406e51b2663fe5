package cli

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/cli/command"
)

// documentFlags say what a report shows, alone or in a package.
type documentFlags struct {
	framework string
	rules     rulesFlag
	newest    int
	named     []string
	sample    sampleFlags
}

func (d *documentFlags) add(cmd *cobra.Command, frameworkDefault string) {
	frameworkFlag(cmd, &d.framework, frameworkDefault)
	d.rules.add(cmd)
	cmd.Flags().IntVar(&d.newest, "newest", audit.DefaultNewest, "show the timelines of the newest `N` runs")
	cmd.Flags().StringSliceVar(&d.named, "run", nil, "show the timelines of these `RUNS`, such as 3,17")
	d.sample.add(cmd, "show the timelines of")
	cmd.MarkFlagsMutuallyExclusive("newest", "run", "sample")
}

// options refuses wrong usage before the long work begins.
func (d *documentFlags) options(c *call) (opts audit.ReportOptions, err error) {
	opts.Timelines, err = d.selection(c)
	if err != nil {
		return opts, err
	}
	if err := opts.Timelines.Check(); err != nil {
		return opts, usage(err)
	}
	opts.Rules, err = d.rules.start(c)
	if err != nil {
		return opts, err
	}
	if d.framework != "" {
		opts.Framework, err = loadFramework(d.framework)
	}
	return opts, err
}

func (d *documentFlags) selection(c *call) (audit.Selection, error) {
	var ids []uint64
	for _, text := range d.named {
		id, err := parseRunID(text)
		if err != nil {
			return audit.Selection{}, err
		}
		ids = append(ids, id)
	}
	sample, err := d.sample.picker(c)
	switch {
	case err != nil:
		return audit.Selection{}, err
	case sample != nil:
		return audit.SampledRuns(d.sample.n, d.sample.seed), nil
	case c.cmd.Flags().Changed("run"):
		return audit.NamedRuns(ids), nil
	}
	return audit.NewestRuns(d.newest), nil
}

func frameworkFlag(cmd *cobra.Command, name *string, more string) {
	const help = "judge the controls of this `FRAMEWORK`: one that 'deedlog frameworks' lists, or a file of your own"
	cmd.Flags().Var(nonEmpty(name), "framework", help+more)
}

// loadFramework returns a built-in framework, or else the one in the file of that name.
func loadFramework(name string) (*assess.Framework, error) {
	if assess.File(name) != nil {
		return audit.BuiltInFramework(name)
	}
	if _, err := os.Stat(name); err != nil {
		return nil, usage(fmt.Errorf("%q is no file, and none of the frameworks %s", name, strings.Join(assess.BuiltIn(), ", ")))
	}
	file, err := command.ReadFile("framework", name, assess.MaxFile)
	if err != nil {
		return nil, err
	}
	framework, err := assess.Parse(file)
	if err != nil {
		const text = "the framework %s cannot be used: %w\nIt should be TOML, like the output of `deedlog frameworks soc2`"
		return nil, usage(fmt.Errorf(text, name, err))
	}
	return framework, nil
}

func sspFlag(cmd *cobra.Command, href *string) {
	set := func(text string) error {
		refusal := errors.New("write a URL, or a path from the OSCAL documents' folder")
		address, err := url.Parse(text)
		if err != nil || text == "" || strings.HasPrefix(text, "#") {
			return refusal
		}
		if strings.ContainsAny(address.String(), ` "<>\^{|}`+"`") {
			return refusal
		}
		*href = address.String()
		return nil
	}
	const help = "the `URL` of your system security plan, which the assessment plan imports (default a placeholder)"
	cmd.Flags().Var(checkedFlag{new(string), set}, "ssp", help)
}

// assessedJSON is the result of a command that has written documents to path.
func assessedJSON(a audit.Assessed, path string) map[string]any {
	result := map[string]any{"path": path, "verdict": a.Verdict(), "framework": a.Framework.ID, "controls": a.Controls()}
	if a.Evidence.Pending != "" {
		result["pending"] = a.Evidence.Pending
	}
	return result
}
