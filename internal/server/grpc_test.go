package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploggrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	metricsservice "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	spans "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/deedlog/deedlog/internal/api"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// withTLS serves the site's ledger under TLS too. It returns the URL, and a file with the certificate.
func (s *site) withTLS() (url, certificate string) {
	sample := httptest.NewTLSServer(nil)
	sample.Close()
	certificate = filepath.Join(s.t.TempDir(), "cert.pem")
	OK(s.t, os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: sample.Certificate().Raw}), 0o600))
	config := Defaults()
	config.Log = slog.New(slog.DiscardHandler)
	config.TLS = &tls.Config{Certificates: sample.TLS.Certificates}
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))
	running, cancel := context.WithCancel(ctx)
	done := make(chan error)
	go func() { done <- Serve(running, listener, s.engine, config) }()
	s.t.Cleanup(func() {
		cancel()
		OK(s.t, <-done)
	})
	return "https://" + listener.Addr().String(), certificate
}

func (s *site) dial() *grpc.ClientConn {
	conn := Must(grpc.NewClient(strings.TrimPrefix(s.url, "http://"), grpc.WithTransportCredentials(insecure.NewCredentials())))
	s.t.Cleanup(func() { OK(s.t, conn.Close()) })
	return conn
}

func bearing(token string) context.Context {
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
}

func requestOf(all ...*spans.Span) *collector.ExportTraceServiceRequest {
	return &collector.ExportTraceServiceRequest{ResourceSpans: []*spans.ResourceSpans{{ScopeSpans: []*spans.ScopeSpans{{Spans: all}}}}}
}

func spanNamed(name string) *spans.Span {
	return &spans.Span{TraceId: []byte("sixteen bytes id"), SpanId: []byte("eight id"), Name: name}
}

func framed(flag byte, message string) string {
	return string(binary.BigEndian.AppendUint32([]byte{flag}, uint32(len(message)))) + message
}

// overHTTP2 sends a request without TLS and without asking first, as a client of gRPC does.
func overHTTP2(r *http.Request) (*http.Response, error) {
	transport := &http.Transport{Protocols: new(http.Protocols), DisableKeepAlives: true}
	transport.Protocols.SetUnencryptedHTTP2(true)
	return transport.RoundTrip(r)
}

// rawCall returns the code and the message of the answer to a body that no client of gRPC would send.
func (s *site) rawCall(body io.Reader, headers ...string) string {
	response, err := overHTTP2(s.request(s.token, "POST "+tracesMethod, body, append(headers, "Content-Type", grpcType)...))
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	Must(io.ReadAll(response.Body))
	return cmp.Or(response.Trailer.Get("Grpc-Status"), response.Header.Get("Grpc-Status")+" "+response.Header.Get("Grpc-Message"))
}

// The exporters are set up by the standard variables alone.
func TestTheSDKsOwnGRPCExportersDeliver(t *testing.T) {
	for _, way := range []string{"plain", "gzip", "TLS"} {
		t.Run(way, func(t *testing.T) {
			s := newSite(t, nil)
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", s.url)
			t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer%20"+s.token)
			switch way {
			case "gzip":
				t.Setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
			case "TLS":
				url, certificate := s.withTLS()
				t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", url)
				t.Setenv("OTEL_EXPORTER_OTLP_CERTIFICATE", certificate)
			}
			traces := sdktrace.NewTracerProvider(sdktrace.WithBatcher(Must(otlptracegrpc.New(ctx))))
			logs := sdklog.NewLoggerProvider(sdklog.WithProcessor(sdklog.NewBatchProcessor(Must(otlploggrpc.New(ctx)))))

			// It is larger than a frame and than a stream's window.
			input := attribute.String("gen_ai.tool.call.arguments", strings.Repeat("hush ", 1<<19))
			inCall, call := traces.Tracer("agent").Start(ctx, "execute_tool search", trace.WithAttributes(input))
			call.End()
			OK(t, traces.ForceFlush(ctx))
			var record log.Record
			record.SetEventName("searched")
			logs.Logger("agent").Emit(inCall, record)
			OK(t, errors.Join(logs.ForceFlush(ctx), traces.Shutdown(ctx), logs.Shutdown(ctx)))

			var steps []string
			for _, step := range s.steps() {
				steps = append(steps, fmt.Sprint(step.Kind, " ", step.Name, " by ", step.Owner))
			}
			Equal(t, strings.Join(steps, ", "), "tool_call search by owner of acme, other searched by owner of acme", "the steps")
			s.verifies()
		})
	}
}

