package cli

import (
	"errors"
	"io"
	"net/url"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/oscal"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/internal/sys/ospath"
)

type oscalFlags struct {
	source         auditFlags
	framework, ssp string
	rules          rulesFlag
}

func (g *globals) oscalCommand() *cobra.Command {
	var f oscalFlags
	cmd := &cobra.Command{
		Use:   "oscal DIR --framework ID",
		Short: "Assess the ledger or evidence, and write that as OSCAL",
		Long: `Verify the records, judge a framework's controls on what that finds, and write OSCAL 1.2
documents into DIR. It overwrites nothing. From a ledger it also writes archive.zip there, which
the documents name by its last manifest's hash, and which holds every event's details.

If the evidence does not verify, the documents say so and satisfy nothing; the exit code is then 1 or 3.`,
		Example: "  deedlog oscal q2 --framework nist-800-53 --period 2026-Q2\n" +
			"  deedlog oscal mine --framework soc2 --evidence q2.zip --trust trust.json",
		Args: command.Args(1, 1, "the folder to write the documents into"),
		RunE: g.withSource(&f.source, f.run),
	}
	frameworkFlag(cmd, &f.framework, "")
	sspFlag(cmd, &f.ssp)
	f.rules.add(cmd)
	f.source.add(cmd)
	required(cmd, "framework")
	return cmd
}

func (f *oscalFlags) run(c *call) error {
	framework, err := loadFramework(f.framework)
	if err != nil {
		return err
	}
	engine, err := f.rules.start(c)
	if err != nil {
		return err
	}
	if c.args[0] == "" {
		return usage(errors.New("the folder's name is empty"))
	}
	dir, err := ospath.Clean(c.args[0])
	if err != nil {
		return err
	}
	out := &outputs{evidence: f.source.path}
	defer out.discard()
	files, err := f.createDocuments(out, dir)
	if err != nil {
		return err
	}
	links := oscal.Links{Archive: "archive.zip", SSP: f.ssp}
	var keep string
	if f.source.path == "" {
		keep, err = out.reserve(filepath.Join(dir, links.Archive))
	} else {
		links.Archive, err = hrefFrom(dir, f.source.path)
	}
	if err != nil {
		return err
	}
	records, err := c.verify(keep)
	if err != nil {
		return err
	}

	bar := command.NewBar(c.cmd, string(audit.Reading))
	opts := audit.OSCALOptions{Framework: framework, Links: links, Rules: engine, Progress: bar.Set}
	assessed, err := audit.OSCAL(c.ctx, records, files, opts)
	bar.Close()
	if err != nil {
		return err
	}
	records.Close() // so that the archive can be renamed on any system
	if err := out.publish(); err != nil {
		return err
	}

	c.warn(assessed.Warnings)
	if keep != "" && records.Verified() {
		c.say("The documents are about %s, which holds the events.", filepath.Join(dir, links.Archive))
	}
	printErr := c.result(assessedJSON(assessed, dir), "Wrote the OSCAL documents to %s. Controls: %s.", dir, assessed.Summary())
	if err := records.Check("the documents satisfy nothing"); err != nil {
		return c.exitForVerdict(err)
	}
	return printErr
}

func (f *oscalFlags) createDocuments(out *outputs, dir string) ([]io.Writer, error) {
	var paths []string
	for _, name := range oscal.Files(f.ssp) {
		paths = append(paths, filepath.Join(dir, name))
	}
	return out.createAll(paths...)
}

// hrefFrom returns the address of a file from a folder. It is relative unless the two are on different drives.
func hrefFrom(dir, path string) (string, error) {
	from, err := ospath.Abs(dir)
	if err != nil {
		return "", err
	}
	to, err := ospath.Abs(path)
	if err != nil {
		return "", err
	}
	address := url.URL{Scheme: "file", Path: "/" + filepath.ToSlash(to)}
	if relative, err := filepath.Rel(from, to); err == nil {
		address = url.URL{Path: filepath.ToSlash(relative)}
	}
	return address.String(), nil
}

func (g *globals) frameworksCommand() *cobra.Command {
	var capabilities bool
	cmd := &cobra.Command{
		Use:   "frameworks [ID]",
		Short: "List the built-in frameworks, or print one's file to start your own from",
		Long: `List the built-in frameworks, or print one's file to start your own from.
Their mappings are model-labelled, and no legal advice.`,
		Args: command.Args(0, 1, ""),
		RunE: g.run(func(c *call) error {
			switch {
			case len(c.args) == 1:
				return printFramework(c, c.args[0])
			case capabilities:
				return listCapabilities(c)
			}
			return listFrameworks(c)
		}),
	}
	cmd.Flags().BoolVar(&capabilities, "capabilities", false, "list the capabilities to which a control can be mapped")
	return cmd
}

// A titled is a framework or a capability, as it is listed.
type titled struct {
	ID    string `json:"id"`
	Title string `json:"title"`
}

var titledListing = listing[titled]{
	header: []any{"ID", "WHAT IT IS"},
	row:    func(t titled) []any { return []any{t.ID, t.Title} },
}

func printFramework(c *call, id string) error {
	framework, err := audit.BuiltInFramework(id)
	if err != nil {
		return usage(err)
	}
	_, err = c.cmd.OutOrStdout().Write(framework.File)
	return err
}

func listCapabilities(c *call) error {
	var entries []titled
	for _, capability := range assess.Capabilities {
		entries = append(entries, titled{capability.Key, capability.Claim})
	}
	return titledListing.print(c, lists.Each(entries, nil))
}

func listFrameworks(c *call) error {
	frameworks, err := audit.BuiltInFrameworks()
	if err != nil {
		return err
	}
	var entries []titled
	for _, framework := range frameworks {
		entries = append(entries, titled{framework.ID, framework.Title})
	}
	return titledListing.print(c, lists.Each(entries, nil))
}
