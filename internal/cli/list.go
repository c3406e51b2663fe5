package cli

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/command"
	"github.com/deedlog/deedlog/internal/format"
)

func (g *globals) runsCommand() *cobra.Command {
	var filter deedlog.RunFilter
	runs := listing[deedlog.RunInfo]{
		none:   "such run",
		header: []any{"RUN", "SESSION", "SOURCE", "STEPS", "STATE", "RECORDED"},
		row: func(r deedlog.RunInfo) []any {
			state := "open"
			if r.Sealed {
				state = "sealed (" + r.End + ")"
			}
			return []any{r.ID, r.Session, r.Source, r.Steps, state, r.OpenedAt}
		},
	}
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List runs",
		Args:  noArgs,
		RunE:  g.withLedger(func(c *call) error { return runs.print(c, c.ledger.Runs(c.ctx, c.tenant, filter)) }),
	}
	cmd.Flags().StringVar(&filter.Session, "session", "", "only the runs of this `SESSION`")
	cmd.Flags().StringVar(&filter.Source, "source", "", "only the runs from this `SOURCE`")
	cmd.Flags().BoolVar(&filter.OpenOnly, "open", false, "only the runs that are not sealed")
	return cmd
}

func (g *globals) eventsCommand() *cobra.Command {
	var filter deedlog.EventFilter
	events := listing[deedlog.Entry]{
		none:   "such event",
		header: []any{"SEQ", "RECORDED", "ACTOR", "ACTION", "TARGET"},
		json:   deedlog.Entry.MarshalJSON,
		row: func(e deedlog.Entry) []any {
			return []any{e.Seq, e.OccurredAt, e.Actor, e.Action, strings.TrimSpace(e.TargetKind + " " + e.TargetID)}
		},
	}
	cmd := &cobra.Command{
		Use:   "events",
		Short: "List events",
		Args:  noArgs,
		RunE:  g.withLedger(func(c *call) error { return events.print(c, c.ledger.Events(c.ctx, c.tenant, filter)) }),
	}
	filterFlags(cmd, &filter)
	cmd.Flags().StringVar(&filter.Action, "action", "", "only the events with this `ACTION`")
	cmd.Flags().StringVar(&filter.Actor, "actor", "", "only the events of this `ACTOR`")
	cmd.Flags().Uint64Var(&filter.FromSeq, "from-seq", 0, "start at this `SEQ`")
	cmd.Flags().Uint64Var(&filter.ToSeq, "to-seq", 0, "end at this `SEQ`")
	return cmd
}

func filterFlags(cmd *cobra.Command, filter *deedlog.EventFilter) {
	cmd.Flags().Uint64Var(&filter.Run, "run", 0, "only this `RUN`")
	cmd.Flags().StringVar(&filter.Session, "session", "", "only the runs of this `SESSION`")
	cmd.Flags().Var(periodFlag(&filter.Period), "period", "only what was recorded in this `PERIOD`, such as 2026-Q2")
}

func (g *globals) stepsCommand() *cobra.Command {
	filter := deedlog.EventFilter{StepsOnly: true}
	var kind string
	steps := listing[deedlog.Entry]{
		none:   "such step",
		header: []any{"RUN", "STEP", "TIME", "KIND", "NAME", "STATUS", "DETAIL"},
		json:   stepJSON,
		row:    stepRow,
	}
	cmd := &cobra.Command{
		Use:   "steps [RUN]",
		Short: "List steps",
		Args:  command.Args(0, 1, ""),
		RunE: g.withLedger(func(c *call) (err error) {
			if len(c.args) == 1 {
				if filter.Run, err = parseRunID(c.args[0]); err != nil {
					return err
				}
			}
			if kind != "" {
				if err := format.CheckStepKind(kind); err != nil {
					return usage(err)
				}
				filter.Action = format.RunPrefix + kind
			}
			return steps.print(c, c.ledger.Events(c.ctx, c.tenant, filter))
		}),
	}
	filterFlags(cmd, &filter)
	cmd.Flags().StringVar(&kind, "kind", "", "only the steps of this `KIND`, such as prompt or tool_call")
	return cmd
}

func stepKind(e deedlog.Entry) string { return strings.TrimPrefix(e.Action, format.RunPrefix) }

func stepJSON(e deedlog.Entry) ([]byte, error) {
	if e.Meta != nil {
		return e.Meta, nil
	}
	run := format.Subject{TargetKind: e.TargetKind, TargetID: e.TargetID}.Run()
	return json.Marshal(map[string]any{"run": run, "kind": stepKind(e), "erased": e.ErasedBy != 0}, json.Deterministic(true))
}

func stepRow(e deedlog.Entry) []any {
	var step format.Step
	if format.DecodeMeta(e.Meta, &step) != nil {
		lack := "(details missing)"
		if e.ErasedBy != 0 {
			lack = fmt.Sprintf("(erased by event %d)", e.ErasedBy)
		}
		return []any{e.TargetID, "", "", stepKind(e), "", "", lack}
	}
	when, _ := format.ParseTimestamp(step.Time)
	return []any{step.Run, step.Index, when, step.Kind, step.Name, step.Status, step.Detail()}
}
