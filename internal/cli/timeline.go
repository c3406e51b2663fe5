package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/timeline"
)

func (g *globals) sessionsCommand() *cobra.Command {
	sessions := listing[deedlog.SessionInfo]{
		none:   "session",
		header: []any{"SESSION", "STATE", "SOURCES", "RUNS", "STEPS", "LAST RECORDED"},
		row: func(s deedlog.SessionInfo) []any {
			return []any{s.ID, sessionState(s), strings.Join(s.Sources, ", "), len(s.Runs), s.Steps, s.LastAt}
		},
	}
	return &cobra.Command{
		Use:   "sessions [SESSION]",
		Short: "List sessions, or show one as a timeline",
		Args:  command.Args(0, 1, ""),
		RunE: g.withLedger(func(c *call) error {
			if len(c.args) == 1 {
				return printTimeline(c, c.args[0])
			}
			return sessions.print(c, c.to.Sessions(c.ctx, deedlog.SessionFilter{}))
		}),
	}
}

func sessionState(s deedlog.SessionInfo) string {
	if s.Detail == "" || s.State == "running" {
		return s.State
	}
	return s.State + " (" + strings.ReplaceAll(s.Detail, "-", " ") + ")"
}

func (g *globals) runsCommand() *cobra.Command {
	var filter deedlog.RunFilter
	runs := listing[deedlog.RunInfo]{
		none:   "such run",
		header: []any{"RUN", "SESSION", "SOURCE", "STEPS", "STATE", "RECORDED"},
		row: func(r deedlog.RunInfo) []any {
			state := "open"
			if r.End == "idle" {
				state = "sealed (no end seen)"
			} else if r.Sealed {
				state = "sealed (" + r.End + ")"
			}
			return []any{r.ID, r.Session, r.Source, r.Steps, state, r.OpenedAt}
		},
	}
	cmd := &cobra.Command{
		Use:   "runs [RUN]",
		Short: "List runs, or show a run's session as a timeline",
		Args:  command.Args(0, 1, ""),
		RunE: g.withLedger(func(c *call) error {
			if len(c.args) == 1 {
				return printTimelineOfRun(c, c.args[0])
			}
			if err := runs.print(c, c.to.Runs(c.ctx, filter)); err != nil || c.json || filter != (deedlog.RunFilter{Session: filter.Session}) {
				return err
			}
			if _, err := c.to.Session(c.ctx, filter.Session); err == nil {
				fmt.Fprintln(c.cmd.OutOrStdout())
				return printTimeline(c, filter.Session)
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&filter.Session, "session", "", "only the runs of this `SESSION`, and then its timeline")
	cmd.Flags().StringVar(&filter.Source, "source", "", "only the runs from this `SOURCE`")
	cmd.Flags().BoolVar(&filter.OpenOnly, "open", false, "only the runs that are not sealed")
	return cmd
}

func printTimelineOfRun(c *call, arg string) error {
	id, err := parseRunID(arg)
	if err != nil {
		return err
	}
	for run, err := range c.to.Runs(c.ctx, deedlog.RunFilter{FromID: id}) {
		if err != nil {
			return err
		} else if run.ID != id {
			break
		}
		return printTimeline(c, run.Session)
	}
	return fmt.Errorf("tenant %s has no run %d; `%s` lists them", c.tenant, id, c.suggest("runs"))
}

func printTimeline(c *call, session string) error {
	rows, err := timeline.Of(c.ctx, c.to, session)
	info, infoErr := c.to.Session(c.ctx, session)
	// File operations may name a session that has no run and no history.
	if err != nil || session == "" || len(rows) == 0 && infoErr != nil {
		return cmp.Or(err, infoErr)
	}
	if !c.json {
		var people, tokens []string
		for _, row := range rows {
			if name := who(row.User, row.Host); name != "" && !slices.Contains(people, name) {
				people = append(people, name)
			}
			tokens = append(tokens, row.Tokens...)
		}
		title := "Session " + session
		if info.State != "" {
			title += " is " + sessionState(info)
		}
		if len(people) > 0 {
			title += ". It ran as " + strings.Join(people, ", ")
		}
		if slices.Sort(tokens); len(tokens) > 0 {
			title += ". It was sent by " + strings.Join(slices.Compact(tokens), " and ")
		}
		if err := c.result(nil, "%s.", title); err != nil {
			return err
		}
	}
	return listing[*timeline.Row]{
		none:   "step in this session",
		header: []any{"TIME", "WHAT", "OUTCOME", "APPROVAL", "SEEN BY", "DETAIL"},
		row:    timelineRow,
	}.print(c, each(rows, nil))
}

func who(user, host string) string {
	if host == "" {
		return user
	}
	return user + " on " + host
}

func timelineRow(r *timeline.Row) []any {
	what := strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(r.Kind, "other"), "_", " ") + " " + r.Name)
	outcome := r.Outcome
	if r.ExitCode != nil && *r.ExitCode != 0 {
		outcome += fmt.Sprintf(" (exit %d)", *r.ExitCode)
	}
	return []any{r.Time, what, outcome, r.Approval, strings.Join(r.Sources, ", "), format.WithAgent(r.Detail, r.Agent)}
}
