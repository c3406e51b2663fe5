package client

import (
	"context"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/record"
)

// Size returns the seq of the tenant's newest event.
func (c *Client) Size(ctx context.Context) (uint64, error) {
	reply, err := get[api.Size](ctx, c, "/v1/size", nil)
	return reply.Size, err
}

// ChangedCalls returns the selected calls that some of the events after a seq have made or changed, in order of time.
// upTo is the last of the events that the server has looked at, and so the seq to ask with next.
func (c *Client) ChangedCalls(ctx context.Context, f record.CallFilter, after uint64) (calls []record.Call, upTo uint64, err error) {
	reply, err := get[api.ChangedCalls](ctx, c, "/v1/calls/changed", api.ChangedCallQuery(&f, &after).Values())
	return reply.Items, reply.UpTo, err
}
