package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/upkeep"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) sealCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "seal (RUN | --all)",
		Short: "Seal open runs",
		Args:  command.Args(0, 1, ""),
		RunE: g.withLedger(func(c *call) error {
			if all == (len(c.args) == 1) {
				return usage(fmt.Errorf("name one run or give --all; `%s` lists the open ones", c.suggest("runs --open")))
			}
			if all && c.client != nil {
				return usage(errors.New("a token seals only its own runs, one at a time; the server seals the idle ones"))
			}
			if all {
				return sealAll(c)
			}
			id, err := parseRunID(c.args[0])
			if err != nil {
				return err
			}
			return seal(c, id)
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "seal every open run of the tenant")
	return cmd
}

func seal(c *call, id uint64) error {
	receipt, err := c.to.Seal(c.ctx, id, "closed")
	if err != nil {
		return err
	}
	sealed := map[string]any{"run": id, "seq": receipt.Seq, "hash": format.Hash(receipt.Hash)}
	return c.result(sealed, "Sealed run %d as event %d.", id, receipt.Seq)
}

func sealAll(c *call) error {
	var failures []error
	open := 0
	for run, err := range c.to.Runs(c.ctx, record.RunFilter{OpenOnly: true}) {
		if err != nil {
			return err
		}
		open++
		if run.Steps == 0 {
			c.say("Run %d has no step yet, so it stays open.", run.ID)
			continue
		}
		err := seal(c, run.ID)
		if errors.Is(err, record.ErrStale) {
			return err
		}
		if err != nil && !errors.Is(err, record.ErrSealed) {
			failures = append(failures, err)
		}
	}
	if open == 0 {
		c.say("No run is open.")
	}
	return errors.Join(failures...)
}

// sealIdle seals the idle runs of the live sources, in the given tenants or else in all.
func sealIdle(c *call, named []string, idle time.Duration) error {
	if idle < 0 {
		return usage(errors.New("--idle must not be negative"))
	}
	tenants, err := c.ledger.LiveTenants(c.ctx)
	if err != nil {
		return err
	}
	sealed, open := 0, 0
	for _, name := range tenants {
		if len(named) > 0 && !slices.Contains(named, name) {
			continue
		}
		t, err := c.ledger.Tenant(name, ledger.Host())
		if err != nil {
			return err
		}
		for _, source := range source.Live() {
			runs, err := upkeep.SealIdle(c.ctx, t, source, idle)
			sealed += len(runs)
			if err != nil {
				// What is sound can still be handed over, and the export says if it cannot.
				c.say("Warning: idle runs of %s stay open: %v", source, err)
				continue
			}
			for _, err := range t.Runs(c.ctx, record.RunFilter{Source: source, OpenOnly: true}) {
				if err != nil {
					return err
				}
				open++
			}
		}
	}
	if sealed > 0 {
		c.say(`Sealed %s as "no end seen".`, usertext.Count(sealed, "idle run", "idle runs"))
	}
	if open > 0 {
		c.say("Still open, with a step in the last %v: %s. Add --idle 0 to seal those too.",
			idle, usertext.Count(open, "live run", "live runs"))
	}
	return nil
}
