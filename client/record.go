package client

import (
	"context"
	"fmt"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

// receipts refuses a reply that does not account for each thing that was sent.
func (c *Client) receipts(out api.Recorded, sent int, err error) ([]record.Receipt, error) {
	if err != nil {
		return nil, err
	}
	if len(out.Receipts) != sent {
		return nil, c.errStranger()
	}
	receipts := make([]record.Receipt, sent)
	for i, r := range out.Receipts {
		receipts[i] = record.Receipt{Seq: r.Seq, Hash: r.Hash}
	}
	return receipts, nil
}

// Append is [deedlog.Ledger.Append], for up to 10,000 events.
func (c *Client) Append(ctx context.Context, events ...record.Event) ([]record.Receipt, error) {
	in := api.Events{Events: make([]api.Event, len(events))}
	for i, e := range events {
		meta, err := format.MarshalInput(e.Meta)
		if err != nil {
			return nil, fmt.Errorf("event %d: %w", i+1, err)
		}
		in.Events[i] = api.Event{
			Actor: e.Actor, ActorKind: e.ActorKind, Action: e.Action, TargetKind: e.TargetKind, TargetID: e.TargetID,
			Meta: meta, PayloadHash: e.PayloadHash,
		}
	}
	out, err := post[api.Recorded](ctx, c, "/v1/events", in)
	return c.receipts(out, len(events), err)
}

// A Run is a handle on a run. Only the token that opened it can add to it or seal it,
// and the server seals one that has been idle for long.
type Run struct {
	client *Client
	id     uint64
}

// Run returns a handle on the run with this id, without looking it up.
func (c *Client) Run(id uint64) *Run { return &Run{c, id} }

// ID returns the run's id.
func (r *Run) ID() uint64 { return r.id }

func (r *Run) path(last string) string { return fmt.Sprint("/v1/runs/", r.id, "/", last) }

// OpenRun is [deedlog.Ledger.OpenRun].
func (c *Client) OpenRun(ctx context.Context, opts record.RunOptions) (*Run, error) {
	out, err := post[api.Recorded](ctx, c, "/v1/runs", api.RunOptions(opts))
	if err != nil {
		return nil, err
	}
	return c.Run(out.Run), nil
}

// Add is [deedlog.Run.Add].
func (r *Run) Add(ctx context.Context, steps ...record.Step) ([]record.Receipt, error) {
	out, _, err := r.client.sendSteps(ctx, r.path("steps"), steps, func(s api.Steps) any { return s })
	return r.client.receipts(out, len(steps), err)
}

// Seal is [deedlog.Run.Seal].
func (r *Run) Seal(ctx context.Context, end string) (record.Receipt, error) {
	out, err := post[api.Recorded](ctx, r.client, r.path("seal"), api.Seal{End: end})
	receipts, err := r.client.receipts(out, 1, err)
	if err != nil {
		return record.Receipt{}, err
	}
	return receipts[0], nil
}

// Record is [deedlog.Ledger.Record]. A step's key counts among the tokens of one owner.
func (c *Client) Record(ctx context.Context, opts record.RunOptions, steps ...record.Step) (*Run, []record.Receipt, error) {
	wrap := func(s api.Steps) any { return api.Record{RunOptions: api.RunOptions(opts), Steps: s} }
	out, _, err := c.sendSteps(ctx, "/v1/steps", steps, wrap)
	receipts, err := c.receipts(out, len(steps), err)
	if err != nil || out.Run == 0 {
		return nil, receipts, err
	}
	return c.Run(out.Run), receipts, nil
}

const observations = "/v1/observations"

// Observe is [deedlog.Ledger.Observe].
//
// With [Options.Spool] it waits about two seconds, and then returns nil once the
// observation is durable in that folder. The next call, or [Client.SendSpool], sends it
// first, and its steps get the attr "late". A refusal by the server is still an error.
func (c *Client) Observe(ctx context.Context, opts record.RunOptions, o record.Observation) error {
	wrap := asObservation(opts, o)
	if c.opts.Spool != "" {
		return c.observeOrSpool(ctx, o.Steps, wrap)
	}
	_, _, err := c.sendSteps(ctx, observations, o.Steps, wrap)
	return err
}

func asObservation(opts record.RunOptions, o record.Observation) wrapper {
	return func(s api.Steps) any {
		steps := api.Record{RunOptions: api.RunOptions(opts), Steps: s}
		return api.Observation{Record: steps, Start: o.Start, End: o.End, Failed: o.Failed}
	}
}

// Transition is [deedlog.Ledger.Transition], in the life cycle of the token's owner.
func (c *Client) Transition(ctx context.Context, change record.Change) (record.Transition, error) {
	return post[record.Transition](ctx, c, "/v1/transitions", api.Change(change))
}
