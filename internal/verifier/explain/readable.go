package explain

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// This file decodes disclosed content for a reader. Whoever made the content may want to mislead that
// reader, so nothing is dropped, and JSON that could be read in two ways is left as it was written.

// A form says how content is shown. It follows the content's size in a sentence.
type form string

const (
	asWritten form = ""
	asString  form = ", a JSON string shown as its text"
	asMembers form = ", JSON shown value by value"
	asBytes   form = ", not all of them text"
)

// A field is a piece of content: all of it, or one value of its JSON.
type field struct {
	path string // as jq writes it, such as .edits[0].text; empty for the whole
	text string
	// isLiteral is set for a number, true, false, null, and an empty string, object or array. text is then its JSON.
	isLiteral bool
}

// JSON past these is shown as it was written, since every value repeats its path.
const (
	maxFields = 100_000
	maxPath   = 500 // in bytes
)

func decode(role string, content []byte) (form, []field) {
	whole := []field{{text: string(content)}}
	if !utf8.Valid(content) {
		return asBytes, whole
	}
	// A command is a shell's text, even if it is in quotes. Valid JSON repeats no name, and has no lone surrogate.
	if role == "command" || !jsontext.Value(content).IsValid() {
		return asWritten, whole
	}
	walk := walker{dec: jsontext.NewDecoder(bytes.NewBuffer(content))}
	isWithinLimits := walk.value("")
	switch {
	case !isWithinLimits:
		return asWritten, whole
	case walk.fields[0].path != "":
		return asMembers, walk.fields
	case walk.fields[0].isLiteral:
		return asWritten, whole
	}
	return asString, walk.fields
}

// A walker lists the values of valid JSON in their order. So its decoder cannot fail.
type walker struct {
	dec    *jsontext.Decoder
	fields []field
}

// value returns false once a limit is passed.
func (w *walker) value(path string) bool {
	if len(path) > maxPath || len(w.fields) == maxFields {
		return false
	}
	token, _ := w.dec.ReadToken()
	switch token.Kind() {
	case '{':
		return w.container(path, "{}")
	case '[':
		return w.container(path, "[]")
	}
	f := field{path: path, text: token.String(), isLiteral: token.Kind() != '"'}
	if f.text == "" {
		f.text, f.isLiteral = `""`, true
	}
	w.fields = append(w.fields, f)
	return true
}

func (w *walker) container(path, brackets string) bool {
	count := 0
	for ; w.dec.PeekKind() != jsontext.Kind(brackets[1]); count++ {
		step := fmt.Sprintf("[%d]", count)
		if brackets == "{}" {
			name, _ := w.dec.ReadToken()
			step = memberStep(name.String())
		}
		if path == "" && step[0] == '[' {
			step = "." + step
		}
		if !w.value(path + step) {
			return false
		}
	}
	_, _ = w.dec.ReadToken()
	if count == 0 {
		w.fields = append(w.fields, field{path: path, text: brackets, isLiteral: true})
	}
	return true
}

// memberStep quotes a name that could pass for a path, or for words of ours.
func memberStep(name string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	if name != "" && strings.Trim(name, plain) == "" {
		return "." + name
	}
	quoted, _ := jsontext.AppendQuote(nil, name) // it is valid UTF-8
	return "[" + string(quoted) + "]"
}

// markStart starts a mark. It is marked itself, so that no content can pass for one.
const markStart = '⟦'

// marked replaces whatever a terminal would act on, hide or reorder by a mark: ⟦U+202E⟧ for a
// character, and ⟦0xFF⟧ for a byte that is not UTF-8. Line feeds and tabs stay.
func marked(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, "⟦0x%02X⟧", text[0])
		case r == '\r':
			b.WriteString("⟦CR⟧")
		case isVisible(r):
			b.WriteRune(r)
		default:
			fmt.Fprintf(&b, "⟦%U⟧", r)
		}
		text = text[size:]
	}
	return b.String()
}

func isVisible(r rune) bool {
	const brailleBlank = '\u2800'
	if r == '\n' || r == '\t' {
		return true
	}
	isBlank := r == brailleBlank || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
	return unicode.IsPrint(r) && !isBlank && r != markStart
}
