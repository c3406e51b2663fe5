package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"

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
	// Lapsed describes the token, if that is refused only because it has lapsed.
	Lapsed *Info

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

func (c *Client) unreached(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // without the URL's query
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("%s is not trusted with the token: %w", c.base, err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("it did not answer in time")
	}
	return fmt.Errorf("%w at %s: %w", ErrUnavailable, c.base, err)
}

func (c *Client) refusal(response *http.Response) error {
	var body api.Error
	text, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	if json.Unmarshal(text, &body) != nil || body.Code == "" || !isFromDeedlog(response) {
		body = api.Error{Message: c.explainStranger(response.StatusCode, text)}
	}
	refusal := &Error{Status: response.StatusCode, Code: body.Code, Message: body.Message}
	if len(body.Remedies) > 0 {
		refusal.remedies = &body.Remedies
	}
	if body.Lapsed != nil {
		c.learnVault(*body.Lapsed)
		refusal.Lapsed = (*Info)(body.Lapsed)
	}
	return refusal
}

// explainStranger words a refusal that came from something other than deedlog, such as a proxy.
func (c *Client) explainStranger(status int, body []byte) string {
	if bytes.Contains(body, []byte("HTTP request to an HTTPS server")) {
		return c.base + " takes only HTTPS; write https:// in its URL"
	}
	switch status {
	case http.StatusRequestEntityTooLarge:
		return "a proxy before " + c.base + " refuses a request of this size; it must allow 64 MiB"
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return "a proxy cannot reach the server at " + c.base
	}
	return c.errStranger().Error()
}
