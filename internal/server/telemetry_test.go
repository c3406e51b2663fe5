package server

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	spans "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

// The exporters are set up by the standard variables alone.
func TestTheSDKsOwnExportersDeliver(t *testing.T) {
	s := newSite(t, nil)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", s.url)
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Bearer%20"+s.token)
	t.Setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
	traces := sdktrace.NewTracerProvider(sdktrace.WithBatcher(Must(otlptracehttp.New(ctx))))
	logs := sdklog.NewLoggerProvider(sdklog.WithProcessor(sdklog.NewBatchProcessor(Must(otlploghttp.New(ctx)))))

	inRoot, root := traces.Tracer("agent").Start(ctx, "invoke_agent")
	child := func(name string, pairs ...string) trace.Span {
		_, span := traces.Tracer("agent").Start(inRoot, name)
		for i := 0; i < len(pairs); i += 2 {
			span.SetAttributes(attribute.String(pairs[i], pairs[i+1]))
		}
		return span
	}
	child("chat", "gen_ai.operation.name", "chat", "gen_ai.request.model", "m", "gen_ai.input.messages", "hush").End()
	child("search", "openinference.span.kind", "RETRIEVER").End()
	child("toxicity", "openinference.span.kind", "GUARDRAIL").End()
	for _, id := range []string{"approved", "refused", "unseen"} {
		span := child("call", "gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", id, "gen_ai.tool.call.id", id, "gen_ai.conversation.id", "talk")
		if id == "unseen" {
			span.SetStatus(codes.Error, "hush")
		}
		span.End()
	}
	root.End()
	for _, decision := range [][3]string{{"approved", "accept", "user_temporary"}, {"refused", "reject", "config"}} {
		var record log.Record
		record.SetEventName("claude_code.tool_decision")
		record.AddAttributes(attribute.String("session.id", "talk"), attribute.String("tool_use_id", decision[0]),
			attribute.String("decision", decision[1]), attribute.String("source", decision[2]))
		logs.Logger("agent").Emit(ctx, record)
	}
	OK(t, errors.Join(traces.ForceFlush(ctx), traces.Shutdown(ctx), logs.Shutdown(ctx)))

	var rows []string
	for _, row := range s.timeline(root.SpanContext().TraceID().String()) {
		rows = append(rows, strings.TrimSpace(fmt.Sprint(row.Kind, " ", row.Name, ": ", row.Outcome, " ", row.Approval)))
	}
	Equal(t, strings.Join(rows, "\n"), `other invoke_agent: ok
llm_call m: ok
retrieval search: ok
guardrail toxicity: ok
tool_call approved: ok allowed by owner of acme (user temporary)
tool_call refused: ok denied by config
tool_call unseen: error approval not observed`, "the timeline")
	Equal(t, strings.Contains(s.snapshot("acme"), "hush"), false, "content is in the ledger")
	s.verifies()
}

func TestAnswersAreThoseOfTheSpecification(t *testing.T) {
	s := newSite(t, nil)
	protobuf := []string{"Content-Type", protobufType}
	Equal(t, s.ok("POST /v1/traces", "", protobuf...)+s.ok("POST /v1/logs", "{}", "Content-Type", "application/json; charset=utf-8"), "{}\n", "the answers to empty requests")

	request := Must(proto.Marshal(&collector.ExportTraceServiceRequest{ResourceSpans: []*spans.ResourceSpans{{ScopeSpans: []*spans.ScopeSpans{{Spans: []*spans.Span{
		{Name: "no ids"}, {TraceId: []byte("sixteen bytes id"), SpanId: []byte("eight id")},
	}}}}}}))
	var partial collector.ExportTraceServiceResponse
	OK(t, proto.Unmarshal([]byte(s.ok("POST /v1/traces", string(request), protobuf...)), &partial))
	Equal(t, [2]int{int(partial.PartialSuccess.RejectedSpans), len(s.steps())}, [2]int{1, 1}, "the rejected and the recorded spans")
	Equal(t, strings.Contains(s.ok("POST /v1/traces", span(0, 1, 0)), `"rejectedSpans":"1"`), true, "the same in JSON")

	var refusal status.Status
	a := s.call("wrong", "POST /v1/traces", string(request), protobuf...)
	OK(t, proto.Unmarshal([]byte(a.body), &refusal))
	Equal(t, fmt.Sprint(refusal.Code, " ", a.header.Get("Content-Type"), " ", strings.Contains(refusal.Message, "token")), "16 "+protobufType+" true", "the status")
}

