package client

import (
	"context"
	"iter"
	"net/url"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/api"
)

func list[T any](ctx context.Context, c *Client, path string, query api.Query) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for values := query.Values(); ; {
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
			if values.Set("cursor", page.Next); page.Next == "" {
				return
			}
		}
	}
}

// Events is [deedlog.Ledger.Events]. Listings and evidence need the scope read.
func (c *Client) Events(ctx context.Context, f deedlog.EventFilter) iter.Seq2[deedlog.Entry, error] {
	return list[deedlog.Entry](ctx, c, "/v1/events", api.EventQuery(&f))
}

// Runs is [deedlog.Ledger.Runs].
func (c *Client) Runs(ctx context.Context, f deedlog.RunFilter) iter.Seq2[deedlog.RunInfo, error] {
	return list[deedlog.RunInfo](ctx, c, "/v1/runs", api.RunQuery(&f))
}

// Sessions is [deedlog.Ledger.Sessions].
func (c *Client) Sessions(ctx context.Context, f deedlog.SessionFilter) iter.Seq2[deedlog.SessionInfo, error] {
	return list[deedlog.SessionInfo](ctx, c, "/v1/sessions", api.SessionQuery(&f))
}

// Session is [deedlog.Ledger.Session].
func (c *Client) Session(ctx context.Context, id string) (deedlog.SessionInfo, error) {
	return get[deedlog.SessionInfo](ctx, c, "/v1/session", url.Values{"id": {id}})
}

// History is [deedlog.Ledger.History].
func (c *Client) History(ctx context.Context, f deedlog.HistoryFilter) iter.Seq2[deedlog.Transition, error] {
	return list[deedlog.Transition](ctx, c, "/v1/transitions", api.HistoryQuery(&f))
}
