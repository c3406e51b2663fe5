package otlp

import (
	"encoding/hex"
	"errors"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
)

// The file that Gemini CLI's setting telemetry.outfile names is no OTLP. It is a dump of the objects of
// JavaScript's SDK: a span, a log record or all metrics, each laid out with its last brace alone on a line.

var dumpStart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*\{\s*(?:"_spanContext"|"hrTime"|"resource":\s*\{\s*"_rawAttributes")`)
})

// isDumped reports whether a text starts with an object of a dump.
func isDumped(text []byte) bool { return dumpStart().Match(text) }

// A dumped object has the members of a span, those of a log record, or neither.
type dumped struct {
	Attributes source.Object[map[string]any] `json:"attributes"`
	Resource   source.Object[struct {
		Pairs [][]any `json:"_rawAttributes"`
	}] `json:"resource"`

	Span   *dumpedContext               `json:"_spanContext"`
	Parent source.Object[dumpedContext] `json:"parentSpanContext"`
	Name   source.Text                  `json:"name"`
	Kind   int32                        `json:"kind"`
	Start  dumpedTime                   `json:"startTime"`
	End    dumpedTime                   `json:"endTime"`
	Status source.Object[struct {
		Code    ptrace.StatusCode `json:"code"`
		Message source.Text       `json:"message"`
	}] `json:"status"`
	Events []struct {
		Name       source.Text                   `json:"name"`
		Time       dumpedTime                    `json:"time"`
		Attributes source.Object[map[string]any] `json:"attributes"`
	} `json:"events"`

	Time     *dumpedTime                  `json:"hrTime"`
	Observed dumpedTime                   `json:"hrTimeObserved"`
	Within   source.Object[dumpedContext] `json:"spanContext"`
	Body     any                          `json:"_body"`
}

type dumpedContext struct {
	TraceID source.Text `json:"traceId"`
	SpanID  source.Text `json:"spanId"`
}

// traceID and spanID are empty for an id that cannot be read.
func (c dumpedContext) traceID() (id pcommon.TraceID) {
	decodeID(id[:], c.TraceID)
	return id
}

func (c dumpedContext) spanID() (id pcommon.SpanID) {
	decodeID(id[:], c.SpanID)
	return id
}

func decodeID(id []byte, text source.Text) {
	if decoded, err := hex.DecodeString(string(text)); err == nil && len(decoded) == len(id) {
		copy(id, decoded)
	}
}

// A dumpedTime is written as seconds and nanoseconds, or as "[Circular]" where an object has it twice.
type dumpedTime pcommon.Timestamp

func (t *dumpedTime) UnmarshalJSON(raw []byte) error {
	parts := source.As[[2]uint32](raw)
	*t = dumpedTime(uint64(parts[0])*uint64(time.Second) + uint64(parts[1]))
	return nil
}

// readDumped returns the steps of one object. seen counts the file's equal log records.
func readDumped(text jsontext.Value, seen map[string]int) (Batch, error) {
	_, size, _, err := conform(text) // which holds it to the limits of a request
	if err != nil {
		return Batch{}, err
	}
	if err := admitFromFile(size); err != nil {
		return Batch{}, err
	}
	var d dumped
	if err := source.Decode(text, &d); err != nil {
		return Batch{}, format.Plain(err)
	}
	var b Batch
	switch {
	case d.Span != nil:
		traces, err := d.traces()
		if err != nil {
			return Batch{}, err
		}
		b.addTraces(traces)
	case d.Time != nil:
		logs, err := d.logs()
		if err != nil {
			return Batch{}, err
		}
		b.addLogs(logs, seen)
	}
	return b, nil
}

// resource returns the resource's attributes. Of two with one name, the SDK keeps the first that has a value.
func (d dumped) resource() map[string]any {
	all := map[string]any{}
	for _, pair := range slices.Backward(d.Resource.Of.Pairs) {
		if len(pair) != 2 || pair[1] == nil {
			continue
		}
		if name, isText := pair[0].(string); isText {
			all[name] = pair[1]
		}
	}
	return all
}

func (d dumped) traces() (ptrace.Traces, error) {
	traces := ptrace.NewTraces()
	from := traces.ResourceSpans().AppendEmpty()
	span := from.ScopeSpans().AppendEmpty().Spans().AppendEmpty()
	span.SetTraceID(d.Span.traceID())
	span.SetSpanID(d.Span.spanID())
	span.SetParentSpanID(d.Parent.Of.spanID())
	span.SetName(d.Name.Plain())
	span.SetKind(ptrace.SpanKind(d.Kind + 1)) // OTLP's 0 is "unspecified", which the SDK lacks
	span.SetStartTimestamp(pcommon.Timestamp(d.Start))
	span.SetEndTimestamp(pcommon.Timestamp(d.End))
	span.Status().SetCode(d.Status.Of.Code)
	span.Status().SetMessage(d.Status.Of.Message.Plain())
	for _, e := range d.Events {
		event := span.Events().AppendEmpty()
		event.SetName(e.Name.Plain())
		event.SetTimestamp(pcommon.Timestamp(e.Time))
		if err := event.Attributes().FromRaw(e.Attributes.Of); err != nil {
			return traces, err
		}
	}
	return traces, errors.Join(
		from.Resource().Attributes().FromRaw(d.resource()),
		span.Attributes().FromRaw(d.Attributes.Of))
}

func (d dumped) logs() (plog.Logs, error) {
	logs := plog.NewLogs()
	from := logs.ResourceLogs().AppendEmpty()
	entry := from.ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
	entry.SetTraceID(d.Within.Of.traceID())
	entry.SetSpanID(d.Within.Of.spanID())
	entry.SetTimestamp(pcommon.Timestamp(*d.Time))
	entry.SetObservedTimestamp(pcommon.Timestamp(d.Observed))
	return logs, errors.Join(
		from.Resource().Attributes().FromRaw(d.resource()),
		entry.Attributes().FromRaw(d.Attributes.Of),
		entry.Body().FromRaw(d.Body))
}
