package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/sys/lists"
)

func (g *globals) forwardingCommand() *cobra.Command {
	return parent("forwarding", "See how far each sink has got, or forget one", g.forwardingListCommand(), g.forwardingForgetCommand())
}

// A sinkProgress says how far one tenant has been forwarded to one sink.
type sinkProgress struct {
	Sink         string    `json:"sink"`
	Tenant       string    `json:"tenant"`
	UpTo         uint64    `json:"upto"`
	Waiting      uint64    `json:"waiting"`
	WaitingSince time.Time `json:"waiting_since,omitzero"`
}

var sinkListing = listing[sinkProgress]{
	header: []any{"SINK", "TENANT", "UP TO EVENT", "EVENTS WAITING", "SINCE"},
	row:    func(p sinkProgress) []any { return []any{p.Sink, p.Tenant, p.UpTo, p.Waiting, p.WaitingSince} },
}

func (g *globals) forwardingListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List how far each tenant has been forwarded to each sink",
		Args:  noArgs,
		RunE: g.withLedger(func(c *call) error {
			all, err := progressOfSinks(c)
			if err == nil && all == nil {
				c.say("Nothing has been forwarded, and nothing is waiting. `deedlog serve --help` shows how to add a sink.")
				return nil
			}
			return sinkListing.print(c, lists.Each(all, err))
		}),
	}
}

func progressOfSinks(c *call) (all []sinkProgress, err error) {
	sinks, err := c.ledger.Store.Sinks(c.ctx)
	if err != nil {
		return nil, err
	}
	for _, sink := range sinks {
		cursors, err := c.ledger.Store.Cursors(c.ctx, sink)
		if err != nil {
			return nil, err
		}
		for _, cursor := range cursors {
			if c.tenantNamed && cursor.Tenant != c.tenant {
				continue
			}
			backlog, err := c.ledger.Store.BacklogOf(c.ctx, cursor)
			if err != nil {
				return nil, err
			}
			all = append(all, sinkProgress{sink, cursor.Tenant, cursor.UpTo, backlog.Events, backlog.Since})
		}
	}
	return all, nil
}

func (g *globals) forwardingForgetCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "forget SINK",
		Short: "Forget how far a sink has got, in every tenant",
		Long: `Forget how far a sink has got, in every tenant. What is waiting for it is then not sent.

A server that forwards to that sink takes it for a new one: it begins with the next event,
or with the first if it has --forward-history.`,
		Example: "  deedlog forwarding forget splunk",
		Args:    command.Args(1, 1, "a sink; `deedlog forwarding list` shows them"),
		RunE: g.withLedger(func(c *call) error {
			sink := c.args[0]
			if c.tenantNamed {
				return usage(fmt.Errorf("a sink is forgotten in every tenant, and not only in %s; leave out --tenant", c.tenant))
			}
			sinks, err := c.ledger.Store.Sinks(c.ctx)
			if err != nil {
				return err
			}
			if !slices.Contains(sinks, sink) {
				return fmt.Errorf("there is no sink %.40q; `%s` shows them", sink, c.suggest("forwarding list"))
			}
			if err := c.ledger.Store.ForgetSink(c.ctx, sink); err != nil {
				return err
			}
			return c.result(map[string]string{"forgotten": sink}, "Forgot the sink %s.", sink)
		}),
	}
}
