package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/sys/ospath"
	"github.com/deedlog/deedlog/record"
)

type reportFlags struct {
	source      auditFlags
	documents   documentFlags
	out, csvDir string
}

func (g *globals) reportCommand() *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "report [FILE]",
		Short: "Write a report for people, as one HTML file, and CSV",
		Long: `Verify the records, and write one HTML file that loads nothing from outside: the verdict and its
limits, people by client, findings, denials, approvals, who read content, failures, activity, controls and
timelines. Unless you name runs with --run, each session that a list names gets a timeline too.
Without FILE it goes to standard output. It overwrites nothing.

If the evidence does not verify, the report says so and shows no activity; the exit code is then 1 or 3.`,
		Example: "  deedlog report q2.html --period 2026-Q2 --csv tables\n" +
			"  deedlog report mine.html --sample 25 --seed audit-7 --evidence q2.zip --trust trust.json",
		Args: command.Args(0, 1, ""),
		RunE: g.withSource(&f.source, f.run),
	}
	cmd.Flags().VarP(nonEmpty(&f.out), "out", "o", "the same as `FILE`")
	cmd.Flags().Var(nonEmpty(&f.csvDir), "csv",
		"also write calls.csv, findings.csv, coverage.csv, events.csv and steps.csv into this `FOLDER`")
	f.documents.add(cmd, " (default a package's own, or nist-800-53)")
	f.source.add(cmd)
	return cmd
}

func (f *reportFlags) run(c *call) error {
	opts, err := f.documents.options(c)
	if err != nil {
		return err
	}
	path, err := outputName(c, f.out)
	if err != nil {
		return err
	}
	out := &outputs{evidence: f.source.path}
	defer out.discard()
	page, err := reportWriter(c, out, path)
	if err != nil {
		return err
	}
	opts.Tables, err = createTables(out, f.csvDir)
	if err != nil {
		return err
	}
	records, err := c.verify("")
	if err != nil {
		return err
	}

	bar := command.NewBar(c.cmd, string(audit.Reading))
	opts.Progress = bar.Set
	assessed, err := audit.Report(c.ctx, records, page, opts)
	bar.Close()
	if errors.Is(err, record.ErrInvalid) {
		return usage(err)
	}
	if err != nil {
		return err
	}
	if err := out.publish(); err != nil {
		return err
	}

	c.warn(assessed.Warnings)
	var printErr error
	if namesFile(path) {
		printErr = c.result(assessedJSON(assessed, path), "Wrote the report to %s. Controls: %s.", path, assessed.Summary())
	}
	if err := records.Check("the report shows no activity and satisfies nothing"); err != nil {
		return c.exitForVerdict(err)
	}
	return printErr
}

// namesFile is false for standard output.
func namesFile(path string) bool { return path != "" && path != "-" }

// createTables returns nil if no folder is named.
func createTables(out *outputs, dir string) (*audit.Tables, error) {
	if dir == "" {
		return nil, nil
	}
	dir, err := ospath.Clean(dir)
	if err != nil {
		return nil, err
	}
	files, err := out.createAll(
		filepath.Join(dir, audit.CallsFile),
		filepath.Join(dir, audit.FindingsFile),
		filepath.Join(dir, audit.EventsFile),
		filepath.Join(dir, audit.StepsFile),
		filepath.Join(dir, audit.CoverageFile),
	)
	if err != nil {
		return nil, err
	}
	return &audit.Tables{Calls: files[0], Findings: files[1], Events: files[2], Steps: files[3], Coverage: files[4]}, nil
}

func reportWriter(c *call, out *outputs, path string) (io.Writer, error) {
	if ext := strings.ToLower(filepath.Ext(path)); ext == ".csv" || ext == ".pdf" {
		return nil, usage(errors.New("the report is HTML, which a browser prints as PDF; --csv FOLDER writes the tables"))
	}
	if namesFile(path) {
		files, err := out.createAll(path)
		if err != nil {
			return nil, err
		}
		return files[0], nil
	}
	stdout, isFile := c.cmd.OutOrStdout().(*os.File)
	isTerminal := isFile && term.IsTerminal(int(stdout.Fd()))
	if c.json || isTerminal {
		return nil, usage(fmt.Errorf("name the file to write, as in `%s`", c.suggest("report report.html")))
	}
	return c.cmd.OutOrStdout(), nil
}
