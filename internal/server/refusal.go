package server

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/server/gateway"
	"github.com/deedlog/deedlog/internal/server/signin"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/hint"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// A refusal is an error with its status and its code.
type refusal struct {
	status int
	code   string
	error
}

// refusalOf makes 503 of every error that is not known to be the client's. OTLP
// exporters drop their data on a 500, and retry a 503.
func refusalOf(err error) refusal {
	if known, ok := errors.AsType[refusal](err); ok {
		return known
	}
	if _, isProviders := errors.AsType[gateway.ProviderError](err); isProviders {
		return refusal{http.StatusBadGateway, "provider-failed", err}
	}
	kind := errkind.Of(err)
	switch {
	case errors.Is(err, record.ErrBadToken):
		return refusal{http.StatusUnauthorized, api.CodeBadToken, err}
	case errors.Is(err, record.ErrSealed):
		return refusal{http.StatusConflict, api.CodeSealed, err}
	case errors.Is(err, record.ErrIllegalTransition):
		return refusal{http.StatusConflict, api.CodeIllegal, err}
	case errors.Is(err, store.ErrKeyReused):
		return refusal{http.StatusUnprocessableEntity, "key-reused", err}
	case errors.Is(err, signin.ErrTooManyLogins):
		return refusal{http.StatusTooManyRequests, "overloaded", err}
	case kind == errkind.Invalid:
		return refusal{http.StatusBadRequest, api.CodeInvalid, err}
	case kind == errkind.Forbidden:
		return refusal{http.StatusForbidden, api.CodeForbidden, err}
	case kind == errkind.NotFound:
		return refusal{http.StatusNotFound, api.CodeNotFound, err}
	case kind == errkind.Conflict:
		return refusal{http.StatusConflict, api.CodeConflict, err}
	}
	what := api.WhyUnavailable(err)
	if errors.Is(err, signin.ErrIssuerDown) {
		what = signin.ErrIssuerDown.Error()
	}
	return refusal{http.StatusServiceUnavailable, "unavailable", errors.New(what)}
}

func tooLarge(text string, args ...any) error {
	return refusal{http.StatusRequestEntityTooLarge, "too-large", fmt.Errorf(text, args...)}
}

// retrySeconds is how long a client is asked to wait before it sends a request again.
const retrySeconds = 1

func (r *request) refuse(err error) {
	why := refusalOf(err)
	isTelemetry := r.isGRPC || r.URL.Path == tracesPath || r.URL.Path == logsPath || r.URL.Path == metricsPath
	message := why.Error()
	if isTelemetry {
		message = hint.Text(why.error) // an exporter only logs it
	}
	switch why.status {
	case http.StatusUnauthorized:
		r.w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		message += "; its log has the cause, under the id " + r.id
		fallthrough
	case http.StatusTooManyRequests:
		r.w.Header().Set("Retry-After", strconv.Itoa(retrySeconds))
	}
	if r.isGRPC {
		r.refuseGRPC(why.status, message)
		return
	}
	contentType := jsonType
	var body []byte
	switch {
	case isTelemetry:
		contentType, body = r.telemetryStatus(why.status, message)
	case strings.HasPrefix(r.URL.Path, gateway.Prefix):
		body = gateway.RouteOf(r.Request).API.Error(why.status, r.gatewayMessage(why))
	default:
		answer := api.Error{Code: why.code, Message: message, Remedies: remedy.Of(why.error), Lapsed: r.describeLapsed(why.error)}
		body, _ = encode(answer) // it has only strings and times
	}
	_ = r.sendAs(why.status, contentType, body) // the client has left
}
