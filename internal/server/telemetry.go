package server

import (
	"context"
	"errors"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/otlp"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// The paths of OTLP/HTTP.
const (
	tracesPath  = "/v1/traces"
	logsPath    = "/v1/logs"
	metricsPath = "/v1/metrics"
)

const protobufType = "application/x-protobuf"

var errTelemetryType = unsupported("the Content-Type must be %s or %s", protobufType, jsonType)

func (r *request) mediaType() string {
	name, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	return name
}

// telemetryType is the media type of the request's message, and of the answer's.
func (r *request) telemetryType() string {
	if r.isGRPC {
		return protobufType
	}
	return r.mediaType()
}

func takeTraces(r *request) error { return r.takeTelemetry(otlp.Traces) }

func takeLogs(r *request) error { return r.takeTelemetry(otlp.Logs) }

// takeTelemetry answers only once every step is durable. After a failure some may be, and
// their keys keep the retry from recording them again.
func (r *request) takeTelemetry(signal otlp.Signal) error {
	var batch otlp.Batch
	var err error
	switch r.telemetryType() {
	case protobufType:
		batch, err = otlp.Protobuf(r.body, signal, r.admitTelemetry)
	case jsonType:
		if len(r.body) > 0 {
			batch, err = otlp.JSON(usertext.Decode(r.body), signal, r.admitTelemetry)
		}
	default:
		err = errTelemetryType
	}
	if _, refused := errors.AsType[refusal](err); refused {
		return err
	}
	if err != nil {
		return errkind.Invalid.Errorf("the request is not OTLP: %w", err)
	}
	if err := r.recordSessions(batch.Steps); err != nil {
		return err
	}
	r.metrics.rejected.Add(batch.Rejected)
	return r.telemetrySuccess(batch.Rejected)
}

// dropMetrics answers as if it had stored them. Metrics tell of no single deed, but some clients
// cannot be told to send none, and show their user each refusal.
func dropMetrics(r *request) error {
	if r.telemetryType() != protobufType && r.telemetryType() != jsonType {
		return errTelemetryType
	}
	return r.telemetrySuccess(0)
}

func (r *request) admitTelemetry(size otlp.Size) error {
	const maxRecords, maxParts = 50_000, 2_000_000
	if size.Records > maxRecords || size.Parts > maxParts {
		return tooLarge("the request is over the limit of %s spans or records, or of %s parts; send smaller batches",
			usertext.Number(maxRecords), usertext.Number(maxParts))
	}
	if size.Bytes > api.MaxBody*5/4 {
		return tooLarge("as JSON the request would be over the limit of 80 MiB; send smaller batches")
	}
	return r.reserve(int64(size.Records)*costOfRecord + int64(size.Parts)*costOfPart + int64(size.Bytes)*costOfByte)
}

// recordSessions writes sessions side by side, so that they share commits.
func (r *request) recordSessions(steps []source.Step) error {
	group, ctx := errgroup.WithContext(r.ctx)
	group.SetLimit(64)
	for len(steps) > 0 {
		opts := record.RunOptions{Source: steps[0].Source, Session: steps[0].Session}
		n := slices.IndexFunc(steps, func(s source.Step) bool { return s.Source != opts.Source || s.Session != opts.Session })
		if n < 0 {
			n = len(steps)
		}
		session := make([]record.Step, n)
		for i := range session {
			session[i] = steps[i].Recordable()
		}
		steps = steps[n:]
		group.Go(func() error { return r.recordInParts(ctx, opts, session) })
	}
	return group.Wait()
}

// stepsAtOnce bounds the time for which one write of telemetry keeps other tenants from SQLite's writer.
const stepsAtOnce = 1024

func (r *request) recordInParts(ctx context.Context, opts record.RunOptions, steps []record.Step) error {
	for part := range slices.Chunk(steps, stepsAtOnce) {
		if _, _, err := r.tenant.Record(ctx, opts, part...); err != nil {
			return err
		}
	}
	return nil
}

// countAndText encodes a google.rpc.Status or a partial success, which have one shape.
func countAndText(count int, text string) []byte {
	b := protowire.AppendTag(nil, 1, protowire.VarintType)
	b = protowire.AppendVarint(b, uint64(count))
	return appendField(b, 2, []byte(strings.ToValidUTF8(text, "?")))
}

// appendField adds a string or a message to a message.
func appendField(message []byte, field protowire.Number, value []byte) []byte {
	message = protowire.AppendTag(message, field, protowire.BytesType)
	return protowire.AppendBytes(message, value)
}

func (r *request) telemetrySuccess(rejected int) error {
	if r.telemetryType() == protobufType {
		var body []byte
		if rejected != 0 {
			body = appendField(nil, 1, countAndText(rejected, otlp.Rejection(rejected)))
		}
		if r.isGRPC {
			return r.sendMessage(body)
		}
		return r.send(protobufType, body)
	}
	if rejected == 0 {
		return r.reply(struct{}{})
	}
	partial := map[string]string{"rejectedSpans": strconv.Itoa(rejected), "errorMessage": otlp.Rejection(rejected)}
	return r.reply(map[string]any{"partialSuccess": partial})
}

// The values of google.rpc.Code that the server answers with.
const (
	invalidArgument   = 3
	permissionDenied  = 7
	resourceExhausted = 8
	unimplemented     = 12
	unavailable       = 14
	unauthenticated   = 16
)

// grpcCode returns the google.rpc.Code that stands for an HTTP status.
func grpcCode(status int) int {
	switch status {
	case http.StatusUnauthorized:
		return unauthenticated
	case http.StatusForbidden:
		return permissionDenied
	case http.StatusServiceUnavailable:
		return unavailable
	case http.StatusTooManyRequests, http.StatusRequestEntityTooLarge:
		return resourceExhausted
	}
	return invalidArgument
}

func (r *request) telemetryStatus(status int, message string) (contentType string, body []byte) {
	code := grpcCode(status)
	if r.mediaType() == protobufType {
		return protobufType, countAndText(code, message)
	}
	body, _ = encode(map[string]any{"code": code, "message": message}) // it is a number and a string
	return jsonType, body
}
