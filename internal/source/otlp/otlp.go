// Package otlp turns OpenTelemetry spans and log records into steps, one each.
// docs/reference/opentelemetry.md says which becomes which.
package otlp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/deedlog/deedlog/internal/source"
)

// A Signal is what a request carries.
type Signal int

// The signals. Either is for JSON, which says what it is.
const (
	Either Signal = iota
	Traces
	Logs
)

// A Size says how much a request will take to decode, which its length does not.
type Size struct {
	Records int // spans or log records
	Parts   int // messages and the items of lists
	Bytes   int // about its length as JSON
}

// maxDepth is far above what is met, and keeps the decoders' recursion short.
const maxDepth = 100

var errTooDeep = fmt.Errorf("its nesting is over the limit of %d", maxDepth)

// A Batch is the steps of one request.
type Batch struct {
	// Steps are fit for the ledger, and those of one session follow each other.
	Steps []source.Step
	// Rejected counts the spans that lack a trace id or a span id.
	Rejected int
}

// Protobuf reads a request. admit, if set, may refuse it before it is decoded.
func Protobuf(data []byte, signal Signal, admit func(Size) error) (Batch, error) {
	root := []message{Traces: tracesRequest, Logs: logsRequest}[signal]
	var size Size
	if err := size.addMessage(data, root, 0); err != nil {
		return Batch{}, err
	}
	return decoder{new(ptrace.ProtoUnmarshaler), new(plog.ProtoUnmarshaler)}.batch(data, signal, size, admit)
}

// JSON is [Protobuf] for JSON, in the form of the specification or as tools export it.
func JSON(data []byte, signal Signal, admit func(Size) error) (Batch, error) {
	data, size, found, err := conform(data)
	switch {
	case err != nil:
		return Batch{}, err
	case found != Either && signal != Either && found != signal:
		return Batch{}, errors.New("it has the other signal: spans go to /v1/traces, and log records to /v1/logs")
	}
	signal = cmp.Or(found, signal)
	return decoder{new(ptrace.JSONUnmarshaler), new(plog.JSONUnmarshaler)}.batch(data, signal, size, admit)
}

// A decoder reads both signals in one encoding.
type decoder struct {
	traces ptrace.Unmarshaler
	logs   plog.Unmarshaler
}

func (d decoder) batch(data []byte, signal Signal, size Size, admit func(Size) error) (Batch, error) {
	if admit != nil {
		if err := admit(size); err != nil {
			return Batch{}, err
		}
	}
	var b Batch
	if signal == Logs {
		logs, err := d.logs.UnmarshalLogs(data)
		if err != nil {
			return Batch{}, wrongField(err)
		}
		b.addLogs(logs, map[string]int{})
	} else {
		traces, err := d.traces.UnmarshalTraces(data)
		if err != nil {
			return Batch{}, wrongField(err)
		}
		b.addTraces(traces)
	}
	b.groupBySession()
	return b, nil
}

// wrongField cuts a decoder's error where it goes on to quote the input, which may be content.
func wrongField(err error) error {
	cause, _, _ := strings.Cut(err.Error(), ", error found in")
	return fmt.Errorf("a field has the wrong type or form (%.120s)", cause)
}

// groupBySession puts the sessions in the order of their first steps.
func (b *Batch) groupBySession() {
	type session struct{ source, id string }
	first := map[session]int{}
	for i, s := range slices.Backward(b.Steps) {
		first[session{s.Source, s.Session}] = i
	}
	slices.SortStableFunc(b.Steps, func(x, y source.Step) int {
		return first[session{x.Source, x.Session}] - first[session{y.Source, y.Session}]
	})
}
