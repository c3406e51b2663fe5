package client

import (
	"context"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// Findings is [deedlog.Ledger.Findings].
func (c *Client) Findings(ctx context.Context, f record.FindingFilter) (findings []record.Finding, err error) {
	for found, err := range list[record.Finding](ctx, c, "/v1/findings", api.FindingQuery(&f)) {
		if err != nil {
			return nil, err
		}
		findings = append(findings, found)
	}
	return findings, nil
}

// Reviews returns the latest review of each finding, by the finding's id. That includes those of a team's own rules.
func (c *Client) Reviews(ctx context.Context) (map[string]record.Review, error) {
	reviews := map[string]record.Review{}
	for review, err := range list[record.Review](ctx, c, "/v1/reviews", api.Query{}) {
		if err != nil {
			return nil, err
		}
		reviews[review.Finding] = review
	}
	return reviews, nil
}

// Review is [deedlog.Ledger.Review], for an admin. The reviewer is the token's owner.
func (c *Client) Review(ctx context.Context, id string, opts record.ReviewOptions) (record.Receipt, error) {
	if opts.Reviewer != "" {
		return record.Receipt{}, errkind.Invalid.Mark(api.ErrNamedReviewer)
	}
	out, err := post[api.Recorded](ctx, c, "/v1/reviews", api.NewReview{Finding: id, Note: opts.Note})
	receipts, err := c.receipts(out, 1, err)
	if err != nil {
		return record.Receipt{}, err
	}
	return receipts[0], nil
}
