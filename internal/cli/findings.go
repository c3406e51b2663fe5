package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/audit/rules"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) findingsCommand() *cobra.Command {
	var filter record.FindingFilter
	var audit auditFlags
	var teamRules rulesFlag
	cmd := &cobra.Command{
		Use:   "findings",
		Short: "List what needs a person's look, such as a recursive delete or a force push",
		Long: `List what rules find in the account, in order of time. A finding is a reason to look, and no proof of harm.

The built-in rules are ` + strings.Join(finding.BuiltIn(), ", ") + ".",
		Example: `  deedlog findings --open --severity medium --since 7d
  deedlog findings --rules team.toml --evidence q2.zip --trust trust.json
  deedlog findings review recursive-delete:42 --note "Ana asked for it; restored from Git"`,
		Args: noArgs,
		RunE: g.withAccount(&audit, &filter.Session, func(c *call, deeds accountReader) error {
			engine, err := teamRules.start(c)
			if err != nil {
				return err
			}
			c.sayIfStepsAreLost()
			findings, err := findingsIn(c, deeds, filter, engine)
			return findingListing.print(c, lists.Each(findings, err))
		}),
	}
	selectionFlags(cmd, &filter.Selection, "happened")
	flags := cmd.Flags()
	flags.Var(nonEmpty(&filter.Rule), "rule", "only the findings of the rule with this `NAME`")
	flags.Var(oneOf(&filter.Severity, finding.Severities), "severity", "only this `SEVERITY` and those above it: "+choices(finding.Severities))
	flags.Var(pathFlag(&filter.Path), "path", pathUsage)
	flags.BoolVar(&filter.Open, "open", false, "only the findings that nobody has reviewed")
	teamRules.add(cmd)
	audit.add(cmd)
	g.remote(cmd).AddCommand(g.remote(g.reviewCommand()))
	return cmd
}

var findingListing = listing[record.Finding]{
	none:   "such finding",
	header: []any{"TIME", "FINDING", "SEVERITY", "SESSION", "PERSON", "OUTCOME", "APPROVAL", "REVIEW", "WHAT"},
	row: func(f record.Finding) []any {
		var approval string
		if f.Approval != nil {
			approval = timeline.DecisionAsSent(f.Approval)
		}
		review, what := "open", f.Summary
		if f.Review != nil {
			review = "by " + f.Review.By
			what += " [note: " + f.Review.Note + "]"
		}
		return []any{f.Time, f.ID, f.Severity, timeline.ShortID(f.Session), timeline.Person(f.Who), f.Outcome, approval, review, what}
	},
}

// findingsIn applies the built-in rules, and those of the engine unless it is nil.
func findingsIn(c *call, deeds accountReader, filter record.FindingFilter, engine *rules.Engine) ([]record.Finding, error) {
	known := finding.BuiltIn()
	if engine != nil {
		known = append(known, engine.Names()...)
	}
	if filter.Rule != "" && !slices.Contains(known, filter.Rule) {
		return nil, usage(fmt.Errorf("%.64q is no rule: use one of %s, or give a team's own with --rules", filter.Rule, strings.Join(known, ", ")))
	}
	builtIn, err := deeds.Findings(c.ctx, filter)
	if err != nil || engine == nil {
		return builtIn, err
	}
	for made, err := range deeds.Calls(c.ctx, record.CallFilter{Selection: filter.Selection}) {
		if err != nil {
			return nil, err
		}
		if err := engine.Add(c.ctx, &made); err != nil {
			return nil, err
		}
	}
	own, err := engine.Findings(c.ctx)
	if err != nil {
		return nil, err
	}
	reviews, err := deeds.Reviews(c.ctx)
	if err != nil {
		return nil, err
	}
	list, err := finding.NewList(filter, reviews)
	if err != nil {
		return nil, err
	}
	list.Add(finding.Found{Findings: slices.Concat(builtIn, own)})
	return list.Finish(time.Time{}), nil // builtIn has the silent hosts already
}

func (g *globals) reviewCommand() *cobra.Command {
	var opts record.ReviewOptions
	var teamRules rulesFlag
	cmd := &cobra.Command{
		Use:   "review FINDING... --note TEXT",
		Short: "Mark findings as reviewed, each by a signed event",
		Long: `Mark findings as reviewed, each by a signed event that has your name and the note. The note is stored
in clear, and goes into evidence. Through a server this needs an admin's token.`,
		Example: `  deedlog findings review force-push:42 force-push:57 --note "own branch, after a rebase"`,
		Args:    command.Args(1, math.MaxInt, "a finding's id; `deedlog findings` lists them"),
		RunE: g.withLedger(func(c *call) error {
			if err := checkFindingsExist(c, teamRules); err != nil {
				return err
			}
			for _, id := range c.args {
				receipt, err := c.to.Review(c.ctx, id, opts)
				if errors.Is(err, record.ErrInvalid) {
					return usage(err)
				}
				if err != nil {
					return err
				}
				err = c.result(map[string]any{"finding": id, "seq": receipt.Seq}, "Marked %s as reviewed, in event %d.", id, receipt.Seq)
				if err != nil {
					return err
				}
			}
			return nil
		}),
	}
	cmd.Flags().Var(nonEmpty(&opts.Note), "note", "a `TEXT` that says what you found, and what came of it")
	cmd.Flags().Var(nonEmpty(&opts.Reviewer), "reviewer", "your `NAME`, on the ledger's own host (default the account)")
	teamRules.add(cmd)
	required(cmd, "note")
	return cmd
}

// checkFindingsExist keeps a slip in an id from passing for a review.
func checkFindingsExist(c *call, teamRules rulesFlag) error {
	for _, id := range c.args {
		if _, _, err := finding.ParseID(id); err != nil {
			return usage(err)
		}
	}
	engine, err := teamRules.start(c)
	if err != nil {
		return err
	}
	deeds, err := c.account()
	if err != nil {
		return err
	}
	findings, err := findingsIn(c, deeds, record.FindingFilter{}, engine)
	if err != nil {
		return err
	}
	for _, id := range c.args {
		if !slices.ContainsFunc(findings, func(f record.Finding) bool { return f.ID == id }) {
			return fmt.Errorf("tenant %s has no finding %s, and nothing was marked\n"+
				"`%s` lists them. One of a team's own rules needs --rules here too", c.tenant, id, c.suggest("findings"))
		}
	}
	return nil
}
