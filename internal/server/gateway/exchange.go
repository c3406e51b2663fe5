package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"mime"
	"net/http"
	"net/http/httputil"
	"sync"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/modelapi"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// maxReply is the limit on a reply that is not streamed, on one event, and on what a stream's steps keep.
const maxReply = 64 << 20

// maxResults is the limit on the results in one request's history.
const maxResults = 50_000

// An Exchange is one request to a provider, with its reply.
type Exchange struct {
	provider  Provider
	path      string
	route     modelapi.Route
	in        *http.Request
	transport http.RoundTripper

	server   Server
	body     heldBody
	reply    *modelapi.Reply // nil for a route that calls no model
	recorder *recorder
	streams  bool // it was asked to
	// failure is the first reason why the client did not get the provider's whole reply.
	failure error
}

// A Server is what an exchange needs of the server in which it runs.
type Server interface {
	http.ResponseWriter
	// Hold says how much memory the exchange needs from now on. It fails if there is no room for more.
	Hold(bytes int64) error
	// Explain words an error for the caller.
	Explain(error) string
}

// A ProviderError says that the provider could not be reached, or that its reply could not be taken.
type ProviderError struct{ error }

// Prepare reads a request's body. raw is as it was sent, and text is without its compression.
// It begins to record the results that are new, while the provider is at work.
func (x *Exchange) Prepare(tenant *ledger.Tenant, raw, text []byte) error {
	x.body.bytes = raw
	if x.route.Purpose == modelapi.Lookup {
		return nil
	}
	request, err := modelapi.ReadRequest(x.route, x.in.Header, text)
	if err != nil {
		return errkind.Invalid.Errorf("the gateway cannot read the request, and has not relayed it: %w", err)
	}
	if len(request.Results) > maxResults {
		return errkind.Invalid.Errorf("the history is over the limit of %s tool results", usertext.Number(maxResults))
	}
	x.streams = request.Streams
	x.reply = request.NewReply()
	x.recorder = startRecorder(x.in.Context(), tenant.Gateway(x.provider.Name), request)
	return nil
}

// Relay passes the request on, and the reply back. If it fails before the reply has begun, the caller must answer.
// isCut says that the reply has broken off, so that the connection must not end as if it were whole.
func (x *Exchange) Relay(server Server) (isCut bool, err error) {
	x.server = server
	_ = server.Hold(2 * int64(len(x.body.bytes))) // which is less than reading it took
	proxy := httputil.ReverseProxy{
		Rewrite:        x.rewrite,
		Transport:      x.transport,
		ModifyResponse: x.takeResponse,
		ErrorHandler:   func(_ http.ResponseWriter, _ *http.Request, err error) { x.fail(x.blame(err)) },
		ErrorLog:       log.New(io.Discard, "", 0), // the request's own line has the cause
		FlushInterval:  -1,
		BufferPool:     copyBuffers{},
	}
	defer func() {
		cause := recover()
		if cause != nil && cause != http.ErrAbortHandler { //nolint:errorlint // it is compared as net/http does
			panic(cause)
		}
		isCut = cause != nil
		x.finish()
		err = x.failure
	}()
	proxy.ServeHTTP(server, x.in)
	return false, nil
}

func (x *Exchange) rewrite(r *httputil.ProxyRequest) {
	x.prepare(r.Out)
	r.Out.ContentLength = int64(len(x.body.bytes))
	r.Out.TransferEncoding = nil
	r.Out.Body = nil
	if r.Out.ContentLength > 0 {
		r.Out.GetBody = x.body.open
		r.Out.Body, _ = x.body.open() // which cannot fail
	}
}

func (x *Exchange) fail(err error) {
	if x.failure == nil {
		x.failure = err
	}
}

// blame takes an error for the provider's, unless the client has left.
func (x *Exchange) blame(err error) error {
	if x.in.Context().Err() != nil {
		return context.Cause(x.in.Context())
	}
	return ProviderError{fmt.Errorf("the provider %s failed: %w", x.provider.Name, err)}
}

// finish records the model call, if the reply has not got so far.
func (x *Exchange) finish() {
	if x.reply == nil {
		return
	}
	if err := x.recorder.record(x.endReply()); err != nil {
		x.fail(err)
	}
}

func (x *Exchange) endReply() []source.Step {
	if x.in.Context().Err() != nil {
		return x.reply.End(record.OutcomeInterrupted)
	}
	return x.reply.End(record.OutcomeError)
}

var errAnswered = errors.New("the failure is noted")

func (x *Exchange) takeResponse(response *http.Response) error {
	x.body.drop()
	dropForeignHeaders(response.Header)
	if err := x.hideKey(response); err != nil {
		return err
	}
	if x.reply == nil {
		return nil
	}
	if err := x.readReply(response); err != nil {
		x.fail(err)
		return errAnswered
	}
	return nil
}

// readReply puts a body in the response's place that gives nothing before it is recorded.
func (x *Exchange) readReply(response *http.Response) error {
	x.reply.Begin(response.StatusCode, response.Header)
	_ = x.server.Hold(0) // the request is done with
	media, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	encoding := response.Header.Get("Content-Encoding")
	isJSON := media == "application/json"
	switch {
	case response.StatusCode/100 != 2:
		return x.recorder.record(x.reply.End(record.OutcomeError))
	case encoding != "" && encoding != "identity":
		return x.blame(fmt.Errorf("it has answered in the encoding %.20q, which it was not asked for", encoding))
	case media == "text/event-stream", x.streams && !isJSON:
		x.stream(response, newEvents(response.Body, x.route.API))
	case x.streams && x.route.API == modelapi.Gemini:
		x.stream(response, newArray(response.Body))
	default:
		return x.readWhole(response)
	}
	return nil
}

var errLongReply = errors.New("its reply is over the limit of 64 MiB")

func (x *Exchange) readWhole(response *http.Response) error {
	const costOfByte = 4
	var body bytes.Buffer
	for {
		_, err := io.CopyN(&body, response.Body, 32<<10)
		if body.Len() > maxReply {
			return x.blame(errLongReply)
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return x.blame(err)
		}
		if err := x.server.Hold(costOfByte * int64(body.Len())); err != nil {
			return err
		}
	}
	if err := x.recorder.record(x.reply.Whole(body.Bytes())); err != nil {
		return err
	}
	response.Body = readFrom(&body, response.Body)
	return nil
}

// readFrom returns a body with other bytes, which closes the first.
func readFrom(other io.Reader, first io.Closer) io.ReadCloser {
	return struct {
		io.Reader
		io.Closer
	}{other, first}
}

// A heldBody is a request's body until the provider has answered. A stream may then go on for minutes without it.
type heldBody struct {
	mu    sync.Mutex
	bytes []byte
}

func (b *heldBody) open() (io.ReadCloser, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return io.NopCloser(&drainer{b.bytes}), nil
}

func (b *heldBody) drop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.bytes = nil
}

// A drainer lets go of its bytes once they are read, which a [bytes.Reader] does not.
type drainer struct{ rest []byte }

func (d *drainer) Read(p []byte) (int, error) {
	n := copy(p, d.rest)
	d.rest = d.rest[n:]
	if len(d.rest) == 0 {
		d.rest = nil
		return n, io.EOF
	}
	return n, nil
}

// copyBuffers are small, since each stream holds one for as long as it lasts.
type copyBuffers struct{}

func (copyBuffers) Get() []byte { return make([]byte, 8<<10) }
func (copyBuffers) Put([]byte)  {}
