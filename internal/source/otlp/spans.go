package otlp

import (
	"cmp"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

func (b *Batch) addTraces(traces ptrace.Traces) {
	for _, resource := range traces.ResourceSpans().All() {
		from := originOf(resource.Resource())
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				if span.TraceID().IsEmpty() || span.SpanID().IsEmpty() {
					b.Rejected++
				} else {
					b.Steps = append(b.Steps, spanStep(span, from).Fit()...)
				}
			}
		}
	}
}

func spanStep(span ptrace.Span, from origin) source.Step {
	a := attrs(span.Attributes().AsRaw())
	s := from.step(a)
	s.Session = span.TraceID().String()
	s.Time = timeOf(span.StartTimestamp())
	s.Final = span.ParentSpanID().IsEmpty()
	whole := renderSpan(span, a)
	// A span that comes again with other content is kept beside the first.
	s.Key = "span/" + digest(whole)
	s.Commit("source", whole)
	s.Set("source_id", source.Text(span.SpanID().String()))
	s.Set("parent_id", source.Text(span.ParentSpanID().String()))
	s.Set("conversation", source.Text(cmp.Or(a.conversation(), from.conversation)))
	if end := timeOf(span.EndTimestamp()); !s.Time.IsZero() && !end.Before(s.Time) {
		s.Attrs["duration_ms"] = end.Sub(s.Time).Milliseconds()
	}
	dropped := uint64(span.DroppedAttributesCount()) + uint64(span.DroppedEventsCount()) + uint64(span.DroppedLinksCount())
	if dropped > 0 {
		s.Attrs["dropped"] = dropped
	}
	kind, operation := kindOf(span, a)
	operation = knownOperation(operation)
	label := spanLabel(span.Name(), operation, a)
	s.Kind, s.Name = kind, label
	s.Set("operation", source.Text(operation))
	describe(&s, span, a)
	switch {
	case strings.HasPrefix(span.Name(), claudePrefix):
		describeClaudeSpan(&s, span.Name(), a)
	case isGeminiSpan(a, from):
		describeGeminiSpan(&s, a)
	case from.service == copilotService:
		describeCopilotSpan(&s, span, a)
	}
	firstReadingOfSpan(span, a, from).markIfWrong(&s, label)
	if isGeminiSpan(a, from) {
		placeGeminiSpan(&s, span, a, from)
	}
	return s
}

func renderSpan(span ptrace.Span, a attrs) []byte {
	events, links := []any{}, []any{}
	for _, e := range span.Events().All() {
		events = append(events, map[string]any{
			"name":       e.Name(),
			"time":       nanos(e.Timestamp()),
			"attributes": e.Attributes().AsRaw(),
		})
	}
	for _, l := range span.Links().All() {
		links = append(links, map[string]any{
			"trace_id":   l.TraceID().String(),
			"span_id":    l.SpanID().String(),
			"attributes": l.Attributes().AsRaw(),
		})
	}
	return render(map[string]any{
		"trace_id":   span.TraceID().String(),
		"span_id":    span.SpanID().String(),
		"parent_id":  span.ParentSpanID().String(),
		"name":       span.Name(),
		"kind":       int(span.Kind()),
		"start":      nanos(span.StartTimestamp()),
		"end":        nanos(span.EndTimestamp()),
		"status":     int(span.Status().Code()),
		"message":    span.Status().Message(),
		"attributes": a,
		"events":     events,
		"links":      links,
	})
}

