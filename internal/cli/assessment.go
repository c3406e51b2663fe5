package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/audit/oscal"
	"github.com/deedlog/deedlog/internal/audit/report"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/sys/ospath"
)

func frameworkFlag(cmd *cobra.Command, name *string, more string) {
	cmd.Flags().Var(nonEmpty(name), "framework", "judge the controls of this `FRAMEWORK`: one that 'deedlog frameworks' lists, or a file of your own"+more)
}

func sspFlag(cmd *cobra.Command, href *string) {
	cmd.Flags().Var(checkedFlag{new(string), func(text string) error {
		address, err := url.Parse(text)
		if err != nil || text == "" || strings.HasPrefix(text, "#") || strings.ContainsAny(address.String(), ` "<>\^{|}`+"`") {
			return errors.New("write a URL, or a path from the OSCAL documents' folder")
		}
		*href = address.String()
		return nil
	}}, "ssp", "the `URL` of your system security plan, which the assessment plan imports (default a placeholder)")
}

func loadFramework(name string) (_ *assess.Framework, err error) {
	file := assess.File(name)
	if _, err := os.Stat(name); file == nil && err != nil {
		return nil, usage(fmt.Errorf("%q is no file, and none of the frameworks %s", name, strings.Join(assess.BuiltIn(), ", ")))
	} else if file == nil {
		if file, err = command.ReadFile("framework", name, assess.MaxFile); err != nil {
			return nil, err
		}
	}
	framework, err := assess.Parse(file)
	if err != nil {
		return nil, usage(fmt.Errorf("the framework %s cannot be used: %w\nIt should be TOML, like the output of `deedlog frameworks soc2`", name, err))
	}
	return framework, nil
}

// survey reads evidence once, and judges a framework on it. tables may be nil.
func (c *call) survey(ev *evidence.Evidence, framework *assess.Framework, pick *evidence.Picker, tables *report.CSV) (*report.Survey, error) {
	bar := command.NewBar(c.cmd, "Reading")
	defer func() { ev.Progress = nil; bar.Close() }()
	ev.Progress = bar.Set
	return report.Read(c.ctx, &assess.Assessment{Evidence: ev, Framework: framework, At: time.Now(), ByOperator: c.audit.path == ""}, pick, tables)
}

// assessed is the JSON result of a command that assesses.
func assessed(s *report.Survey, path string) map[string]any {
	controls := map[string]assess.Status{}
	for _, f := range s.Findings {
		controls[f.ID] = f.Status
	}
	result := map[string]any{"path": path, "verdict": s.Evidence.Anchor.Integrity, "framework": s.Framework.ID, "controls": controls}
	if s.Evidence.Pending != "" {
		result["pending"] = s.Evidence.Pending
	}
	return result
}

func (c *call) warnIfEmpty(s *report.Survey) {
	if s.Activity.Deeds == 0 && s.Evidence.Report.TotalFindings == 0 {
		c.say("Warning: there is no record of any action, so no control is satisfied.")
	}
}

func (g *globals) oscalCommand() *cobra.Command {
	var audit auditFlags
	var name string
	var links oscal.Links
	cmd := &cobra.Command{
		Use:   "oscal DIR --framework ID",
		Short: "Assess the ledger or evidence, and write that as OSCAL",
		Long: `Verify the records, judge a framework's controls on what that finds, and write OSCAL 1.2
documents into DIR. It overwrites nothing. From a ledger it also writes archive.zip there, which
the documents name by its last manifest's hash, and which holds every event's details.

If the evidence does not verify, the documents say so and satisfy nothing; the exit code is then 1 or 3.`,
		Example: "  deedlog oscal q2 --framework nist-800-53 --period 2026-Q2\n  deedlog oscal mine --framework soc2 --evidence q2.zip --trust trust.json",
		Args:    command.Args(1, 1, "the folder to write the documents into"),
		RunE: g.withSource(&audit, func(c *call) (err error) {
			framework, err := loadFramework(name)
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
			out := &outputs{evidence: audit.path}
			defer out.discard()
			files, err := out.createAll(oscalFiles(dir, links.SSP)...)
			if err != nil {
				return err
			}
			var archive string
			if audit.path == "" {
				links.Archive = "archive.zip"
				archive, err = out.reserve(filepath.Join(dir, links.Archive))
			} else {
				links.Archive, err = hrefFrom(dir, audit.path)
			}
			if err != nil {
				return err
			}
			ev, err := c.verify(archive)
			if err != nil {
				return err
			}
			s, err := c.survey(ev, framework, evidence.Newest(0), nil)
			if err != nil {
				return err
			}
			ev.Close() // so that its file can be renamed on any system
			if err := errors.Join(oscal.Write(s.Assessment, links, files), c.ctx.Err()); err != nil {
				return err
			}
			if err := out.publish(); err != nil {
				return err
			}
			c.warnIfEmpty(s)
			if archive != "" && ev.Verified() {
				c.say("The documents are about %s, which holds the events.", filepath.Join(dir, links.Archive))
			}
			return cmp.Or(c.verdict(ev, "the documents satisfy nothing"), c.result(assessed(s, dir), "Wrote the OSCAL documents to %s. Controls: %s.", dir, s.Summary()))
		}),
	}
	frameworkFlag(cmd, &name, "")
	sspFlag(cmd, &links.SSP)
	audit.add(cmd)
	required(cmd, "framework")
	return cmd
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

func oscalFiles(dir, ssp string) (paths []string) {
	for _, name := range oscal.Files(ssp) {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

func (g *globals) frameworksCommand() *cobra.Command {
	type entry struct {
		ID    string `json:"id"`
		Title string `json:"title"`
	}
	var capabilities bool
	cmd := &cobra.Command{
		Use:   "frameworks [ID]",
		Short: "List the built-in frameworks, or print one's file to start your own from",
		Long:  "List the built-in frameworks, or print one's file to start your own from.\nTheir mappings are model-labelled, and no legal advice.",
		Args:  command.Args(0, 1, ""),
		RunE: g.run(func(c *call) error {
			var entries []entry
			switch {
			case len(c.args) == 1 && assess.File(c.args[0]) == nil:
				return usage(fmt.Errorf("%q is none of the frameworks %s", c.args[0], strings.Join(assess.BuiltIn(), ", ")))
			case len(c.args) == 1:
				_, err := c.cmd.OutOrStdout().Write(assess.File(c.args[0]))
				return err
			case capabilities:
				for _, capability := range assess.Capabilities {
					entries = append(entries, entry{capability.Key, capability.Claim})
				}
			default:
				for _, id := range assess.BuiltIn() {
					framework, err := loadFramework(id)
					if err != nil {
						return err
					}
					entries = append(entries, entry{id, framework.Title})
				}
			}
			return listing[entry]{header: []any{"ID", "WHAT IT IS"}, row: func(e entry) []any { return []any{e.ID, e.Title} }}.print(c, each(entries, nil))
		}),
	}
	cmd.Flags().BoolVar(&capabilities, "capabilities", false, "list the capabilities to which a control can be mapped")
	return cmd
}
