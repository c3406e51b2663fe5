package history

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// The names of the steps for lines that cannot be read.
const unparsedLine, oversizedLine = "unparsed_line", "oversized_line"

// A Format is a client's way to write a record on each line.
type Format struct {
	// Start is how most records begin.
	Start string
	// Convert makes the steps of a line. It makes none, and returns false, if the line is no record.
	Convert func(line []byte) (isRecord bool)
}

// ReadLine passes on the steps of a line. A line that is no record gets a step too, and is reported.
func (h *Steps) ReadLine(in usertext.Line, format Format) error {
	h.Record = in.Text
	h.Time = source.Time{}
	switch {
	case in.TooLong:
		h.Report.TooLong = append(h.Report.TooLong, in.Number)
		h.Add(h.KeyOf(nil), record.Other, oversizedLine)
	case format.Convert(in.Text):
	case in.Unterminated && !IsJSON(in.Text):
		h.Report.Unfinished = in.Number
	default:
		h.Report.Unparsed = append(h.Report.Unparsed, in.Number)
		broken, whole := splitTorn(in.Text, format.Start)
		if whole == nil || !h.convertTorn(whole, format) {
			broken = in.Text
		}
		h.AddUnparsed(h.KeyOf(broken), broken)
	}
	return h.Flush(in.Number)
}

func (h *Steps) convertTorn(whole []byte, format Format) bool {
	h.Record = whole
	return format.Convert(whole)
}

// AddUnparsed makes the step for a record that cannot be read.
func (h *Steps) AddUnparsed(key string, content []byte) *source.Step {
	s := h.Add(key, record.Other, unparsedLine)
	s.Status = "error"
	s.Commit("source", content)
	return s
}

// IsJSON reports whether a text is one JSON value, by the rules of [source.Decode].
func IsJSON(text []byte) bool {
	return jsontext.Value(text).IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// Canonical returns a JSON value in the form of RFC 8785, or as it is if it has no such form.
func Canonical(value []byte) []byte {
	form := jsontext.Value(value).Clone()
	if form.Canonicalize() != nil {
		return value
	}
	return form
}

// splitTorn finds the record that a client wrote straight after one that a crash had cut off.
func splitTorn(line []byte, start string) (broken, whole []byte) {
	const tries = 16
	at := 0
	for range tries {
		i := bytes.Index(line[at+1:], []byte(start))
		if i < 0 {
			break
		}
		at += 1 + i
		if IsJSON(line[at:]) {
			return line[:at], line[at:]
		}
	}
	return line, nil
}
