package otlp

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
)

// JavaScript cuts strings in the middle of a character, and that must not cost a request.
var lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

// renamed has the members that Tempo and early versions of OTLP name otherwise.
var renamed = map[string]string{
	"batches": "resourceSpans", "instrumentationLibrarySpans": "scopeSpans",
	"instrumentationLibraryLogs": "scopeLogs", "instrumentationLibrary": "scope",
}

var signals = map[string]Signal{
	"resourceSpans": Traces, "resource_spans": Traces,
	"resourceLogs": Logs, "resource_logs": Logs,
}

// A conformer rewrites JSON in the form of the specification, and measures it.
type conformer struct {
	in     *jsontext.Decoder
	out    *jsontext.Encoder
	size   Size
	signal Signal
}

func conform(data []byte) ([]byte, Size, Signal, error) {
	out := bytes.NewBuffer(make([]byte, 0, len(data)))
	c := &conformer{in: jsontext.NewDecoder(bytes.NewBuffer(data), lenient...), out: jsontext.NewEncoder(out, lenient...)}
	if c.in.PeekKind() != '{' {
		return nil, Size{}, Either, errors.New("it is not a JSON object")
	}
	if err := c.value(""); err != nil {
		return nil, Size{}, Either, format.Plain(err)
	}
	if _, err := c.in.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, Size{}, Either, errors.New("more follows the end of its JSON")
	}
	c.size.Bytes = out.Len()
	return out.Bytes(), c.size, c.signal, nil
}

func (c *conformer) value(member string) error {
	kind := c.in.PeekKind()
	if kind != '{' && kind != '[' {
		value, err := c.in.ReadValue()
		if err != nil {
			return err
		}
		if idSizes[member] > 0 {
			return c.out.WriteToken(jsontext.String(hexID(member, string(source.As[source.Text](value)))))
		}
		return c.out.WriteValue(value)
	}
	if err := c.copyToken(); err != nil {
		return err
	}
	if c.in.StackDepth() > maxDepth {
		return errTooDeep
	}
	for next := c.in.PeekKind(); next != '}' && next != ']'; next = c.in.PeekKind() {
		var err error
		if kind == '{' {
			err = c.member()
		} else {
			err = c.item(member)
		}
		if err != nil {
			return err
		}
	}
	return c.copyToken()
}

func (c *conformer) item(list string) error {
	c.size.Parts++
	if list == "spans" || list == "logRecords" || list == "log_records" {
		c.size.Records++
	}
	return c.value("")
}

func (c *conformer) member() error {
	token, err := c.in.ReadToken()
	if err != nil {
		return err
	}
	name := token.String()
	if standard, ok := renamed[name]; ok {
		name = standard
	}
	switch c.in.PeekKind() {
	case 'n':
		return c.in.SkipValue()
	case '{':
		c.size.Parts++
	case '0', '"':
		if name == "intValue" || name == "int_value" {
			return c.integer()
		}
	}
	if c.in.StackDepth() == 1 && signals[name] != Either {
		if c.signal != Either && c.signal != signals[name] {
			return errors.New("it has both spans and log records, and a request has one of them")
		}
		c.signal = signals[name]
	}
	if err := c.out.WriteToken(jsontext.String(name)); err != nil {
		return err
	}
	return c.value(name)
}

func (c *conformer) copyToken() error {
	token, err := c.in.ReadToken()
	if err != nil {
		return err
	}
	return c.out.WriteToken(token)
}

// integer mends what JavaScript's exporter writes for a whole number of any size.
func (c *conformer) integer() error {
	value, err := c.in.ReadValue()
	if err != nil {
		return err
	}
	name := "intValue"
	digits := jsontext.Value(bytes.Trim(value, `"`))
	if _, err := strconv.ParseInt(string(digits), 10, 64); err != nil && digits.Kind() == '0' && digits.IsValid() {
		name, value = "doubleValue", digits
	}
	if err := c.out.WriteToken(jsontext.String(name)); err != nil {
		return err
	}
	return c.out.WriteValue(value)
}

var idSizes = map[string]int{
	"traceId": 16, "trace_id": 16,
	"spanId": 8, "span_id": 8,
	"parentSpanId": 8, "parent_span_id": 8,
}

// hexID returns an id in hex. A bad one must not cost its request, so it becomes none,
// or for a parent all ones: without that its span would pass for a root. No id in hex is
// taken for base64, in which both sizes end in padding.
func hexID(member, text string) string {
	size := idSizes[member]
	if text == "" {
		return ""
	}
	// Jaeger and Zipkin leave out leading zeros.
	id, err := hex.DecodeString(strings.Repeat("0", max(2*size-len(text), 0)) + text)
	if err != nil {
		id, err = base64.StdEncoding.DecodeString(text)
	}
	switch {
	case err == nil && len(id) == size:
		return hex.EncodeToString(id)
	case strings.HasPrefix(member, "parent"):
		return strings.Repeat("f", 2*size)
	}
	return ""
}
