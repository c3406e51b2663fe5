// Package outbound makes requests to services that may be slow, down or hostile.
package outbound

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Timeout is the default limit on one request.
const Timeout = 20 * time.Second

const maxReply = 1 << 20

// A Service is at an http or https URL. Since a URL may hold a key, only its host is shown.
type Service struct {
	// Header is added to each request.
	Header http.Header
	// Transport, if set, makes the requests, as with a private certificate authority.
	Transport http.RoundTripper

	url     *url.URL
	timeout time.Duration
}

// New returns the service at a URL, each request to which may take this long, or
// if that is 0, [Timeout].
func New(text string, timeout time.Duration) (Service, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	isWeb := err == nil && (u.Scheme == "http" || u.Scheme == "https")
	if !isWeb || u.Host == "" {
		return Service{}, errors.New("its URL must start with http:// or https://, and name a host")
	}
	return Service{url: u, timeout: cmp.Or(timeout, Timeout)}, nil
}

// Host returns the service's host and port.
func (s Service) Host() string { return s.url.Host }

// A Reply is an answer with any status.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Refusal describes a reply that is no success.
func (r Reply) Refusal() error {
	said, _, _ := strings.Cut(strings.TrimSpace(string(r.Body)), "\n")
	if said == "" || said[0] == '<' {
		return fmt.Errorf("it answered %d %s", r.Status, http.StatusText(r.Status))
	}
	return fmt.Errorf("it answered %d %s: %.200q", r.Status, http.StatusText(r.Status), said)
}

// Do makes one request to a path below the service's URL: a POST, or with no body a GET.
func (s Service) Do(ctx context.Context, path, contentType string, body []byte) (Reply, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("it gave no answer in %v", s.timeout))
	defer cancel()
	target := s.url
	if path != "" {
		target = target.JoinPath(path)
	}
	method := http.MethodGet
	client := &http.Client{Transport: s.Transport}
	if body != nil {
		method = http.MethodPost
		// A redirect would turn it into a GET.
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return Reply{}, plain(ctx, err)
	}
	request.Header.Set("User-Agent", "deedlog")
	if body != nil {
		request.Header.Set("Content-Type", contentType)
	}
	maps.Copy(request.Header, s.Header)
	response, err := client.Do(request)
	if err != nil {
		return Reply{}, plain(ctx, err)
	}
	defer response.Body.Close()
	reply := Reply{Status: response.StatusCode, Header: response.Header}
	reply.Body, err = io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	if err == nil && len(reply.Body) > maxReply {
		return Reply{}, errors.New("its answer is over the limit of 1 MiB")
	}
	return reply, plain(ctx, err)
}

// plain words a failed request's error without the URL.
func plain(ctx context.Context, err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return fmt.Errorf("it cannot be reached: %w", err)
}
