package source

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Agents' formats have no schema and change often. With the types of this file, a
// member of an unexpected type counts as absent and does not cost its record.
// Times and numbers, whose loss must be reported, are in time.go and number.go.

// Decode accepts the lone surrogates and repeated keys that real records have.
func Decode(raw []byte, v any) error {
	return json.Unmarshal(raw, v, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// As returns what there is of a T in a JSON text.
func As[T any](raw []byte) (v T) {
	_ = Decode(raw, &v) // any other text has none of it
	return v
}

// Text is a string. One that is ill formed gets an invalid byte at its end, so
// that it is marked as cleaned if it is used as a name.
type Text string

const illFormed = "\xff"

func (t *Text) UnmarshalJSON(raw []byte) error {
	if raw[0] == '"' {
		s, err := jsontext.AppendUnquote(nil, raw)
		*t = Text(s)
		if err != nil {
			*t += illFormed
		}
	}
	return nil
}

// Plain returns the text, with U+FFFD for what is ill formed.
func (t Text) Plain() string { return strings.TrimSuffix(string(t), illFormed) }

// A Flag is a boolean.
type Flag bool

func (f *Flag) UnmarshalJSON(raw []byte) error {
	*f = string(raw) == "true"
	return nil
}

// An Object is a JSON object with the members of T.
type Object[T any] struct{ Of T }

func (o *Object[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '{' {
		return dec.SkipValue()
	}
	return json.UnmarshalDecode(dec, &o.Of)
}