func TestGRPCAnswersAsHTTPDoes(t *testing.T) {
	s := newSite(t, nil)
	conn := s.dial()
	traces := collector.NewTraceServiceClient(conn)
	request := requestOf(&spans.Span{Name: "no ids"}, spanNamed("work"))
	for range 2 {
		Equal(t, Must(traces.Export(bearing(s.token), request)).GetPartialSuccess().GetRejectedSpans(), 1, "the rejected spans")
	}
	s.ok("POST /v1/traces", string(Must(proto.Marshal(request))), "Content-Type", protobufType)
	Equal(t, Must(traces.Export(bearing(s.token), requestOf())).GetPartialSuccess() == nil, true, "a whole success")
	Must(metricsservice.NewMetricsServiceClient(conn).Export(bearing(s.token), &metricsservice.ExportMetricsServiceRequest{}))
	Equal(t, len(s.steps()), 1, "the steps, after one span has come three times")
	s.awaitMetric("deedlog_spans_rejected_total", 3)

	tooMany := make([]*spans.Span, 50_001)
	for i := range tooMany {
		tooMany[i] = new(spans.Span)
	}
	for _, c := range []struct {
		token   string
		request *collector.ExportTraceServiceRequest
		code    codes.Code
		says    string
	}{
		{"wrong", requestOf(spanNamed(strings.Repeat("long", 1<<20))), codes.Unauthenticated, "token"},
		{s.newToken("acme", read), request, codes.PermissionDenied, "scope"},
		{s.token, requestOf(tooMany...), codes.ResourceExhausted, "smaller batches"},
	} {
		_, err := traces.Export(bearing(c.token), c.request)
		Refused(t, err, c.says)
		Equal(t, status.Code(err), c.code, "the code of "+err.Error())
		Equal(t, len(status.Convert(err).Details()), 0, "the details, by which an exporter would retry "+err.Error())
	}
	s.awaitMetric(`deedlog_requests_total{route="POST `+tracesMethod+`",status="401"}`, 1)
	Equal(t, status.Code(conn.Invoke(bearing(s.token), "/other.Service/Export", request, request)), codes.Unimplemented, "another method")

	_, err := traces.Export(metadata.AppendToOutgoingContext(bearing(s.token), api.HeaderTenant, "100%"), request)
	Refused(t, err, `not of "100%"`)
	Equal(t, percentEncoded("ü\n100% \xff"), "%C3%BC%0A100%25 ?", "a message in a header")
}

func TestBadGRPCMessagesRecordNothing(t *testing.T) {
	s := newSite(t, nil)
	message := string(Must(proto.Marshal(requestOf(spanNamed("work")))))
	whole := framed(0, message)
	for _, c := range []struct{ body, encoding, want string }{
		{"", "", "3 the body cannot be read"},
		{whole[:3], "", "3 the body cannot be read"},
		{framed(0, message+message)[:len(whole)], "", "3 the body cannot be read"},
		{whole + whole, "", "3 the call has more than one message"},
		{framed(0, "\x0a\x05ab"), "", "3 the request is not OTLP"},
		{framed(2, message), "gzip", "3 the body is no message"},
		{framed(1, gzipped(message)), "", "3 the message is compressed"},
		{framed(1, message), "gzip", "3 the body cannot be read"},
		{framed(1, message), "snappy", `12 the encoding "snappy" is not supported`},
		{"\x00\xff\xff\xff\xff", "", "8 the request is over the limit of 64 MiB"},
		{framed(1, gzipped(strings.Repeat("\x00", api.MaxBody+1))), "gzip", "8 the request is over the limit of 64 MiB"},
	} {
		got := s.rawCall(strings.NewReader(c.body), "Grpc-Encoding", c.encoding)
		Equal(t, got[:min(len(got), len(c.want))], c.want, fmt.Sprintf("the answer to %.20q", c.body))
	}
	Equal(t, s.call(s.token, "POST "+tracesMethod, whole, "Content-Type", grpcType).status, http.StatusUnsupportedMediaType, "HTTP/1.1")
	Equal(t, len(s.steps()), 0, "the steps")
	Equal(t, s.rawCall(strings.NewReader(whole), "Grpc-Encoding", "snappy"), "0", "the answer if an encoding is named and not used")
}

func TestAGRPCExporterRetriesUntilThereIsRoom(t *testing.T) {
	s := newSite(t, func(c *Config) { c.MaxRequests = 1 })
	askedToWait := func(what string) {
		_, err := collector.NewTraceServiceClient(s.dial()).Export(bearing(s.token), requestOf(spanNamed("work")))
		Equal(t, status.Code(err), codes.Unavailable, "the code for "+what)
		Equal(t, status.Convert(err).Details()[0].(*errdetails.RetryInfo).GetRetryDelay().AsDuration(), time.Second, "the delay for "+what)
	}
	mend := FailInserts(t, cmp.Or(s.database, s.dir), "deedlog_events")
	askedToWait("a full disk")
	mend()
	finish := s.slowly(" ")
	s.awaitMetric("deedlog_requests_in_flight", 1)
	askedToWait("a full server")

	exporter := Must(otlptracegrpc.New(ctx, otlptracegrpc.WithGRPCConn(s.dial()),
		otlptracegrpc.WithHeaders(map[string]string{"authorization": "Bearer " + s.token}),
		otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig{Enabled: true, InitialInterval: time.Millisecond, MaxInterval: time.Second})))
	stubs := tracetest.SpanStubs{{SpanContext: trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{1}, SpanID: trace.SpanID{1}})}}
	exported := make(chan error)
	go func() { exported <- exporter.ExportSpans(ctx, stubs.Snapshots()) }()
	s.awaitMetric(`deedlog_requests_total{route="POST `+tracesMethod+`",status="429"}`, 2)
	finish()
	OK(t, <-exported)
	Equal(t, len(s.steps()), 1, "the steps")
}

func TestShutdownFinishesACallOfGRPCAndWaitsForNoIdleConnection(t *testing.T) {
	s := newSite(t, nil)
	Must(collector.NewTraceServiceClient(s.dial()).Export(bearing(s.token), requestOf()))
	whole := framed(0, string(Must(proto.Marshal(requestOf(spanNamed("work"))))))
	body, send := io.Pipe()
	answered := make(chan string)
	go func() { answered <- s.rawCall(body) }()
	Must(io.WriteString(send, whole[:10]))
	s.awaitMetric("deedlog_requests_in_flight", 1)

	var stopping sync.WaitGroup
	stopping.Go(s.stop)
	Eventually(t, "new requests are refused", func() bool { return s.call("", "GET /healthz", "").status == 0 })
	Must(io.WriteString(send, whole[10:]))
	OK(t, send.Close())
	Equal(t, <-answered, "0", "the status")
	stopping.Wait()
	Equal(t, len(s.steps()), 1, "the steps")
	Equal(t, s.log.has("cut off"), false, "whether the server ran out of time")
}
