package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/record"
)

// A call is one request, however often it is sent.
type call struct {
	path  string
	query url.Values
	body  []byte // nil for a GET
	key   string
	late  bool
	// keepsCommands is set if the steps would be sent again with their commands, for a vault that wants those.
	keepsCommands bool
	// patient is set where the server may have much to verify before it answers.
	patient bool
}

func newPost(path string, in any) (call, error) {
	body, err := json.Marshal(in)
	_, invalid := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case invalid:
		err = errors.New("a text field is not valid UTF-8")
	case len(body) > api.MaxBody:
		err = errors.New("the call is over the limit of 64 MiB for a request; record less at a time")
	}
	return call{path: path, body: body, key: rand.Text()}, err
}

// noRetries is in the context of a call that has the spool to fall back on.
type noRetries struct{}

// do sends a call until the server takes or refuses it, and has read take the reply.
func (c *Client) do(ctx context.Context, k call, read func(*http.Response) error) error {
	var last error
	try := func() (struct{}, error) {
		err := c.attempt(ctx, k, read)
		unavailable := errors.Is(err, ErrUnavailable)
		// An attempt that the context cut short says less than the one before it.
		cutShort := unavailable && ctx.Err() != nil
		if last == nil || !cutShort {
			last = err
		}
		if !unavailable || ctx.Value(noRetries{}) != nil {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}
	waits := &backoff.ExponentialBackOff{
		InitialInterval:     50 * time.Millisecond,
		RandomizationFactor: 0.5,
		Multiplier:          2,
		MaxInterval:         2 * time.Second,
	}
	_, err := backoff.Retry(ctx, try, backoff.WithBackOff(waits), backoff.WithMaxElapsedTime(c.opts.RetryFor))
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil && errors.Is(last, ErrUnavailable):
		return interrupted{last, ctx.Err()}
	}
	return last
}

// interrupted says why a call was still being tried when its context ended.
type interrupted struct {
	error
	context error
}

func (e interrupted) Unwrap() []error { return []error{e.error, e.context} }

func (c *Client) attempt(ctx context.Context, k call, read func(*http.Response) error) error {
	if !k.patient {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
	}
	request, err := c.newRequest(ctx, k)
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return c.unreached(err)
	}
	defer response.Body.Close()
	// A login page of the network also says 200, and has recorded nothing.
	if response.StatusCode == http.StatusOK && isFromDeedlog(response) {
		return read(response)
	}
	return c.refusal(response)
}

func isFromDeedlog(response *http.Response) bool { return response.Header.Get(api.HeaderRequest) != "" }

func (c *Client) newRequest(ctx context.Context, k call) (*http.Request, error) {
	method := http.MethodPost
	target := c.base + k.path
	if k.body == nil {
		method = http.MethodGet
		target += "?" + k.query.Encode()
	}
	request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(k.body))
	if err != nil {
		return nil, err
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	if k.body != nil {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set(api.HeaderKey, k.key)
	}
	if len(k.body) > 1<<20 {
		// A refusal that comes while it is still being sent would look like a broken connection.
		request.Header.Set("Expect", "100-continue")
	}
	if k.keepsCommands {
		request.Header.Set(api.HeaderKeeps, record.KeepCommands)
	}
	if k.late {
		request.Header.Set(api.HeaderLate, "true")
	}
	if c.opts.Tenant != "" {
		request.Header.Set(api.HeaderTenant, c.opts.Tenant)
	}
	return request, nil
}

// fetch returns a reply's body and headers. A monitor does not trust the server, so the body has a limit.
func (c *Client) fetch(ctx context.Context, k call) (body []byte, header http.Header, err error) {
	limit := int64(api.MaxBody)
	if strings.HasSuffix(k.path, "/capsule") || strings.HasSuffix(k.path, "/secrets") || k.path == vaultReadings {
		limit = 4 << 30 // they grow with the run, or with an entry
	}
	err = c.do(ctx, k, func(response *http.Response) (err error) {
		header = response.Header
		body, err = io.ReadAll(io.LimitReader(response.Body, limit+1))
		if err != nil {
			return c.unreached(err)
		}
		if int64(len(body)) > limit {
			return fmt.Errorf("the answer of %s is over the limit of %d MiB", c.base, limit>>20)
		}
		return nil
	})
	return body, header, err
}

func send[T any](ctx context.Context, c *Client, k call) (out T, err error) {
	body, _, err := c.fetch(ctx, k)
	if err == nil && json.Unmarshal(body, &out) != nil {
		err = c.errStranger()
	}
	return out, err
}

func get[T any](ctx context.Context, c *Client, path string, query url.Values) (T, error) {
	return send[T](ctx, c, call{path: path, query: query})
}

func post[T any](ctx context.Context, c *Client, path string, in any) (out T, err error) {
	k, err := newPost(path, in)
	if err != nil {
		return out, err
	}
	return send[T](ctx, c, k)
}
