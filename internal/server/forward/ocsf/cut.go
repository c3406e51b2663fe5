package ocsf

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The limits, in bytes, that keep an agent from making an event too large for a sink.
const (
	maxText = 2 << 10
	maxList = 8 << 10 // as JSON
)

// Encode returns an event, or a part of one, as JSON.
func Encode(v any) []byte {
	text, _ := json.Marshal(v, jsontext.AllowInvalidUTF8(true)) // an event's types all have a form
	return text
}

// cut returns as much of a text as an event may have, and notes in the event if that is not all.
func (e *Event) cut(text string) string {
	if len(text) <= maxText {
		return text
	}
	e.Metadata.IsTruncated = true
	return strings.ToValidUTF8(text[:maxText], "")
}

// cutList is [Event.cut] for a list. It leaves out each item that does not fit.
func cutList[T any](e *Event, items []T) (kept []T) {
	room := maxList
	for _, item := range items {
		size := len(Encode(item)) + len(",")
		if size > room {
			e.Metadata.IsTruncated = true
			continue
		}
		room -= size
		kept = append(kept, item)
	}
	return kept
}
