package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) holdCommand() *cobra.Command {
	return parent("hold", "Manage legal holds, which block erasure", g.holdPlaceCommand(), g.holdLiftCommand(), g.holdListCommand())
}

func (g *globals) holdPlaceCommand() *cobra.Command {
	var scope record.Scope
	var note string
	var all bool
	cmd := &cobra.Command{
		Use:     "place",
		Short:   "Keep events from being erased, later ones too",
		Example: `  deedlog hold place --person ana@example.com --note "matter 2026-117"`,
		Args:    noArgs,
		RunE: g.withLedger(func(c *call) error {
			hasScope := scope != record.Scope{}
			if all == hasScope { // both, or neither
				return usage(errors.New("say what to hold: --run, --session or --person, or else --all"))
			}
			c.sayReach(scope.Session)
			id, err := erase.PlaceHold(c.ctx, c.local, scope, note)
			if err != nil {
				return err
			}
			err = c.result(map[string]uint64{"hold": id}, "Placed hold %d on %s.", id, scopeText(scope))
			if !all {
				sayCoverage(c, scope)
			}
			return err
		}),
	}
	scopeFlags(cmd, &scope)
	cmd.Flags().BoolVar(&all, "all", false, "every event of the tenant")
	cmd.Flags().StringVar(&note, "note", "", "a `TEXT` such as the matter's number")
	return cmd
}

// sayCoverage keeps a misspelled name from passing for a hold on something.
func sayCoverage(c *call, scope record.Scope) {
	plan, err := erase.Erase(c.ctx, c.local, record.EraseOptions{Scope: scope, Mentions: scope.Person != "", DryRun: true, SkipHeld: true})
	switch {
	case err != nil:
		c.say("Warning: it may cover no event so far: %v", err)
	case plan.Held == 0:
		c.say("Warning: it covers no event so far. Check the spelling.")
	default:
		c.say("It covers %s of tenant %s so far.", usertext.Count(plan.Held, "event", "events"), c.tenant)
	}
	if len(plan.UnnamedRuns) > 0 {
		c.say("Warning: it may not cover %s, in which no person is named, as after an import without --user. "+
			"Hold what is this person's by --run or --session.",
			format.RangesOf(plan.UnnamedRuns).Named("run"))
	}
}

func scopeText(s record.Scope) string {
	var parts []string
	if s.Run != 0 {
		parts = append(parts, fmt.Sprint("run ", s.Run))
	}
	if s.Session != "" {
		parts = append(parts, "session "+s.Session)
	}
	if s.Person != "" {
		parts = append(parts, "person "+s.Person)
	}
	return cmp.Or(strings.Join(parts, ", "), "the whole tenant")
}

func (g *globals) holdLiftCommand() *cobra.Command {
	const aHold = "a hold's number; `deedlog hold list` lists them"
	var note string
	cmd := &cobra.Command{
		Use:   "lift HOLD",
		Short: "End a hold",
		Args:  command.Args(1, 1, aHold),
		RunE: g.withLedger(func(c *call) error {
			id, err := parseID(c.args[0], aHold)
			if err != nil {
				return err
			}
			lifted, err := erase.LiftHold(c.ctx, c.local, id, note)
			if err != nil {
				return err
			}
			return c.result(map[string]uint64{"hold": id, "lifted_by": lifted.Seq}, "Lifted hold %d, as event %d.", id, lifted.Seq)
		}),
	}
	cmd.Flags().StringVar(&note, "note", "", "a `TEXT` that says why")
	return cmd
}

func (g *globals) holdListCommand() *cobra.Command {
	holds := listing[record.Hold]{
		none:   "hold",
		header: []any{"HOLD", "PLACED", "STATE", "ON", "NOTE"},
		row: func(h record.Hold) []any {
			state, on := "in force", scopeText(h.Scope)
			if h.LiftedBy != 0 {
				state = fmt.Sprint("lifted by event ", h.LiftedBy)
			}
			switch {
			case h.Unreadable && h.LiftedBy != 0:
				on = "(no details)"
			case h.Unreadable:
				on += ", for its record is damaged"
			}
			return []any{h.ID, h.PlacedAt, state, on, h.Note}
		},
	}
	return &cobra.Command{
		Use:   "list",
		Short: "List holds, lifted ones too",
		Args:  noArgs,
		RunE:  g.withLedger(func(c *call) error { return holds.print(c, lists.Each(erase.Holds(c.ctx, c.local))) }),
	}
}
