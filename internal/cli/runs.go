package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

var runListing = listing[evidence.Run]{
	none:   "such run",
	header: []any{"RUN", "SESSION", "SOURCE", "STEPS", "STATE", "RECORDED"},
	row: func(r evidence.Run) []any {
		state := r.State()
		if r.BegunEarlier {
			state += ", begun earlier"
		}
		return []any{r.ID, r.Session, r.Source, r.Steps, state, r.OpenedAt}
	},
}

// sampleFlags draw runs from the verified population.
type sampleFlags struct {
	n    int
	seed string
}

func (s *sampleFlags) add(cmd *cobra.Command, what string) {
	cmd.Flags().IntVar(&s.n, "sample", 0, what+" `N` runs, drawn from all that verification finds in the period")
	cmd.Flags().Var(nonEmpty(&s.seed), "seed", "the `TEXT` that decides the sample (default a new one)")
}

// picker returns nil if no sample is asked for.
func (s *sampleFlags) picker(c *call) (*evidence.Picker, error) {
	asked := c.cmd.Flags().Changed("sample")
	switch {
	case !asked && s.seed == "":
		return nil, nil
	case s.n < 1:
		return nil, usage(errors.New("a sample needs --sample N, with N at least 1"))
	case s.seed == "":
		s.seed = rand.Text()[:12]
	}
	return evidence.Sample(s.n, s.seed), nil
}

func (g *globals) runsCommand() *cobra.Command {
	var filter record.RunFilter
	var audit auditFlags
	var sample sampleFlags
	cmd := &cobra.Command{
		Use:     "runs [RUN]",
		Short:   "List or sample runs, or show a run's session as a timeline",
		Example: "  deedlog runs --source claude-hook\n  deedlog runs --sample 25 --seed audit-7 --evidence q2.zip --trust trust.json",
		Args:    command.Args(0, 1, ""),
		RunE: g.withSource(&audit, func(c *call) error {
			pick, err := sample.picker(c)
			if err != nil {
				return err
			}
			if len(c.args) == 1 {
				periodOfLedger := audit.period != "" && audit.path == ""
				if pick != nil || periodOfLedger {
					return usage(errors.New("a run's timeline takes no --sample, and from a ledger no --period"))
				}
				return printTimelineOfRun(c, c.args[0])
			}

			if err := c.expandSession(&filter.Session); err != nil {
				return err
			}
			needsVerifying := audit.path != "" || audit.period != "" || pick != nil
			if needsVerifying {
				err = printVerifiedRuns(c, filter, pick, sample.seed)
			} else {
				err = printRuns(c, filter)
			}
			if err != nil {
				return err
			}

			onlySession := filter.Session != "" && filter == record.RunFilter{Session: filter.Session}
			if c.json || pick != nil || !onlySession {
				return nil
			}
			return printTimelineIfAny(c, filter.Session)
		}),
	}
	cmd.Flags().StringVar(&filter.Session, "session", "", "only the runs of this `SESSION`, and then its timeline")
	cmd.Flags().StringVar(&filter.Source, "source", "", "only the runs from this `SOURCE`")
	cmd.Flags().BoolVar(&filter.OpenOnly, "open", false, "only the runs that are not sealed")
	sample.add(cmd, "only")
	g.vaultFlags.addForTimeline(cmd)
	audit.add(cmd)
	return cmd
}

func printTimelineIfAny(c *call, session string) error {
	deeds, err := c.account()
	if err != nil {
		return err
	}
	_, err = deeds.Session(c.ctx, session)
	if errors.Is(err, record.ErrNotFound) {
		return nil
	}
	fmt.Fprintln(c.cmd.OutOrStdout())
	return printTimeline(c, session, record.TimelineOptions{})
}

func printRuns(c *call, filter record.RunFilter) error {
	return runListing.print(c, func(yield func(evidence.Run, error) bool) {
		for run, err := range c.to.Runs(c.ctx, filter) {
			if !yield(evidence.Run{RunInfo: run}, err) {
				return
			}
		}
	})
}

func printVerifiedRuns(c *call, filter record.RunFilter, pick *evidence.Picker, seed string) error {
	ev, err := c.list()
	if err != nil {
		return err
	}
	runs, err := ev.Runs(c.ctx, filter, pick)
	if err == nil && pick != nil {
		c.say("Drawn with --seed %s: %d of %s.", shellQuote(seed), len(runs), usertext.Count(pick.Of, "run", "runs"))
	}
	return runListing.print(c, lists.Each(runs, err))
}

func printTimelineOfRun(c *call, arg string) error {
	id, err := parseRunID(arg)
	if err != nil {
		return err
	}
	if c.audit.path != "" {
		return printVerifiedTimeline(c, id)
	}
	for run, err := range c.to.Runs(c.ctx, record.RunFilter{FromID: id}) {
		if err != nil {
			return err
		}
		if run.ID != id {
			break
		}
		return printTimeline(c, run.Session, record.TimelineOptions{})
	}
	return fmt.Errorf("tenant %s has no run %d; `%s` lists them", c.tenant, id, c.suggest("runs"))
}

func printVerifiedTimeline(c *call, id uint64) error {
	ev, err := c.list()
	if err != nil {
		return err
	}
	runs, err := ev.Runs(c.ctx, record.RunFilter{}, evidence.Named([]uint64{id}))
	switch {
	case err != nil:
		return err
	case len(runs) == 0:
		return fmt.Errorf("the evidence has no run %d; `%s` lists them", id, c.suggest("runs"))
	case slices.ContainsFunc(runs, func(r evidence.Run) bool { return r.Session == "" }):
		return fmt.Errorf("run %d began before the evidence and ends after it, so its session is not known; `%s` lists its steps",
			id, c.suggest(fmt.Sprint("steps ", id)))
	}
	return printTimeline(c, runs[0].Session, record.TimelineOptions{})
}