func TestASpanIsStoredOnceForEachSender(t *testing.T) {
	s := newSite(t, nil)
	send := func(token, user string) {
		resource := fmt.Sprintf(`{"resource":{"attributes":[{"key":"user.id","value":{"stringValue":%q}}]},"scopeSpans"`, user)
		s.token = token
		s.ok("POST /v1/traces", strings.Replace(span(1, 1, 0), `{"scopeSpans"`, resource, 1))
	}
	collector := s.tokenOf("ops", record.ScopeRelay)
	for range 2 {
		send(s.tokenOf("bo", write), "mallory")
		send(s.tokenOf("ana", write), "ana")
		send(collector, "mallory")
		send(collector, "ana")
	}
	var senders []string
	for _, step := range s.steps() {
		senders = append(senders, step.Owner+":"+step.User)
	}
	Equal(t, strings.Join(senders, " "), "bo:mallory ana:ana ops:mallory ops:ana", "the steps")
	// With other content it is kept too.
	s.ok("POST /v1/traces", strings.Replace(span(1, 1, 0), "work", "rest", 1))
	Equal(t, s.runs(), "1 open, 1 open, 3 open", "the runs")
}

func TestEveryRouteNamesTheOwnerOfItsSteps(t *testing.T) {
	s := newSite(t, nil)
	const steps = `"steps":[{"kind":"prompt","user":"root","attrs":{"owner":"bo","relay":true}}]`
	for _, want := range []format.Sender{{Owner: "ana"}, {Owner: "ops", Relay: true}} {
		s.token = s.tokenOf(want.Owner, map[bool]string{true: record.ScopeRelay}[want.Relay])
		run := as[api.Recorded](s.ok("POST /v1/runs", "{}")).Run
		for route, body := range map[string]string{
			fmt.Sprint("/v1/runs/", run, "/steps"): `{` + steps + `}`,
			"/v1/steps":                            `{"session":"s",` + steps + `}`,
			"/v1/observations":                     `{"session":"s",` + steps + `}`,
			"/v1/hooks/claude":                     `{"session_id":"s","hook_event_name":"Stop"}`,
			"/v1/traces":                           span(1, 1, 0),
			"/v1/logs":                             `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"eventName":"x"}]}]}]}`,
		} {
			before := len(s.steps())
			s.ok("POST "+route, body)
			Equal(t, s.steps()[before].Sender, want, "the sender of a step from "+route)
		}
	}
	for _, member := range []string{`"owner":"bo"`, `"relay":true`} {
		a := s.call(s.token, "POST /v1/steps", `{"session":"s","steps":[{"kind":"prompt",`+member+`}]}`)
		Equal(t, a.status, http.StatusBadRequest, "the status of a step with "+member)
	}
	Equal(t, s.call(s.token, "GET /v1/events", "").status, http.StatusForbidden, "the status of a relay that reads")
	s.verifies()
}

