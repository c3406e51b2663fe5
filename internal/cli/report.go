package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/sys/ospath"
)

func csvFiles(dir string) []string {
	return []string{filepath.Join(dir, "events.csv"), filepath.Join(dir, "steps.csv")}
}

func (g *globals) reportCommand() *cobra.Command {
	var audit auditFlags
	var d documents
	var path, csvDir string
	cmd := &cobra.Command{
		Use:   "report [FILE]",
		Short: "Write a report for people, as one HTML file, and CSV",
		Long: `Verify the records, and write one HTML file that loads nothing from outside: the verdict and its
limits, activity, agents, tools, approvals, failures, unsealed runs, anchors, controls and timelines.
Without FILE it goes to standard output. It overwrites nothing.

If the evidence does not verify, the report says so and shows no activity; the exit code is then 1 or 3.`,
		Example: "  deedlog report q2.html --period 2026-Q2 --csv tables\n  deedlog report mine.html --sample 25 --seed audit-7 --evidence q2.zip --trust trust.json",
		Args:    command.Args(0, 1, ""),
		RunE: g.withSource(&audit, func(c *call) (err error) {
			if err := d.prepare(c); err != nil {
				return err
			}
			out := &outputs{evidence: audit.path}
			defer out.discard()
			if path, err = outputName(c, path); err != nil {
				return err
			}
			page, err := reportWriter(c, out, path)
			if err != nil {
				return err
			}
			tables, err := csvWriters(out, csvDir)
			if err != nil {
				return err
			}
			ev, err := c.verify("")
			if err != nil {
				return err
			}
			s, err := d.writeReport(c, ev, page, tables)
			if err != nil {
				return err
			}
			if err := out.publish(); err != nil {
				return err
			}
			c.warnIfEmpty(s)
			if path != "" && path != "-" {
				err = c.result(assessed(s, path), "Wrote the report to %s. Controls: %s.", path, s.Summary())
			}
			return cmp.Or(c.verdict(ev, "the report shows no activity and satisfies nothing"), err)
		}),
	}
	cmd.Flags().VarP(nonEmpty(&path), "out", "o", "the same as `FILE`")
	cmd.Flags().Var(nonEmpty(&csvDir), "csv", "also write events.csv and steps.csv into this `FOLDER`")
	d.add(cmd, " (default a package's own, or nist-800-53)")
	audit.add(cmd)
	return cmd
}

// csvWriters returns none if no folder is named.
func csvWriters(out *outputs, dir string) ([]io.Writer, error) {
	if dir == "" {
		return nil, nil
	}
	dir, err := ospath.Clean(dir)
	if err != nil {
		return nil, err
	}
	return out.createAll(csvFiles(dir)...)
}

func reportWriter(c *call, out *outputs, path string) (io.Writer, error) {
	if ext := strings.ToLower(filepath.Ext(path)); ext == ".csv" || ext == ".pdf" {
		return nil, usage(errors.New("the report is HTML, which a browser prints as PDF; --csv FOLDER writes the tables"))
	}
	if path != "" && path != "-" {
		files, err := out.createAll(path)
		if err != nil {
			return nil, err
		}
		return files[0], nil
	}
	if f, ok := c.cmd.OutOrStdout().(*os.File); c.json || ok && term.IsTerminal(int(f.Fd())) {
		return nil, usage(fmt.Errorf("name the file to write, as in `%s`", c.suggest("report report.html")))
	}
	return c.cmd.OutOrStdout(), nil
}
