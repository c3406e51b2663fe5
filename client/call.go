package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// ErrUnavailable is returned if the server could not be reached, or stayed busy.
var ErrUnavailable = errors.New("the server is not available")

// An Error is a refusal by the server. It matches [ErrUnavailable], or the error of package record
// that is meant, such as [record.ErrBadToken], [record.ErrSealed] or [record.ErrNotFound].
type Error struct {
	Status  int
	Code    string // as listed in the OpenAPI file; empty if something else answered
	Message string

	remedies *[]remedy.Remedy // a pointer, so that an Error can be compared
}

var errorsByCode = map[string]error{
	api.CodeBadToken:  record.ErrBadToken,
	api.CodeSealed:    record.ErrSealed,
	api.CodeIllegal:   record.ErrIllegalTransition,
	api.CodeInvalid:   record.ErrInvalid,
	api.CodeForbidden: record.ErrForbidden,
	api.CodeNotFound:  record.ErrNotFound,
	api.CodeConflict:  record.ErrConflict,
}

func (e *Error) Error() string { return fmt.Sprintf("%s (HTTP %d)", e.Message, e.Status) }

func (e *Error) Unwrap() error {
	isBusy := e.Status == http.StatusTooManyRequests || e.Status == http.StatusRequestTimeout
	if isBusy || e.Status >= http.StatusInternalServerError {
		return ErrUnavailable
	}
	if e.remedies == nil {
		return errorsByCode[e.Code]
	}
	return remedy.Attach(errorsByCode[e.Code], *e.remedies...)
}

func (c *Client) errStranger() error {
	return fmt.Errorf("%s does not answer as a deedlog server does; check the URL", c.base)
}

// A call is one request, however often it is sent.
type call struct {
	path  string
	query url.Values
	body  []byte // nil for a GET
	key   string
	late  bool
	// patient is set where the server may have much to verify before it answers.
	patient bool
}

func newPost(path string, in any) (call, error) {
	body, err := json.Marshal(in)
	if _, invalid := errors.AsType[*jsontext.SyntacticError](err); invalid {
		err = errors.New("a text field is not valid UTF-8")
	} else if len(body) > api.MaxBody {
		err = errors.New("the call is over the limit of 64 MiB for a request; record less at a time")
	}
	return call{path: path, body: body, key: rand.Text()}, err
}

// noRetries is in the context of a call that has the spool to fall back on.
type noRetries struct{}

// do sends a call until the server takes or refuses it, and has read take the reply.
func (c *Client) do(ctx context.Context, k call, read func(*http.Response) error) error {
	var last error
	waits := &backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: 2 * time.Second}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := c.attempt(ctx, k, read)
		if ctx.Err() == nil || last == nil || !errors.Is(err, ErrUnavailable) {
			last = err
		}
		if !errors.Is(err, ErrUnavailable) || ctx.Value(noRetries{}) != nil {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(waits), backoff.WithMaxElapsedTime(c.opts.RetryFor))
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
	method, target := http.MethodPost, c.base+k.path
	if k.body == nil {
		method, target = http.MethodGet, target+"?"+k.query.Encode()
	}
	request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(k.body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	if k.body != nil {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set(api.HeaderKey, k.key)
	}
	if len(k.body) > 1<<20 {
		// A refusal that comes while it is still being sent would look like a broken connection.
		request.Header.Set("Expect", "100-continue")
	}
	if k.late {
		request.Header.Set(api.HeaderLate, "true")
	}
	if c.opts.Tenant != "" {
		request.Header.Set(api.HeaderTenant, c.opts.Tenant)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return c.unreached(err)
	}
	defer response.Body.Close()
	// A login page of the network also says 200, and has recorded nothing.
	if response.StatusCode == http.StatusOK && response.Header.Get(api.HeaderRequest) != "" {
		return read(response)
	}
	return c.refusal(response)
}

func (c *Client) unreached(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // without the URL's query
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("%s is not trusted with the token: %w", c.base, err)
	} else if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("it did not answer in time")
	}
	return fmt.Errorf("%w at %s: %w", ErrUnavailable, c.base, err)
}

func (c *Client) refusal(response *http.Response) error {
	var body api.Error
	text, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	if json.Unmarshal(text, &body) != nil || body.Code == "" || response.Header.Get(api.HeaderRequest) == "" {
		body = api.Error{Message: c.errStranger().Error()}
		switch {
		case bytes.Contains(text, []byte("HTTP request to an HTTPS server")):
			body.Message = c.base + " takes only HTTPS; write https:// in its URL"
		case response.StatusCode == http.StatusRequestEntityTooLarge:
			body.Message = "a proxy before " + c.base + " refuses a request of this size; it must allow 64 MiB"
		case slices.Contains([]int{http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, response.StatusCode):
			body.Message = "a proxy cannot reach the server at " + c.base
		}
	}
	refusal := &Error{Status: response.StatusCode, Code: body.Code, Message: body.Message}
	if len(body.Remedies) > 0 {
		refusal.remedies = &body.Remedies
	}
	return refusal
}

// fetch returns a reply's body and headers. A monitor does not trust the server, so the body has a limit.
func (c *Client) fetch(ctx context.Context, k call) (body []byte, header http.Header, err error) {
	limit := int64(api.MaxBody)
	if strings.HasSuffix(k.path, "/capsule") || strings.HasSuffix(k.path, "/secrets") {
		limit = 4 << 30 // they grow with the run
	}
	err = c.do(ctx, k, func(response *http.Response) (err error) {
		header = response.Header
		if body, err = io.ReadAll(io.LimitReader(response.Body, limit+1)); err != nil {
			return c.unreached(err)
		} else if int64(len(body)) > limit {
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
