package client

import (
	"context"
	"iter"
	"net/url"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/record"
)

func list[T any](ctx context.Context, c *Client, path string, query api.Query) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		values := query.Values()
		for {
			page, err := get[api.Page[T]](ctx, c, path, values)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if page.Next == "" {
				return
			}
			values.Set("cursor", page.Next)
		}
	}
}

// Events is [deedlog.Ledger.Events]. Listings and evidence need the scope read.
func (c *Client) Events(ctx context.Context, f record.EventFilter) iter.Seq2[record.Entry, error] {
	return list[record.Entry](ctx, c, "/v1/events", api.EventQuery(&f))
}

// Runs is [deedlog.Ledger.Runs].
func (c *Client) Runs(ctx context.Context, f record.RunFilter) iter.Seq2[record.RunInfo, error] {
	return list[record.RunInfo](ctx, c, "/v1/runs", api.RunQuery(&f))
}

// Sessions is [deedlog.Ledger.Sessions].
func (c *Client) Sessions(ctx context.Context, f record.SessionFilter) iter.Seq2[record.SessionInfo, error] {
	return list[record.SessionInfo](ctx, c, "/v1/sessions", api.SessionQuery(&f))
}

// Session is [deedlog.Ledger.Session].
func (c *Client) Session(ctx context.Context, id string) (record.SessionInfo, error) {
	return get[record.SessionInfo](ctx, c, "/v1/session", url.Values{"id": {id}})
}

// History is [deedlog.Ledger.History].
func (c *Client) History(ctx context.Context, f record.HistoryFilter) iter.Seq2[record.Transition, error] {
	return list[record.Transition](ctx, c, "/v1/transitions", api.HistoryQuery(&f))
}
