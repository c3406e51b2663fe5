package otlp

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/sourcetest"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func protobufOf(request string) []byte {
	traces := Must(new(ptrace.JSONUnmarshaler).UnmarshalTraces([]byte(request)))
	return Must(new(ptrace.ProtoMarshaler).MarshalTraces(traces))
}

func TestBadRequests(t *testing.T) {
	for request, want := range map[string]string{
		"[]":                                     "not a JSON object",
		"{}{}":                                   "more follows",
		`{"resourceSpans":[],"resourceLogs":[]}`: "both spans and log records",
		logs(""):                                 "the other signal",
		spans(`"name":["a secret"]`):             "wrong type or form",
	} {
		_, err := JSON([]byte(request), Traces, nil)
		Refused(t, err, want)
		Equal(t, strings.Contains(err.Error(), "secret"), false, "whether the error quotes the request")
	}
	_, err := Protobuf(protobufOf(spans(ids))[:20], Traces, nil)
	Refused(t, err, "cut off")
}

func TestARequestIsMeasuredBeforeItIsDecoded(t *testing.T) {
	request := spans(ids, ids)
	admit := func(size Size) error { return errors.New(fmt.Sprint(size.Records, " records")) }
	_, err := JSON([]byte(request), Either, admit)
	Refused(t, err, "2 records")
	_, err = Protobuf(protobufOf(request), Traces, admit)
	Refused(t, err, "2 records")
}

func TestTheStepsOfOneSessionFollowEachOther(t *testing.T) {
	event := func(session, name string) string { return attributes("session.id=" + session + " event.name=" + name) }
	steps := stepsOf(logs(event("z", "a"), event("y", "b"), event("z", "c")))
	Equal(t, sourcetest.Outline(steps), "other a, other c, other b", "the steps")
}

func TestASpansLengthAndLosses(t *testing.T) {
	steps := stepsOf(spans(
		ids+`,"startTimeUnixNano":"1000000","endTimeUnixNano":"8000000","droppedAttributesCount":2,"droppedLinksCount":1`,
		ids+`,"startTimeUnixNano":"9","endTimeUnixNano":"8"`,
	))
	Equal(t, sourcetest.Outline(steps, "duration_ms", "dropped"), "other span ok duration_ms=7 dropped=3, other span ok", "the steps")
}

func TestAFileInProtobuf(t *testing.T) {
	var steps []source.Step
	f := NewFile(func(s source.Step) error {
		steps = append(steps, s)
		return nil
	})
	for file, want := range map[string]bool{string(protobufOf(spans(ids))): true, "\nhello": false} {
		Equal(t, IsProtobuf([]byte(file)), want, "whether it looks like protobuf")
		Equal(t, Must(f.Protobuf([]byte(file))), want, "whether it is read as protobuf")
	}
	Equal(t, sourcetest.Outline(steps), "other span ok", "the steps")
}

func TestOnlyTheFirstRefusalsAreListed(t *testing.T) {
	newReader := func(emit func(source.Step) error) source.FileReader { return NewFile(emit) }
	tooLong := spans(`"name":"` + strings.Repeat("x", sourcetest.MaxLine) + `"`)
	_, report, err := sourcetest.Read(newReader, tooLong+"\n"+strings.Repeat(spans(`"name":[]`)+"\n", 6))
	OK(t, err)
	Equal(t, report.Refused[0], "line 1 was not recorded: it is over the limit of 256 MiB", "the first refusal")
	Equal(t, [2]int{len(report.Refused), report.MoreRefused}, [2]int{5, 2}, "the refusals that are listed and counted")
}
