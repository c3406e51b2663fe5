package cli

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) eventsCommand() *cobra.Command {
	var filter record.EventFilter
	var audit auditFlags
	var follow bool
	events := listing[record.Entry]{
		none:   "such event",
		header: []any{"SEQ", "RECORDED", "ACTOR", "ACTION", "TARGET", "DETAIL"},
		json:   record.Entry.MarshalJSON,
		row: func(e record.Entry) []any {
			return []any{e.Seq, e.OccurredAt, e.Actor, e.Action, strings.TrimSpace(e.TargetKind + " " + e.TargetID), eventDetail(e)}
		},
	}
	cmd := &cobra.Command{
		Use:   "events",
		Short: "List events",
		Args:  noArgs,
		RunE: g.withSource(&audit, func(c *call) error {
			if follow {
				return c.followEvents(events, filter)
			}
			return events.print(c, c.events(&filter))
		}),
	}
	filterFlags(cmd, &filter)
	cmd.Flags().StringVar(&filter.Action, "action", "", "only the events with this `ACTION`")
	cmd.Flags().StringVar(&filter.Actor, "actor", "", "only the events of this `ACTOR`, with or without a token's id before it")
	cmd.Flags().Uint64Var(&filter.FromSeq, "from-seq", 0, "start at this `SEQ`")
	cmd.Flags().Uint64Var(&filter.ToSeq, "to-seq", 0, "end at this `SEQ`")
	audit.add(cmd)
	addFollowFlag(cmd, &follow, "new events")
	return cmd
}

func eventDetail(e record.Entry) string {
	var op format.FileOp
	var step format.Step
	var read format.VaultReadMeta
	var access format.Access
	switch {
	case e.Action == format.ActionAccess && format.DecodeMeta(e.Meta, &access) == nil:
		return access.Detail()
	case e.Action == format.ActionAuthor && format.DecodeMeta(e.Meta, &access.Author) == nil:
		return access.Name() + " made the next event"
	case e.Action == format.ActionVaultRead && format.DecodeMeta(e.Meta, &read) == nil:
		return read.Detail()
	case strings.HasPrefix(e.Action, format.WorkspacePrefix) && format.DecodeMeta(e.Meta, &op) == nil:
		return strings.TrimSuffix(op.Detail()+": "+op.Error, ": ")
	case strings.HasPrefix(e.Action, format.RunPrefix) && format.DecodeMeta(e.Meta, &step) == nil:
		return strings.TrimSpace(step.Name + " " + step.Detail())
	}
	return ""
}

func (g *globals) stepsCommand() *cobra.Command {
	filter := record.EventFilter{StepsOnly: true}
	var kind string
	var audit auditFlags
	steps := listing[record.Entry]{
		none:   "such step",
		header: []any{"RUN", "STEP", "TIME", "USER", "KIND", "NAME", "STATUS", "DETAIL"},
		json:   stepJSON,
		row:    stepRow,
	}
	cmd := &cobra.Command{
		Use:     "steps [RUN]",
		Short:   "List steps, or find who touched a file or ran a command",
		Example: "  deedlog steps --path src/main.go --since 7d\n  deedlog steps --command 'git push --force'",
		Args:    command.Args(0, 1, ""),
		RunE: g.withSource(&audit, func(c *call) (err error) {
			if len(c.args) == 1 {
				filter.Run, err = parseRunID(c.args[0])
				if err != nil {
					return err
				}
			}
			if kind != "" {
				if err := format.CheckStepKind(kind); err != nil {
					return usage(err)
				}
				filter.Action = format.RunPrefix + kind
			}
			if err := steps.print(c, c.events(&filter)); err != nil {
				return err
			}
			return sayLimits(c, filter)
		}),
	}
	filterFlags(cmd, &filter)
	cmd.Flags().StringVar(&kind, "kind", "", "only the steps of this `KIND`, such as prompt or tool_call")
	cmd.Flags().Var(nonEmpty(&filter.Name), "tool", "only the steps of the tool with this `NAME`")
	cmd.Flags().Var(nonEmpty(&filter.CallID), "call", "only the steps of the call with this `ID`, from every source")
	cmd.Flags().Var(nonEmpty(&filter.Command), "command", "only the steps that commit to exactly this shell `COMMAND`")
	audit.add(cmd)
	return cmd
}

func stepKind(e record.Entry) string { return strings.TrimPrefix(e.Action, format.RunPrefix) }

func stepJSON(e record.Entry) ([]byte, error) {
	if e.Meta != nil {
		return e.Meta, nil
	}
	run := format.Subject{TargetKind: e.TargetKind, TargetID: e.TargetID}.Run()
	return json.Marshal(map[string]any{"run": run, "kind": stepKind(e), "erased": e.ErasedBy != 0}, json.Deterministic(true))
}

func stepRow(e record.Entry) []any {
	var step format.Step
	if format.DecodeMeta(e.Meta, &step) != nil {
		return []any{e.TargetID, "", "", "", stepKind(e), "", "", timeline.Lack(e.ErasedBy)}
	}
	when, _ := format.ParseTimestamp(step.Time)
	// The server's mark stands beside the kind, since a sender chooses the words of the columns around it.
	kind := step.Kind
	if step.Gateway != "" {
		kind += " (gateway " + step.Gateway + ")"
	}
	return []any{step.Run, step.Index, when, whoDid(step), kind, step.Name, step.Status, step.Detail()}
}

// whoDid names a step's user and host, and the owner that sent it if that is someone else.
func whoDid(step format.Step) string {
	user := strings.TrimSpace(who(step.User, step.Shared().Host))
	switch {
	case step.Owner == "" || step.Owner == step.User:
		return user
	case step.Relay:
		return strings.TrimSpace(user + " via " + step.Owner)
	case step.User == "":
		return who(step.Owner, step.Shared().Host)
	}
	return step.Owner + " as " + user
}

// sayLimits keeps an empty answer from being taken for proof that nothing happened.
func sayLimits(c *call, filter record.EventFilter) error {
	if filter.Command != "" {
		c.say("Note: only a command that is the same to the byte is found, and not one that is part of a longer one or was erased.")
	}
	if filter.Path == "" {
		return nil
	}
	c.say("Note: this finds the steps that name the file. `%s` also finds what changed it unnamed.",
		c.suggest("calls --path "+shellQuote(filter.Path)))
	fileOps := 0
	filter.StepsOnly = false
	for _, op := range []string{"write", "mkdir", "move", "delete"} {
		filter.Action = format.WorkspacePrefix + op
		for _, err := range c.from.Events(c.ctx, filter) {
			if err != nil {
				return err
			}
			fileOps++
		}
	}
	if fileOps > 0 {
		c.say("It is also named by %s: see `%s`.", usertext.Count(fileOps, "workspace operation", "workspace operations"),
			c.suggest("events --path "+shellQuote(filter.Path)))
	}
	return nil
}
