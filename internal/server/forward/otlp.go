package forward

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/server/forward/ocsf"
)

// OTLP returns a sink that gets log records over HTTP, as JSON. That needs none of the generated messages,
// which each hook would pay for as the program starts.
func OTLP(to Endpoint) Sink {
	if !strings.HasSuffix(to.URL.Path, "/v1/logs") {
		to.URL = to.URL.JoinPath("v1/logs")
	}
	s := newSIEM("otlp", to, logRecord)
	s.pack = func(records [][]byte) []byte {
		const before = `{"resourceLogs":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"deedlog"}}]},` +
			`"scopeLogs":[{"scope":{"name":"deedlog"},"logRecords":`
		return slices.Concat([]byte(before), asArray(records), []byte(`}]}]}`))
	}
	s.read = readOTLPReply
	return s
}

// otlpSeverities are INFO, WARN, WARN3 and ERROR, by OCSF's severity.
var otlpSeverities = map[int]int{1: 9, 2: 13, 3: 15, 4: 17}

// logRecord has the event as its body, so that a collector can address each member.
func logRecord(e *ocsf.Event) []byte {
	name := "deedlog.call"
	switch {
	case e.FindingInfo != nil:
		name = "deedlog.finding"
	case e.Unmapped.Refused != "":
		name = "deedlog.refused"
	}
	return ocsf.Encode(struct {
		Time         int64      `json:"timeUnixNano,string"`
		ObservedTime int64      `json:"observedTimeUnixNano,string"`
		Severity     int        `json:"severityNumber"`
		SeverityText string     `json:"severityText"`
		EventName    string     `json:"eventName"`
		Attributes   []keyValue `json:"attributes"`
		Body         anyValue   `json:"body"`
	}{
		Time:         nanoseconds(e.Time),
		ObservedTime: nanoseconds(e.Metadata.LoggedTime),
		Severity:     otlpSeverities[e.SeverityID],
		SeverityText: e.Severity,
		EventName:    name,
		Attributes:   []keyValue{{"log.record.uid", anyValue{String: &e.Metadata.UID}}},
		Body:         readValue(jsontext.NewDecoder(bytes.NewReader(ocsf.Encode(e)))),
	})
}

// nanoseconds returns 0, which stands for no time, for one that OTLP cannot hold.
func nanoseconds(milliseconds int64) int64 {
	const factor = int64(time.Millisecond)
	if milliseconds < 0 || milliseconds > math.MaxInt64/factor {
		return 0
	}
	return milliseconds * factor
}

// An anyValue is OTLP's form of a JSON value. One of its members is set.
type anyValue struct {
	String *string           `json:"stringValue,omitzero"`
	Bool   *bool             `json:"boolValue,omitzero"`
	Int    string            `json:"intValue,omitzero"`
	Array  *values[anyValue] `json:"arrayValue,omitzero"`
	Object *values[keyValue] `json:"kvlistValue,omitzero"`
}

type values[T any] struct {
	Values []T `json:"values"`
}

type keyValue struct {
	Key   string   `json:"key"`
	Value anyValue `json:"value"`
}

// readValue reads an event's JSON, which is well formed, and whose numbers are all whole.
func readValue(in *jsontext.Decoder) (v anyValue) {
	token, _ := in.ReadToken()
	switch token.Kind() {
	case '"':
		v.String = new(token.String())
	case 't', 'f':
		v.Bool = new(token.Bool())
	case '0':
		v.Int = token.String()
	case '[':
		v.Array = new(values[anyValue])
		for in.PeekKind() != ']' {
			v.Array.Values = append(v.Array.Values, readValue(in))
		}
		_, _ = in.ReadToken()
	case '{':
		v.Object = new(values[keyValue])
		for in.PeekKind() != '}' {
			key := *readValue(in).String
			v.Object.Values = append(v.Object.Values, keyValue{key, readValue(in)})
		}
		_, _ = in.ReadToken()
	}
	return v
}

// readOTLPReply counts the records that a collector has rejected. OTLP forbids sending those again.
func readOTLPReply(body []byte) receipt {
	if len(bytes.TrimSpace(body)) == 0 {
		return receipt{}
	}
	var reply struct {
		PartialSuccess struct {
			Rejected jsontext.Value `json:"rejectedLogRecords"` // a number, or a string with one
		} `json:"partialSuccess"`
	}
	if json.Unmarshal(body, &reply) != nil {
		return receipt{isForeign: true}
	}
	rejected, _ := strconv.ParseUint(strings.Trim(string(reply.PartialSuccess.Rejected), `"`), 10, 31) // 0 if there is none
	return receipt{dropped: int(rejected)}
}
