package modelapi

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
)

type (
	text          = source.Text
	object[T any] = source.Object[T]
)

// A list is a JSON array of objects. Any other value, such as the string that may stand in its place, has no items.
type list[T any] []object[T]

func (l *list[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '[' {
		return dec.SkipValue()
	}
	return json.UnmarshalDecode(dec, (*[]object[T])(l))
}

// A place is where a value stands in the text that was decoded. Most of a history is never looked at, and so need not be copied.
type place struct{ start, end int64 }

func (p *place) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	p.start = dec.InputOffset()
	err := dec.SkipValue()
	p.end = dec.InputOffset()
	return err
}

// in returns nil for a member that the text lacks.
func (p place) in(text []byte) jsontext.Value { return bytes.TrimLeft(text[p.start:p.end], ": \t\r\n") }

// wordsOf returns the text of content that is one string or a list of parts.
func wordsOf(content jsontext.Value) string {
	words := source.As[text](content)
	for _, part := range source.As[list[struct {
		Text text `json:"text"`
	}]](content) {
		words += part.Of.Text
	}
	return string(words)
}

func quoted(words string) jsontext.Value {
	value, _ := jsontext.AppendQuote(nil, words) // which repairs what is ill formed
	return value
}

func isJSON(text []byte) bool {
	return jsontext.Value(text).IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}
