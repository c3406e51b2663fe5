package client

import (
	"context"
	"iter"
	"net/url"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/record"
)

// Calls is [deedlog.Ledger.Calls].
func (c *Client) Calls(ctx context.Context, f record.CallFilter) iter.Seq2[record.Call, error] {
	return list[record.Call](ctx, c, "/v1/calls", api.CallQuery(&f))
}

// Summary is [deedlog.Ledger.Summary].
func (c *Client) Summary(ctx context.Context, opts record.SummaryOptions) ([]record.Summary, error) {
	page, err := get[api.Page[record.Summary]](ctx, c, "/v1/summary", api.SummaryQuery(&opts).Values())
	return page.Items, err
}

// Coverage is [deedlog.Ledger.Coverage].
func (c *Client) Coverage(ctx context.Context, s record.Selection) ([]record.Coverage, error) {
	page, err := get[api.Page[record.Coverage]](ctx, c, "/v1/coverage", api.SelectionQuery(&s).Values())
	return page.Items, err
}

// Timeline is [deedlog.Ledger.Timeline].
func (c *Client) Timeline(ctx context.Context, session string, opts record.TimelineOptions) ([]record.Row, error) {
	rows := []record.Row{}
	for row, err := range list[record.Row](ctx, c, "/v1/timeline", api.TimelineQuery(&session, &opts)) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// FindSession is [deedlog.Ledger.FindSession].
func (c *Client) FindSession(ctx context.Context, name string) (string, error) {
	found, err := get[api.SessionID](ctx, c, "/v1/session-id", url.Values{"prefix": {name}})
	return found.Session, err
}

// Decide is [deedlog.Run.Decide].
func (r *Run) Decide(ctx context.Context, ruling record.Ruling) (record.Receipt, error) {
	receipts, err := r.Add(ctx, ruling.Step())
	if err != nil {
		return record.Receipt{}, err
	}
	return receipts[0], nil
}
