package reading

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/vault"
)

// A Needle is plain text to search for, in any case. The zero Needle is no search.
type Needle struct{ folded []byte }

// NewNeedle returns the needle for a text.
func NewNeedle(text string) Needle { return Needle{fold([]byte(text))} }

// IsZero reports whether there is nothing to search for.
func (n Needle) IsZero() bool { return len(n.folded) == 0 }

// IsIn reports whether a text has the needle.
func (n Needle) IsIn(text []byte) bool { return bytes.Contains(fold(text), n.folded) }

// Index returns how many characters of a text come before the needle, or 0 if it is not there.
func (n Needle) Index(text string) int {
	if n.IsZero() {
		return 0
	}
	folded := fold([]byte(text))
	return utf8.RuneCount(folded[:max(bytes.Index(folded, n.folded), 0)])
}

// fold goes through the upper case, which some letters share, as the two small sigmas do.
func fold(text []byte) []byte { return bytes.ToLower(bytes.ToUpper(text)) }

// isIn looks at JSON's names and values, decoded. A needle with JSON's own punctuation may also span several.
func (n Needle) isIn(role string, content []byte) bool {
	if !isJSON(role, content) {
		return n.IsIn(content)
	}
	if bytes.ContainsAny(n.folded, `"{}[],:`) && n.IsIn(content) {
		return true
	}
	dec := newDecoder(content)
	for token, err := dec.ReadToken(); err == nil; token, err = dec.ReadToken() {
		if n.IsIn([]byte(token.String())) {
			return true
		}
	}
	return false
}

// isJSON is false for any command, since one such as "ls", with its quotes, is valid JSON by chance.
func isJSON(role string, content []byte) bool {
	kind := jsontext.Value(content).Kind()
	mayBe := role != vault.RoleCommand && (kind == '{' || kind == '[' || kind == '"')
	return mayBe && jsontext.Value(content).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

func newDecoder(content []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(content), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// decoded returns content for a person to read. JSON gets a line for each member and element, and its strings lose their escapes:
//
//	file_path: /srv/app/run.sh
//	content:
//	  #!/bin/sh
//	  make
func decoded(role string, content []byte) string {
	if !isJSON(role, content) {
		return string(content)
	}
	dec := newDecoder(content)
	if dec.PeekKind() == '"' {
		token, _ := dec.ReadToken() // it is valid
		return token.String()
	}
	var out strings.Builder
	writeValue(&out, dec, 0)
	return strings.TrimSpace(out.String())
}

// writeValue writes the next value of valid JSON after its label. Its further lines start at this depth.
func writeValue(out *strings.Builder, dec *jsontext.Decoder, depth int) {
	const deepest = 16 // so that the text does not grow with the square of the JSON
	newLine := "\n" + strings.Repeat("  ", min(depth, deepest))
	token, _ := dec.ReadToken()
	kind := token.Kind()
	if kind != '{' && kind != '[' {
		text := token.String()
		if strings.Contains(text, "\n") {
			out.WriteString(strings.ReplaceAll("\n"+strings.TrimSuffix(text, "\n"), "\n", newLine))
		} else {
			out.WriteString(" " + text)
		}
		return
	}
	isEmpty := true
	for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		isEmpty = false
		label := "-"
		if kind == '{' {
			name, _ := dec.ReadToken()
			label = name.String() + ":"
		}
		out.WriteString(newLine + label)
		writeValue(out, dec, depth+1)
	}
	end, _ := dec.ReadToken()
	if isEmpty {
		out.WriteString(" " + kind.String() + end.Kind().String())
	}
}
