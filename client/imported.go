package client

import (
	"context"

	"github.com/deedlog/deedlog/internal/api/imported"
)

// FindImported serves `deedlog import`, and is not for other programs.
func (c *Client) FindImported(ctx context.Context, q imported.Keys) (imported.Found, error) {
	sent := imported.Keys{Source: q.Source, Session: q.Session}
	for _, key := range q.Keys {
		sent.Keys = append(sent.Keys, keyText(key))
	}
	found, err := post[imported.Found](ctx, c, "/v1/imports/find", sent)
	if err == nil && len(found.Steps) != len(q.Keys) {
		err = c.errStranger()
	}
	return found, err
}

// OutlineImported serves `deedlog import`, and is not for other programs.
func (c *Client) OutlineImported(ctx context.Context, q imported.Range) (imported.Outline, error) {
	outline, err := post[imported.Outline](ctx, c, "/v1/imports/outline", q)
	goesNowhere := outline.Next != (imported.Place{}) && outline.Next == q.From
	if err == nil && goesNowhere {
		err = c.errStranger()
	}
	return outline, err
}
