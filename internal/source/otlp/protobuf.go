package otlp

import (
	"errors"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// A message is one of OTLP's types, as far as it matters to a request's [Size].
type message int

const (
	scalar message = iota
	item           // of a list of strings
	tracesRequest
	resourceSpans
	scopeSpans
	span
	event
	link
	logsRequest
	resourceLogs
	scopeLogs
	logRecord
	resource
	entity
	scope
	keyValue
	anyValue
	valueList
	keyValueList
)

// nested has the fields that repeat or hold further messages, by their numbers.
var nested = [...]map[protowire.Number]message{
	tracesRequest: {1: resourceSpans},
	resourceSpans: {1: resource, 2: scopeSpans, 1000: scopeSpans},
	scopeSpans:    {1: scope, 2: span},
	span:          {9: keyValue, 11: event, 13: link},
	event:         {3: keyValue},
	link:          {4: keyValue},
	logsRequest:   {1: resourceLogs},
	resourceLogs:  {1: resource, 2: scopeLogs, 1000: scopeLogs},
	scopeLogs:     {1: scope, 2: logRecord},
	logRecord:     {5: anyValue, 6: keyValue},
	resource:      {1: keyValue, 3: entity},
	entity:        {3: item, 4: item},
	scope:         {3: keyValue},
	keyValue:      {2: anyValue},
	anyValue:      {5: valueList, 6: keyValueList},
	valueList:     {1: anyValue},
	keyValueList:  {1: keyValue},
}

var errNotProtobuf = errors.New("it is not protobuf, or is cut off")

// addMessage measures a message without decoding it. The decoder has no limits of
// its own: two bytes cost it hundreds, and deep nesting would end the process.
func (s *Size) addMessage(data []byte, m message, depth int) error {
	s.Parts++
	if m == span || m == logRecord {
		s.Records++
	}
	if depth > maxDepth {
		return errTooDeep
	}
	for m != item && len(data) > 0 {
		field, wire, tag := protowire.ConsumeTag(data)
		if tag < 0 || wire == protowire.StartGroupType {
			return errNotProtobuf
		}
		n := protowire.ConsumeFieldValue(field, wire, data[tag:])
		if n < 0 {
			return errNotProtobuf
		}
		if wire == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(data[tag:])
			if err := s.addField(value, nested[m][field], depth); err != nil {
				return err
			}
		}
		data = data[tag+n:]
	}
	return nil
}

func (s *Size) addField(value []byte, m message, depth int) error {
	if m == scalar {
		s.Bytes += escaped(value)
		return nil
	}
	return s.addMessage(value, m, depth+1)
}

// escaped returns at most how long text is in JSON.
func escaped(text []byte) int {
	n, valid := len(text), utf8.Valid(text)
	for _, c := range text {
		switch {
		case c == '"', c == '\\', c == '\n', c == '\t', c == '\r':
			n++
		case c < ' ':
			n += 5
		case c >= utf8.RuneSelf && !valid:
			n += 2
		}
	}
	return n
}
