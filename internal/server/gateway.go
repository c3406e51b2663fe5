package server

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/server/gateway"
	"github.com/deedlog/deedlog/record"
)

// gatewayRoute checks the token anew for each request, since a provider's key may be at stake before any write.
var gatewayRoute = route{pattern: gateway.Prefix, scope: write, class: relaying}

// costOfRelayedByte is less than costOfByte, since little of a history is copied or stored.
const costOfRelayedByte = 3

// Codex tries WebSocket first, and takes this status as its cue to use HTTP.
var errWebSocket = refusal{http.StatusUpgradeRequired, "no-websocket", errors.New("the gateway does not relay WebSocket; use HTTP")}

var errNoGatewayToken = fmt.Errorf("%w: the gateway needs a deedlog token in the header %s", record.ErrBadToken, api.HeaderToken)

// relay serves one request to a model's API.
func relay(r *request) error {
	if r.Header.Get("Upgrade") != "" && r.Method == http.MethodGet {
		return errWebSocket
	}
	r.Header.Del("Upgrade") // a client may offer HTTP/2 with any request
	defer r.leave()
	token := gateway.TokenOf(r.Request)
	if token == "" {
		return errNoGatewayToken
	}
	if err := r.authorizeAs(token, gatewayRoute); err != nil {
		return err
	}
	exchange, err := r.gateway.Open(r.Request)
	if err != nil {
		return err
	}
	if err := r.prepare(exchange); err != nil {
		return err
	}
	isCut, err := exchange.Relay(relayer{r})
	if err == nil && isCut {
		err = errors.New("the client has not taken the reply")
	}
	if err != nil && r.status != 0 && !isCut {
		return toldAlready{err}
	}
	return err
}

// prepare gives the exchange the body as it was sent, and as it reads.
func (r *request) prepare(exchange *gateway.Exchange) error {
	if r.ContentLength > api.MaxBody {
		return errBodyTooLarge
	}
	raw, err := r.readAll(http.MaxBytesReader(r.w, r.Body, api.MaxBody), costOfRelayedByte)
	if err != nil {
		return err
	}
	text, err := r.unpacked(raw)
	if err != nil {
		return err
	}
	if isLarge(text) {
		if err := r.takeTurn(); err != nil {
			return err
		}
		defer r.giveUpTurn()
	}
	return exchange.Prepare(r.tenant, raw, text)
}

func (r *request) unpacked(raw []byte) ([]byte, error) {
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
		return raw, nil
	case "gzip":
		in, err := gzip.NewReader(bytes.NewReader(raw))
		if err != nil {
			return nil, unreadable(err)
		}
		return r.readAll(in, costOfRelayedByte)
	case "zstd":
		const window = 8 << 20 // which RFC 9659 allows
		in, err := zstd.NewReader(bytes.NewReader(raw), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
		if err != nil {
			return nil, err
		}
		defer in.Close()
		return r.readAll(in, costOfRelayedByte)
	default:
		return nil, unsupported("the gateway cannot read the encoding %.40q; use gzip, zstd or none", encoding)
	}
}

// toldAlready is an error that a stream has ended with, in its own form.
type toldAlready struct{ error }

// A relayer is a request as the gateway sees it. Unlike the API's replies, the provider's get no headers of ours but the request's id.
type relayer struct{ r *request }

func (w relayer) Header() http.Header { return w.r.w.Header() }

func (w relayer) WriteHeader(status int) {
	if status >= http.StatusOK {
		w.r.status = status
	}
	w.r.w.WriteHeader(status)
}

// Write limits only the time in which the client takes it. A model may be silent for minutes.
func (w relayer) Write(p []byte) (int, error) {
	w.r.limitWrites(stallTimeout)
	defer w.r.unlimitWrites()
	n, err := w.r.w.Write(p)
	if err != nil {
		return n, err
	}
	return n, w.FlushError()
}

func (w relayer) FlushError() error { return http.NewResponseController(w.r.w).Flush() }

func (w relayer) Hold(bytes int64) error { return w.r.reserve(bytes - w.r.held) }

func (w relayer) Explain(err error) string { return w.r.gatewayMessage(refusalOf(err)) }

// gatewayMessage names deedlog, since a client takes it for the provider's.
func (r *request) gatewayMessage(why refusal) string {
	if why.status == http.StatusServiceUnavailable {
		return "deedlog could not record this, and so holds it back: " + why.Error() + "; its log has the cause, under the id " + r.id
	}
	return "deedlog: " + why.Error()
}
