package server

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

// OTLP needs only gRPC's simplest call: a POST over HTTP/2 with one message each way, and the status in a
// trailer. That is written here, since the package google.golang.org/grpc does work as the program starts,
// which each hook would pay for.

// The methods of OTLP/gRPC.
const (
	tracesMethod  = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
	logsMethod    = "/opentelemetry.proto.collector.logs.v1.LogsService/Export"
	metricsMethod = "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export"
)

var grpcRoutes = []route{
	{"POST " + tracesMethod, write, writing, takeTraces},
	{"POST " + logsMethod, write, writing, takeLogs},
	{"POST " + metricsMethod, write, writing, dropMetrics},
}

const grpcType = "application/grpc"

// prefixSize is that of what stands before a message: a byte that says whether it is compressed, and its length.
const prefixSize = 5

// serveGRPC answers any other request for a method in plain HTTP, since its sender would take gRPC's 200 for a success.
func (r *request) serveGRPC(route route) error {
	hasType := r.mediaType() == grpcType || r.mediaType() == grpcType+"+proto"
	if !hasType || r.ProtoMajor != 2 {
		return unsupported("this route takes only gRPC, over HTTP/2; OTLP/HTTP goes to %s and %s", tracesPath, logsPath)
	}
	r.isGRPC = true
	return r.serve(route)
}

// readMessage is readBody for gRPC.
func (r *request) readMessage() error {
	var prefix [prefixSize]byte
	if _, err := io.ReadFull(r.Body, prefix[:]); err != nil {
		return unreadable(err)
	}
	size := int64(binary.BigEndian.Uint32(prefix[1:]))
	if size > api.MaxBody {
		return errBodyTooLarge
	}
	encoding, err := r.encodingOfMessage(prefix[0])
	if err != nil {
		return err
	}
	message := &io.LimitedReader{R: r.Body, N: size}
	if err := r.readEncoded(message, encoding); err != nil {
		return err
	}
	if message.N > 0 {
		return unreadable(io.ErrUnexpectedEOF)
	}
	switch _, err := io.ReadFull(r.Body, prefix[:1]); {
	case err == nil:
		return errkind.Invalid.Errorf("the call has more than one message")
	case !errors.Is(err, io.EOF):
		return unreadable(err)
	}
	return nil
}

// encodingOfMessage goes by the message's own flag, since a sender that names an encoding need not use it.
func (r *request) encodingOfMessage(flag byte) (string, error) {
	encoding := r.Header.Get("Grpc-Encoding")
	switch {
	case flag == 0:
		return "", nil
	case flag != 1:
		return "", errkind.Invalid.Errorf("the body is no message of gRPC")
	case encoding == "" || encoding == "identity":
		return "", errkind.Invalid.Errorf("the message is compressed, and grpc-encoding does not say how")
	}
	return encoding, nil
}

// beginGRPC sends the headers. The log and the metrics get the status that the answer would have in HTTP.
func (r *request) beginGRPC(status int) {
	r.w.Header().Set("Content-Type", grpcType)
	r.w.Header().Set("Grpc-Accept-Encoding", "gzip")
	r.w.Header()["Content-Length"] = nil // with which some proxies drop the trailer
	r.begin(http.StatusOK)
	r.status = status
}

func (r *request) sendMessage(message []byte) error {
	r.beginGRPC(http.StatusOK)
	prefix := binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message)))
	_, err := r.Write(slices.Concat(prefix, message))
	r.w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
	return err
}

// refuseGRPC answers with headers alone, which gRPC then takes for the trailer.
func (r *request) refuseGRPC(status int, message string) {
	code := grpcCode(status)
	switch status {
	case http.StatusTooManyRequests:
		code = unavailable // which every exporter retries
	case http.StatusUnsupportedMediaType:
		code = unimplemented // gRPC's answer to a compression that the server lacks
	}
	r.w.Header().Set("Grpc-Status", strconv.Itoa(code))
	r.w.Header().Set("Grpc-Message", percentEncoded(message))
	if code == unavailable {
		details := appendField(countAndText(code, message), 3, retryInfo())
		r.w.Header().Set("Grpc-Status-Details-Bin", base64.RawStdEncoding.EncodeToString(details))
	}
	r.beginGRPC(status)
}

// retryInfo is gRPC's Retry-After: a google.protobuf.Any with a google.rpc.RetryInfo, which has a Duration.
func retryInfo() []byte {
	delay := protowire.AppendTag(nil, 1, protowire.VarintType)
	delay = protowire.AppendVarint(delay, retrySeconds)
	named := appendField(nil, 1, []byte("type.googleapis.com/google.rpc.RetryInfo"))
	return appendField(named, 2, appendField(nil, 1, delay))
}

// percentEncoded leaves only printable ASCII, as grpc-message requires.
func percentEncoded(text string) string {
	var encoded strings.Builder
	for _, c := range []byte(strings.ToValidUTF8(text, "?")) {
		if c < ' ' || c > '~' || c == '%' {
			fmt.Fprintf(&encoded, "%%%02X", c)
		} else {
			encoded.WriteByte(c)
		}
	}
	return encoded.String()
}