var (
	inputs = []string{
		"gen_ai.tool.call.arguments", "gen_ai.retrieval.query.text", "gen_ai.input.messages", "input.value", "traceloop.entity.input",
		"ai.toolCall.args", "ai.prompt.messages", "ai.prompt", "ai.values", "tool_arguments", "gcp.vertex.agent.tool_call_args",
		"gen_ai.prompt", "gen_ai.prompt.", "llm.input_messages.",
		"langfuse.observation.input", "mlflow.spanInputs", "gen_ai.tool.input",
	}
	outputs = []string{
		"gen_ai.tool.call.result", "gen_ai.retrieval.documents", "gen_ai.output.messages", "output.value", "traceloop.entity.output",
		"ai.toolCall.result", "ai.response.", "tool_response", "final_result", "gcp.vertex.agent.tool_response",
		"gen_ai.completion", "gen_ai.completion.", "llm.output_messages.", "retrieval.documents.",
		"langfuse.observation.output", "mlflow.spanOutputs", "gen_ai.tool.output",
	}
)

var (
	toolAttrs  = []string{"gen_ai.tool.name", "tool.name", "ai.toolCall.name", "mcp.tool.name"}
	modelAttrs = []string{
		"gen_ai.response.model", "llm.model_name", "embedding.model_name", "gen_ai.request.model", "ai.model.id",
		"llm.response.model_name", "llm.request.model_name", "llm.response.model", "llm.request.model",
		"langfuse.observation.model.name", "mlflow.llm.model", "langsmith.metadata.ls_model_name", "request_data>model",
	}
	providerAttrs = []string{
		"gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system", "ai.model.provider", "mlflow.llm.provider",
	}
)

// Where there is no id, Google's ADK and OpenAI's Agents SDK write these.
const (
	noCallID     = "<not specified>"
	noResponseID = "__fake_id__"
)

func describe(s *source.Step, span ptrace.Span, a attrs) {
	s.Agent = a.text("gen_ai.agent.name", "agent.name")
	s.Commit("input", a.content(inputs...))
	s.Commit("output", a.content(outputs...))
	s.Status = statusOf(span, a)
	switch s.Kind {
	case record.ToolCall:
		describeToolCall(s, span.Name(), a)
		noteToolOutcome(s, span, a)
	case record.Retrieval, record.Guardrail:
		s.Name = cmp.Or(nameInSpanName(span.Name()), s.Name)
	case record.LLMCall:
		describeModelCall(s, a)
		// With an answer, the exception was that of an earlier attempt.
		if s.Status == "ok" && !hasUsage(a) && endedInException(span) {
			s.Status = "error"
		}
	}
}

func describeToolCall(s *source.Step, spanName string, a attrs) {
	tool := cmp.Or(a.text(toolAttrs...), a.text("traceloop.entity.name"))
	if isLogfireFunction(a) {
		tool = cmp.Or(tool, a.text("name"))
	}
	s.Name = cmp.Or(tool, nameInSpanName(spanName), s.Name)
	id := a.text("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id", "gen_ai.tool.call_id")
	if id != noCallID {
		s.CallID = id
	}
	// Google's ADK adds a span for the answers to parallel calls, each of which has its own.
	if s.Name == "(merged tools)" || spanName == "execute_tool (merged)" {
		s.Attrs["wrapper"] = true
	}
	s.Uses(source.Text(s.Name), s.Content["input"])
}

// describeModelCall takes the counts, which the spans around a call only repeat.
func describeModelCall(s *source.Step, a attrs) {
	s.Name = cmp.Or(a.text(modelAttrs...), s.Name)
	s.Set("provider", source.Text(a.text(providerAttrs...)))
	s.Set("response_id", source.Text(responseID(a)))
	noteUsage(s, a)
}

func responseID(a attrs) string {
	if id := a.text("gen_ai.response.id", "ai.response.id"); id != "" && id != noResponseID {
		return id
	}
	// OpenInference has the API's whole response. Any other output is the model's, and its id may be anything.
	isResponse := a.text("output.value>model") != "" && a.value("output.value>usage") != nil
	if id := a.text("output.value>id"); isResponse && id != noResponseID {
		return id
	}
	return ""
}

// standIn is the attr of a client's span that shares no id with the log event or the hook that reports
// the same deed. Such a span counts only where the client's other reports are missing.
const standIn = "stand_in"
