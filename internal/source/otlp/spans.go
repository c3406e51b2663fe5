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
	s.Status = "ok"
	if span.Status().Code() == ptrace.StatusCodeError || a.text("error.type") != "" {
		s.Status = "error"
	}
	s.Set("source_id", source.Text(span.SpanID().String()))
	s.Set("parent_id", source.Text(span.ParentSpanID().String()))
	s.Set("conversation", source.Text(cmp.Or(a.conversation(), from.session)))
	if end := timeOf(span.EndTimestamp()); !s.Time.IsZero() && !end.Before(s.Time) {
		s.Attrs["duration_ms"] = end.Sub(s.Time).Milliseconds()
	}
	dropped := uint64(span.DroppedAttributesCount()) + uint64(span.DroppedEventsCount()) + uint64(span.DroppedLinksCount())
	if dropped > 0 {
		s.Attrs["dropped"] = dropped
	}
	describe(&s, span.Name(), a)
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

// kindAttrs are the attributes by which the dialects name a span's kind.
var kindAttrs = []string{
	"openinference.span.kind", "gen_ai.operation.name", "ai.operationId",
	"traceloop.span.kind", "llm.request.type", "mcp.method.name",
}

// kinds has their values, in lower case. An agent's span only holds others, so it is none.
var kinds = map[string]record.Kind{
	"llm":              record.LLMCall,
	"chat":             record.LLMCall,
	"generate_content": record.LLMCall,
	"text_completion":  record.LLMCall,
	"completion":       record.LLMCall,
	"embedding":        record.LLMCall,
	"embeddings":       record.LLMCall,
	"dogenerate":       record.LLMCall,
	"dostream":         record.LLMCall,
	"doembed":          record.LLMCall,
	"tool":             record.ToolCall,
	"execute_tool":     record.ToolCall,
	"toolcall":         record.ToolCall,
	"tools/call":       record.ToolCall,
	"retriever":        record.Retrieval,
	"retrieval":        record.Retrieval,
	"guardrail":        record.Guardrail,
}

func kindOf(a attrs) (kind record.Kind, operation string) {
	for _, attr := range kindAttrs {
		value := a.text(attr)
		// The Vercel AI SDK's last word tells a model's call from the function around it.
		lastWord := value[strings.LastIndexByte(value, '.')+1:]
		if kind := kinds[strings.ToLower(lastWord)]; kind != "" {
			return kind, value
		}
		operation = cmp.Or(operation, value)
	}
	if operation == "" && a.text("gen_ai.tool.name") != "" {
		return record.ToolCall, ""
	}
	return record.Other, operation
}

var (
	inputs = []string{
		"gen_ai.tool.call.arguments", "gen_ai.retrieval.query.text", "gen_ai.input.messages", "input.value", "traceloop.entity.input",
		"ai.toolCall.args", "ai.prompt.messages", "ai.prompt", "ai.values", "tool_arguments", "gcp.vertex.agent.tool_call_args",
		"gen_ai.prompt", "gen_ai.prompt.", "llm.input_messages.",
	}
	outputs = []string{
		"gen_ai.tool.call.result", "gen_ai.retrieval.documents", "gen_ai.output.messages", "output.value", "traceloop.entity.output",
		"ai.toolCall.result", "ai.response.", "tool_response", "final_result", "gcp.vertex.agent.tool_response",
		"gen_ai.completion", "gen_ai.completion.", "llm.output_messages.", "retrieval.documents.",
	}
)

func describe(s *source.Step, spanName string, a attrs) {
	kind, operation := kindOf(a)
	operation = knownOperation(operation)
	s.Kind, s.Name = kind, spanLabel(spanName, operation, a)
	s.Set("operation", source.Text(operation))
	s.Agent = a.text("gen_ai.agent.name", "agent.name")
	s.Commit("input", a.content(inputs...))
	s.Commit("output", a.content(outputs...))
	switch s.Kind {
	case record.ToolCall:
		tool := a.text("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
		s.Name = cmp.Or(tool, nameInSpanName(spanName), s.Name)
		s.CallID = a.text("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")
		s.Uses(source.Text(s.Name), s.Content["input"])
	case record.Retrieval, record.Guardrail:
		s.Name = cmp.Or(nameInSpanName(spanName), s.Name)
	case record.LLMCall:
		describeModelCall(s, a)
	}
}

// tokenAttrs has, for each of a step's counts, the attributes that may hold it. The first that is set counts.
var tokenAttrs = []struct {
	attr  string
	names []string
}{
	{"input_tokens", []string{
		"gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens",
		"llm.token_count.prompt",
		"ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens",
	}},
	{"output_tokens", []string{
		"gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens",
		"llm.token_count.completion",
		"ai.usage.outputTokens", "ai.usage.completionTokens",
	}},
	{"cache_read_tokens", []string{
		"gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens",
		"llm.token_count.prompt_details.cache_read",
		"ai.usage.cachedInputTokens",
	}},
	{"cache_creation_tokens", []string{
		"gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens",
		"llm.token_count.prompt_details.cache_write",
	}},
}

// describeModelCall takes the counts, which the spans around a call only repeat.
func describeModelCall(s *source.Step, a attrs) {
	model := a.text("gen_ai.response.model", "llm.model_name", "embedding.model_name", "gen_ai.request.model", "ai.model.id")
	s.Name = cmp.Or(model, s.Name)
	provider := a.text("gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system", "ai.model.provider")
	s.Set("provider", source.Text(provider))
	for _, tokens := range tokenAttrs {
		a.count(s, tokens.attr, tokens.names...)
	}
}
