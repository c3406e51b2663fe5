package otlp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// addLogs counts in seen how often each record has come.
func (b *Batch) addLogs(logs plog.Logs, seen map[string]int) {
	for _, resource := range logs.ResourceLogs().All() {
		from := originOf(resource.Resource())
		for _, scope := range resource.ScopeLogs().All() {
			for _, entry := range scope.LogRecords().All() {
				// A record has no id. Equal ones in one request are each counted.
				s := logStep(entry, from)
				seen[s.Key]++
				s.Key = fmt.Sprint(s.Key, "/", seen[s.Key])
				b.Steps = append(b.Steps, s.Fit()...)
				b.Steps = append(b.Steps, codexSpawn(entry, s)...)
			}
		}
	}
}

func logStep(entry plog.LogRecord, from origin) source.Step {
	a, body := attrs(entry.Attributes().AsRaw()), entry.Body().AsRaw()
	s := from.step(a)
	whole := render(map[string]any{
		"trace_id":   entry.TraceID().String(),
		"span_id":    entry.SpanID().String(),
		"name":       entry.EventName(),
		"time":       nanos(entry.Timestamp()),
		"observed":   nanos(entry.ObservedTimestamp()),
		"severity":   int(entry.SeverityNumber()),
		"attributes": a,
		"body":       body,
	})
	s.Key = "log/" + digest(from.digest, whole)
	s.Commit("source", whole)
	timeInAttr := source.Text(a.text("event.timestamp")).Time()
	s.Time = cmp.Or(timeOf(entry.Timestamp()), timeInAttr, timeOf(entry.ObservedTimestamp()))
	s.Set("parent_id", source.Text(entry.SpanID().String()))

	// Any other body may be content, and is no name.
	text, _ := body.(string)
	name := cmp.Or(a.text("event.name"), entry.EventName())
	if name == "" && strings.HasPrefix(text, claudePrefix) && !strings.ContainsAny(text, " \n") {
		name = text
	}
	s.Name = strings.TrimPrefix(name, claudePrefix)
	if !isIdentifier(s.Name) {
		s.Name = "log"
	}
	conversation := cmp.Or(a.text(sessionAttrs...), from.session)
	// Other programs have events of these names, though hardly with a session and no service.
	unmarked := slices.Contains(claudeEvents, name) && conversation != "" && (name == "tool_decision" || from.service == "")
	marked := strings.HasPrefix(from.service, "claude-code") || strings.HasPrefix(name, claudePrefix) || text == claudePrefix+name
	if marked || unmarked {
		s.Source, s.Session = source.ClaudeTelemetry, cmp.Or(conversation, "unknown")
		describeClaude(&s, a)
		notePromptsVersion(&s, a, from)
		return s
	}
	if thread := a.text("conversation.id"); thread != "" && strings.HasPrefix(name, codexPrefix) {
		s.Source, s.Session = source.CodexTelemetry, thread
		describeCodex(&s, a)
		notePromptsVersion(&s, a, from)
		return s
	}
	s.Session = cmp.Or(entry.TraceID().String(), conversation, "logs")
	s.Set("conversation", source.Text(cmp.Or(conversation, a.conversation(), from.conversation)))
	s.Commit("input", a.content(inputs...))
	s.Commit("output", a.content(outputs...))
	if entry.SeverityNumber() >= plog.SeverityNumberError {
		s.Status = "error"
	}
	isGemini := isGeminiRecord(name, text, from)
	switch {
	case isGemini:
		describeGeminiEvent(&s, a, from)
	case name == inferenceEvent:
		describeInference(&s, a)
	}
	if s.Kind != record.Other {
		s.Was = record.Other
	}
	if isGemini && conversation != "" {
		s.Source = source.GeminiTelemetry
		leaveTrace(&s, conversation, entry.TraceID())
	}
	return s
}

// notePromptsVersion puts a client's version on its prompts, which is enough to know it for each session.
func notePromptsVersion(s *source.Step, a attrs, from origin) {
	if s.Kind == record.Prompt {
		s.SetVersion(cmp.Or(source.Text(a.text("app.version")), from.version))
	}
}

// inferenceEvent is the GenAI conventions' record of a request to a model.
const inferenceEvent = "gen_ai.client.inference.operation.details"

// describeInference reads a record that has the request's end. The call may have a span as well,
// which is then the record's parent.
func describeInference(s *source.Step, a attrs) {
	operation := a.text("gen_ai.operation.name")
	if operation != "" && kindNamed(operation) != record.LLMCall {
		return
	}
	failed := a.text("error.type") != ""
	answered := hasUsage(a) || responseID(a) != "" || a["gen_ai.response.finish_reasons"] != nil
	if !failed && !answered {
		return
	}
	s.Kind = record.LLMCall
	s.Status = cmp.Or(s.Status, "ok")
	if failed {
		s.Status = "error"
	}
	describeModelCall(s, a)
}

// decide notes who allowed or refused a call, and returns the status of that.
func decide(s *source.Step, decision, by string) (status string) {
	switch decision {
	case "accept":
		s.Attrs["decision"], status = "allow", "approved"
	case "reject":
		s.Attrs["decision"], status = "deny", "denied"
	default:
		return ""
	}
	s.Set("decided_by", source.Text(by))
	return status
}
