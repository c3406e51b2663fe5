package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) sessionsCommand() *cobra.Command {
	sessions := listing[record.SessionInfo]{
		none:   "session",
		header: []any{"SESSION", "STATE", "SOURCES", "RUNS", "STEPS", "LAST RECORDED"},
		row: func(s record.SessionInfo) []any {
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
			return sessions.print(c, c.to.Sessions(c.ctx, record.SessionFilter{}))
		}),
	}
}

// sessionState gives each sender's state, where several have created the session.
func sessionState(s record.SessionInfo) string {
	if len(s.LifeCycles) == 0 {
		return stateText(s.State, s.Detail)
	}
	var states []string
	for _, cycle := range s.LifeCycles {
		states = append(states, stateText(cycle.State, cycle.Detail)+" for "+cmp.Or(cycle.Token, "the ledger's host"))
	}
	return strings.Join(states, ", ")
}

func stateText(state, detail string) string {
	if detail == "" || state == "running" {
		return state
	}
	return state + " (" + strings.ReplaceAll(detail, "-", " ") + ")"
}

func printTimeline(c *call, session string) error {
	rows, err := timeline.Of(c.ctx, c.from, session)
	if err != nil {
		return err
	}
	info, err := c.from.Session(c.ctx, session)
	// File operations may name a session that has no run and no history.
	isUnknown := err != nil && len(rows) == 0
	if isUnknown || session == "" {
		return err
	}
	if !c.json {
		if err := c.result(nil, "%s.", timelineTitle(session, info, rows)); err != nil {
			return err
		}
	}
	return listing[*timeline.Row]{
		none:   "step in this session",
		header: []any{"TIME", "WHAT", "OUTCOME", "APPROVAL", "SEEN BY", "DETAIL"},
		row:    timelineRow,
	}.print(c, each(rows, nil))
}

// timelineTitle says what state a session is in, who it ran as, and who sent it.
func timelineTitle(session string, info record.SessionInfo, rows []*timeline.Row) string {
	var people, tokens, owners []string
	for _, row := range rows {
		if name := who(row.User, row.Host); name != "" && !slices.Contains(people, name) {
			people = append(people, name)
		}
		tokens = append(tokens, row.Tokens...)
		owners = append(owners, row.Owners...)
	}
	slices.Sort(tokens)
	slices.Sort(owners)
	title := "Session " + session
	if info.State != "" {
		title += " is " + sessionState(info)
	}
	if len(people) > 0 {
		title += ". It ran as " + strings.Join(people, ", ")
	}
	if len(tokens) > 0 {
		title += ". It was sent by " + strings.Join(slices.Compact(tokens), " and ")
	}
	if len(owners) > 0 {
		title += ", for " + strings.Join(slices.Compact(owners), " and ")
	}
	return title
}

func who(user, host string) string {
	if host == "" {
		return user
	}
	return user + " on " + host
}

func timelineRow(r *timeline.Row) []any {
	return []any{r.Time, r.What(), r.Result(), r.Approval, strings.Join(r.Sources, ", "), format.WithAgent(r.Detail, r.Agent)}
}
