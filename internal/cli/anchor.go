package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/anchoring"
	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) anchorCommand() *cobra.Command {
	f := anchorFlags{chain: anchoring.Chain{Deploy: true}}
	var opts record.AnchorOptions
	cmd := &cobra.Command{
		Use:   "anchor",
		Short: "Have a time authority, witnesses or a chain vouch for a checkpoint",
		Long: `Sign a checkpoint, have each service that is named vouch for it, and record that. The
ledger's witnesses are always asked. The first success adds a root, a witness or a
contract to the trust file; where that has no contract on the chain, one is deployed.

A service that fails gets no anchor, and does not hold up the others.`,
		Example: `  deedlog anchor --tsa https://tsa.example.com --tsa-root root.pem
  deedlog anchor --witness https://witness.example.com --witness-key "$(cat witness.key)"
  deedlog anchor --evm https://node.example.com --evm-key account.key`,
		Args: noArgs,
		RunE: g.withLedger(func(c *call) error {
			pins, err := anchoring.Pins(c.ledger)
			if err != nil {
				return err
			}
			hasWitnesses := slices.ContainsFunc(pins, func(p record.Pin) bool { return p.Type == format.AnchorWitness })
			services, err := f.services(c, hasWitnesses)
			switch {
			case err != nil:
				return err
			case len(services) == 0:
				return usage(errors.New("name a service, with --tsa, --witness or --evm; `deedlog anchor --help` shows how"))
			case opts.Timeout <= 0:
				return usage(errors.New("--timeout must be more than 0"))
			}
			return anchor(c, services, opts)
		}),
	}
	f.add(cmd)
	cmd.Flags().DurationVar(&opts.Timeout, "timeout", outbound.Timeout, "wait this `TIME` for an answer, and ten times that for a block")
	cmd.AddCommand(g.anchorListCommand(), g.anchorStatusCommand(), g.anchorRemoveCommand())
	return cmd
}

func anchor(c *call, services []anchoring.Service, opts record.AnchorOptions) error {
	anchors := []*record.Anchored{}
	var failures []error
	before, _ := c.ledger.Trust(c.ctx) // if that fails, so does what follows
	for _, s := range services {
		bar := command.NewBar(c.cmd, "Verifying new events")
		opts.Progress = bar.Set
		a, err := anchoring.Anchor(c.ctx, c.local, s, opts)
		bar.Close()
		if err != nil {
			isRepeat := slices.ContainsFunc(failures, func(earlier error) bool { return earlier.Error() == err.Error() })
			if !isRepeat {
				failures = append(failures, err)
			}
			continue
		}
		c.warn(a.Warnings)
		if a.Disputed {
			failures = append(failures, errors.New("the anchor is recorded, but a witness has seen another history; find out why"))
		}
		anchors = append(anchors, a)
		if !c.json {
			events := usertext.Count(a.Size, "event", "events")
			if err := c.result(nil, "Anchored %s of tenant %s with %s.", events, c.tenant, a.By); err != nil {
				return err
			}
		}
	}
	if c.json && len(anchors) > 0 {
		failures = append(failures, command.JSON(c.cmd.OutOrStdout(), map[string]any{"tenant": c.tenant, "anchors": anchors}))
	}
	if after, _ := c.ledger.Trust(c.ctx); !slices.Equal(before, after) {
		c.keysChanged()
	}
	return errors.Join(failures...)
}

func (g *globals) anchorListCommand() *cobra.Command {
	pins := listing[record.Pin]{
		none:   "timestamp root, witness or contract",
		header: []any{"TYPE", "NAME", "ABOUT"},
		row:    func(p record.Pin) []any { return []any{p.Type, p.Name, p.About} },
	}
	return &cobra.Command{
		Use:   "list",
		Short: "List the roots, witnesses and contracts that the trust file has",
		Args:  noArgs,
		RunE:  g.withLedger(func(c *call) error { return pins.print(c, lists.Each(anchoring.Pins(c.ledger))) }),
	}
}

func (g *globals) anchorStatusCommand() *cobra.Command {
	states := listing[record.AnchorState]{
		none:   "anchor",
		header: []any{"TYPE", "COVERS", "RECORDED", "WAITING"},
		row: func(s record.AnchorState) []any {
			waiting := "nothing"
			if !s.WaitingSince.IsZero() {
				waiting = fmt.Sprint("events, for ", time.Since(s.WaitingSince).Round(time.Second))
			}
			return []any{s.Type, s.Size, s.At, waiting}
		},
	}
	return &cobra.Command{
		Use:   "status",
		Short: "Show the tenant's newest anchor of each type, and what waits for the next",
		Args:  noArgs,
		RunE: g.withLedger(func(c *call) error {
			return states.print(c, func(yield func(record.AnchorState, error) bool) {
				for _, kind := range format.AnchorTypes {
					s, err := anchoring.State(c.ctx, c.local, kind)
					if err == nil && s.Size == 0 {
						continue
					}
					if !yield(s, err) {
						return
					}
				}
			})
		}),
	}
}

func (g *globals) anchorRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "remove NAME",
		Short: "Remove a root, a witness or a contract from the trust file",
		Long: `Remove a root, a witness or a contract from the trust file. Under the new one its
anchors prove nothing, so keep a root that has only gone out of use.`,
		Args: command.Args(1, 1, "what to remove, as `deedlog anchor list` does"),
		RunE: g.withLedger(func(c *call) error {
			if err := anchoring.Unpin(c.ctx, c.ledger, c.args[0]); err != nil {
				return err
			}
			defer c.keysChanged()
			return c.result(map[string]string{"removed": c.args[0]}, "Removed %s.", c.args[0])
		}),
	}
}