func TestADecisionIsShownOnlyWithItsOwnCall(t *testing.T) {
	s := newSite(t, nil)
	attrs := func(pairs ...string) (text string) {
		for i := 0; i < len(pairs); i += 2 {
			text += fmt.Sprintf(`,{"key":%q,"value":{"stringValue":%q}}`, pairs[i], pairs[i+1])
		}
		return `"attributes":[` + text[1:] + `]`
	}
	call := func(conversation, tool, id string, minute int64) {
		s.ok("POST /v1/traces", strings.Replace(span(1, 1, 9), `"name":"work"`, fmt.Sprintf(`"startTimeUnixNano":%d,`, minute*60e9)+
			attrs("gen_ai.tool.name", tool, "gen_ai.tool.call.id", id, "session.id", conversation), 1))
	}
	hook := func(tool, id string) {
		s.ok("POST /v1/hooks/claude", fmt.Sprintf(`{"session_id":"s","hook_event_name":"PreToolUse","tool_name":%q,"tool_use_id":%q}`, tool, id))
	}
	allow := func(session, tool, id string, minute int64) {
		s.ok("POST /v1/logs", fmt.Sprintf(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"eventName":"tool_decision","timeUnixNano":%d,%s}]}]}]}`,
			minute*60e9, attrs("session.id", session, "tool_name", tool, "tool_use_id", id, "decision", "accept")))
	}
	approvals := func(session string) (rows []string) {
		for _, row := range s.timeline(session) {
			if row.Kind == "tool_call" {
				rows = append(rows, row.Name+" "+strings.TrimPrefix(row.Approval, "approval "))
			}
		}
		return rows
	}
	call("a", "drop", "1", 10)
	call("b", "read", "1", 11)
	call("b", "later", "2", 90)
	allow("b", "", "1", 11)
	allow("b", "", "2", 12)
	Equal(t, fmt.Sprint(approvals(strings.Repeat("01", 16))), "[drop not observed read allowed later not observed]", "a trace's calls")
	Equal(t, len(s.timeline("b")), 3, "a conversation's rows, with the decision that fits none")

	for _, tool := range [][2]string{{"Bash", "1"}, {"mcp__db__query", "2"}, {"Edit", "3"}, {"Edit", "3"}, {"Write", "4"}} {
		hook(tool[0], tool[1])
	}
	allow("s", "Read", "1", 1)
	allow("s", "mcp_tool", "2", 1)
	allow("s", "Edit", "3", 1)
	s.token = s.tokenOf("bo", write)
	allow("s", "Write", "4", 1)
	want := "[Read allowed Bash not observed mcp__db__query allowed Edit allowed Write allowed (says bo)]"
	Equal(t, fmt.Sprint(approvals("s")), want, "a session's calls")
}

func TestARunThatNeverPausesIsSealed(t *testing.T) {
	s := newSite(t, func(c *Config) { c.Abandoned = 20 * time.Millisecond })
	s.ok("POST /v1/traces", span(1, 2, 1))
	Eventually(t, "the seal", func() bool { return s.runs() == "1 max-age" })
}

func TestMetricsAreAcceptedAndDropped(t *testing.T) {
	s := newSite(t, nil)
	Equal(t, s.ok("POST /v1/metrics", `{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{"name":"m"}]}]}]}`), "{}\n", "the answer in JSON")
	Equal(t, s.ok("POST /v1/metrics", "\n\x00", "Content-Type", protobufType), "", "the answer in protobuf")
	Equal(t, s.call(s.token, "POST /v1/metrics", "m 1", "Content-Type", "text/plain").status, http.StatusUnsupportedMediaType, "another type")
	Equal(t, as[struct {
		Code int `json:"code"`
	}](s.call("wrong", "POST /v1/metrics", "{}").body).Code, 16, "the code without a token")
	Equal(t, s.actions(), "", "the events")
}

// Gemini CLI starts a trace for each request and each round of calls, and reports each call in a span and in a log event.
func TestARunOfGeminiCLIIsOneSession(t *testing.T) {
	s := newSite(t, nil)
	var spans, records []string
	item := func(trace int, pairs string) string {
		var attributes []string
		for _, pair := range strings.Fields(pairs) {
			key, value, _ := strings.Cut(pair, "=")
			attributes = append(attributes, fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, key, value))
		}
		return fmt.Sprintf(`{"traceId":"%032x","spanId":"%016x","timeUnixNano":%[3]d,"startTimeUnixNano":%[3]d,"attributes":[%s]}`,
			trace, trace, trace*1e9, strings.Join(attributes, ","))
	}
	for i, deed := range [][2]string{
		{"", "user_prompt"},
		{"llm_call", "api_response model=m input_token_count=140 output_token_count=10 cached_content_token_count=40"},
		{"tool_call gen_ai.tool.name=read_file gen_ai.tool.call_id=read_file__1", "tool_call function_name=read_file success=true"},
		{"tool_call gen_ai.tool.name=read_file gen_ai.tool.call_id=read_file__2", "tool_call function_name=read_file success=false error=gone"},
		{"schedule_tool_calls", "tool_call function_name=write_file success=false error_type=policy_violation"},
		{"schedule_tool_calls", "tool_call function_name=write_file success=false error_type=policy_violation"},
	} {
		spans = append(spans, item(i+1, "gen_ai.conversation.id=run gen_ai.operation.name="+deed[0]))
		records = append(records, item(i+1, "session.id=run event.name=gemini_cli."+deed[1]))
	}
	const resource = `"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"gemini-cli"}}]}`
	check := func(what string) {
		const want = `{"sessions":1,"prompts":1,"model_calls":1,"tool_calls":4,"denied":2,"failed":1,` +
			`"input_tokens":140,"output_tokens":10,"cache_read_tokens":40,"cache_creation_tokens":0}`
		reader := s.newToken("acme", read)
		summary := s.call(reader, "GET /v1/summary", "").body
		Equal(t, strings.Contains(summary, want), true, "the summary of "+what+" is "+summary)
		for run, err := range s.Runs(ctx, "acme", record.RunFilter{}) {
			OK(t, err)
			Equal(t, run.Session, "run", "the session of a run of "+what)
		}
	}
	s.ok("POST /v1/logs", `{"resourceLogs":[{`+resource+`,"scopeLogs":[{"logRecords":[`+strings.Join(records, ",")+`]}]}]}`)
	check("logs")
	s.ok("POST /v1/traces", `{"resourceSpans":[{`+resource+`,"scopeSpans":[{"spans":[`+strings.Join(spans, ",")+`]}]}]}`)
	check("logs and spans")
	Equal(t, s.runs(), "6 open, 6 open", "the runs")
}
