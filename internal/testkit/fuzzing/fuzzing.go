// Package fuzzing holds what the fuzzers of several packages need.
package fuzzing

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

// awkward values are those that parsers of JSON take for others, or do not expect.
var awkward = []string{
	`null`, `""`, `0`, `-1`, `1.0`, `9007199254740993`, `1e400`, `true`, `[]`, `{}`, `[null]`, `{"":null}`,
	`"\ud800"`, `"\u0000"`, "\"\xff\"",
	`"` + strings.Repeat(`é\u0001`, 1500) + `"`,
	strings.Repeat("[", 40) + strings.Repeat("]", 40),
	`"0000-01-01T00:00:00+23:59"`,
}

// Change returns a stream of JSON with one value or name changed, which changing bytes seldom
// achieves. at picks it, and how picks an awkward value or another of the text's. If how is 0, nothing changes.
func Change(text []byte, at uint16, how uint8) []byte {
	if how == 0 {
		return text
	}
	spans := spansOf(text)
	if len(spans) == 0 {
		return text
	}
	old := spans[int(at)%len(spans)]
	other := spans[(int(at)+int(how/2))%len(spans)]
	value := text[other.start:other.end]
	if how%2 == 1 {
		value = []byte(awkward[int(how/2)%len(awkward)])
	}
	return slices.Concat(text[:old.start], value, text[old.end:])
}

type span struct{ start, end int64 }

// spansOf finds each value and name in a stream of JSON, up to its first error.
func spansOf(text []byte) (spans []span) {
	var opened []int64 // where the enclosing objects and arrays start
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for {
		switch dec.PeekKind() {
		case '{', '[':
			if _, err := dec.ReadToken(); err != nil {
				return spans
			}
			opened = append(opened, dec.InputOffset()-1)
		case '}', ']':
			if _, err := dec.ReadToken(); err != nil {
				return spans
			}
			last := len(opened) - 1
			spans = append(spans, span{opened[last], dec.InputOffset()})
			opened = opened[:last]
		default:
			value, err := dec.ReadValue()
			if err != nil {
				return spans
			}
			end := dec.InputOffset()
			spans = append(spans, span{end - int64(len(value)), end})
		}
	}
}

// JSON fuzzes the seeds both by their bytes and by [Change].
func JSON[S string | []byte](f *testing.F, seeds []S, check func(t *testing.T, text []byte)) {
	for _, seed := range seeds {
		f.Add([]byte(seed), uint16(0), uint8(0))
	}
	f.Fuzz(func(t *testing.T, text []byte, at uint16, how uint8) { check(t, Change(text, at, how)) })
}

// Text fuzzes the seeds by their bytes.
func Text(f *testing.F, seeds []string, check func(t *testing.T, text string)) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(check)
}

// Patch replaces some bytes. It is for an input that is signed by a key which is new in each
// process: a seed would be of no use to the processes that fuzz.
func Patch(text []byte, at uint16, cut uint8, with string) []byte {
	start := int(at) % (len(text) + 1)
	return slices.Concat(text[:start], []byte(with), text[min(start+int(cut), len(text)):])
}
