// Package usertext reads text as people save it, and prints it safely.
package usertext

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader drops a byte order mark, and decodes UTF-16 if the mark says so. It
// leaves all other bytes as they are, valid or not.
func NewReader(r io.Reader) io.Reader {
	// The decoder alone would ask the system for 4 KiB at a time.
	return transform.NewReader(bufio.NewReaderSize(r, 64<<10), encoding.BOMOverride(transform.Nop))
}

// Decode is [NewReader] for a whole file.
func Decode(file []byte) []byte {
	text, _, _ := transform.Bytes(encoding.BOMOverride(transform.Nop), file) // it replaces, and never fails
	return text
}

// Note undoes what editors and mail do to the ends of a signed note's lines.
func Note(file []byte) string {
	var note strings.Builder
	for line := range bytes.Lines(bytes.TrimSpace(Decode(file))) {
		note.Write(bytes.TrimSpace(line))
		note.WriteByte('\n')
	}
	return note.String()
}

// Printable escapes whatever a terminal would act on or hide, line breaks,
// tabs and invalid UTF-8 included.
func Printable(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.Quote(s[:size]), `"`))
		}
		s = s[size:]
	}
	return b.String()
}

// PrintableJSON is [Printable] for JSON, whose value it leaves the same. JSON itself escapes only
// the controls below U+0020, and not the others or the characters that reorder text.
func PrintableJSON(text []byte) []byte {
	escaped := make([]byte, 0, len(text)+1)
	for _, r := range string(text) {
		if r < ' ' || unicode.IsGraphic(r) {
			escaped = utf8.AppendRune(escaped, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}

// Number writes n with commas between the thousands.
func Number[N int | uint64](n N) string {
	digits := strconv.FormatUint(uint64(n), 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Count writes a number of things, as "1 step" or "1,200 steps".
func Count[N int | uint64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return Number(n) + " " + many
}
