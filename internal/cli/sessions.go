package cli

import (
	"cmp"
	"errors"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

var sessionListing = listing[record.SessionInfo]{
	none:   "such session",
	header: []any{"SESSION", "STATE", "STARTED", "PERSON", "CLIENT", "PROMPTS", "CALLS", "DENIED", "FAILED", "PROJECT", "NOTE"},
	row: func(s record.SessionInfo) []any {
		people := timeline.Person(s.Who)
		if s.People != nil {
			people = strings.Join(s.People, ", ")
		}
		note := timeline.Lost(s.SessionAccount)
		if s.PartOf != "" {
			note = strings.TrimSuffix("part of "+s.PartOf+"; "+note, "; ")
		}
		client := source.TitleOf(s.Client)
		return []any{s.ID, sessionState(s), s.StartedAt, people, client, s.Prompts, s.ToolCalls, s.Denied, s.Failed, s.Project, note}
	},
}

func (g *globals) sessionsCommand() *cobra.Command {
	var selection record.Selection
	var filter record.SessionFilter
	var audit auditFlags
	var all bool
	cmd := &cobra.Command{
		Use:   "sessions [SESSION]",
		Short: "List sessions, or show one as a timeline",
		Example: `  deedlog sessions --person ana@example.com --since 7d
  deedlog sessions --project ./ --min-denied 1
  deedlog sessions 7745bcd5`,
		Args: command.Args(0, 1, ""),
		RunE: g.withAccount(&audit, &selection.Session, func(c *call, deeds accountReader) error {
			if len(c.args) == 1 {
				if selection != (record.Selection{}) || filter != (record.SessionFilter{}) {
					return usage(errors.New("a session's timeline takes no filter; `deedlog calls --session` does"))
				}
				return printTimeline(c, c.args[0], record.TimelineOptions{Chatter: all})
			}
			filter.Session, filter.Person, filter.Client, filter.Host = selection.Session, selection.Person, selection.Client, selection.Host
			filter.Since, filter.Until = selection.Since, selection.Until
			return printSessions(c, deeds.Sessions(c.ctx, filter), all || c.json || filter.Session != "")
		}),
	}
	selectionFlags(cmd, &selection, "started")
	flags := cmd.Flags()
	flags.Var(pathFlag(&filter.Project), "project", "only the sessions that began in or below this `FOLDER`")
	flags.Uint64Var(&filter.MinCalls, "min-calls", 0, "only the sessions with at least `N` tool calls")
	flags.Uint64Var(&filter.MinDenied, "min-denied", 0, "only the sessions with at least `N` denied calls")
	flags.Uint64Var(&filter.MinFailed, "min-failed", 0, "only the sessions with at least `N` failed calls")
	flags.BoolVar(&all, "all", false, "also show a client's chatter about itself, and the sessions that are part of another")
	g.vaultFlags.addForTimeline(cmd)
	audit.add(cmd)
	return cmd
}

func printSessions(c *call, sessions iter.Seq2[record.SessionInfo, error], all bool) error {
	hidden := 0
	err := sessionListing.print(c, func(yield func(record.SessionInfo, error) bool) {
		for s, err := range sessions {
			isOnlyChatter := s.Steps > 0 && s.Chatter == s.Steps && s.State == "" && s.Parts == nil
			if !all && (s.PartOf != "" || isOnlyChatter) {
				hidden++
			} else if !yield(s, err) {
				return
			}
		}
	})
	if hidden > 0 && err == nil {
		c.say("Not shown: %s part of another, or only chatter. Add --all to see them.", usertext.Count(hidden, "session that is", "sessions that are"))
	}
	return err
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

// sayReach warns where an erasure or a hold of a session covers less than `deedlog sessions` suggests. Neither
// takes the start of an id for the whole: a slip would erase, or fail to hold, another session's steps.
func (c *call) sayReach(session string) {
	if session == "" {
		return
	}
	deeds := c.accountOfLedger()
	if id, err := deeds.FindSession(c.ctx, session); err == nil && id != session {
		c.say("Warning: this command needs a session's whole id, such as %s.", id)
	}
	if info, err := deeds.Session(c.ctx, session); err == nil && info.Parts != nil {
		c.say("Warning: this leaves out the steps that are only listed under the session. Name the sessions that have them too: %s.",
			strings.Join(info.Parts, ", "))
	}
}
