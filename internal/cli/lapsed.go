package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/api/spool"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// A token can lapse in the midst of a session. Its tool calls are then blocked, as for any refusal. What cannot be
// blocked, such as the result of a call that has run, waits in the spool for the owner's next token, even without --spool.

// errKept marks the refusal of an observation that is not lost.
var errKept = errors.New("this step is kept on this host, and is sent once there is a valid token")

// withSpool returns the call as it would be with --spool.
func (c *call) withSpool() (*call, error) {
	other := *c
	other.spool = true
	return &other, other.connectWith(c.bearer)
}

// keepIfLapsed returns the error of an observation, with errKept if it has kept the observation.
func (c *call) keepIfLapsed(failure error, opts record.RunOptions, o record.Observation) error {
	refusal, ok := errors.AsType[*client.Error](failure)
	if !ok || refusal.Lapsed == nil {
		return failure
	}
	if err := c.keep(*refusal.Lapsed, opts, o); err != nil {
		return fmt.Errorf("the step cannot be kept for later (%w), and %w", err, failure)
	}
	return fmt.Errorf("%w, since %w", errKept, failure)
}

// isPreventable reports whether what an observation tells does not happen unless it is recorded.
func (c *call) isPreventable(o source.Observation) bool {
	if o.Source == source.MCP {
		return o.IsHeldBack
	}
	hasCall := slices.ContainsFunc(o.Steps, func(s source.Step) bool { return s.Kind == record.ToolCall })
	failsOpen, _ := c.cmd.Flags().GetBool("fail-open") // every hook has the flag
	return hasCall && !failsOpen
}

func (c *call) keep(lapsed client.Info, opts record.RunOptions, o record.Observation) error {
	keeper, err := c.withSpool()
	if err != nil {
		return err
	}
	keeper.ownSpool.Confirm(lapsed.Ledger, lapsed.Token.Tenant, lapsed.Token.Owner, lapsed.Replaces)
	if err := keeper.ownSpool.Save(); err != nil {
		return err
	}
	return keeper.client.Spool(opts, o)
}

// sendKept sends what waits on this host for the token's ledger, tenant and owner. If nothing waits it makes no request.
func (c *call) sendKept(ctx context.Context) (sent int, err error) {
	all, err := spool.All(spoolRoot())
	hasWaiting := func(s spool.Spool) bool {
		waiting, _, _ := s.Count() // doctor reports a folder that cannot be read
		return waiting > 0
	}
	if err != nil || !slices.ContainsFunc(all, hasWaiting) {
		return 0, err
	}
	sender, err := c.withSpool()
	if err != nil {
		return 0, err
	}
	if _, err := confirmSpool(ctx, sender.client, sender.ownSpool); err != nil {
		return 0, err
	}
	return sender.client.SendSpool(ctx)
}

// sendKeptAndSay is for a command that has just saved a token, and has not failed if this does.
func (c *call) sendKeptAndSay() {
	sent, err := c.sendKept(c.ctx)
	if sent > 0 {
		c.say("Sent %s that had waited in the spool.", usertext.Count(sent, "step", "steps"))
	}
	if err != nil {
		c.say("Warning: steps still wait on this host: %v", err)
	}
}
