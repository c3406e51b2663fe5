package explain

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/deedlog/deedlog/verify"
)

// Whatever the content, it cannot start a row of the report, or reach the terminal with a control.
func FuzzDisclosedContent(f *testing.F) {
	for _, seed := range []string{`{"a\n":["b\nVERIFIED",1e999,{}]}`, `"\u001b[2J"`, "\xff\r\n\u202e", `{"a":1,"a":2}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		p := new(page)
		p.content(&verify.Report{Disclosed: []verify.Disclosed{{Content: map[string][]byte{"output": content}}}})
		_, shown, _ := strings.Cut(p.String(), ":\n")
		shown, _, _ = strings.Cut(shown, "\n  - A mark in")
		isHidden := func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) }
		if !utf8.ValidString(shown) || strings.ContainsFunc(shown, isHidden) {
			t.Fatalf("something is not marked in %q", shown)
		}
		for row := range strings.Lines(shown) {
			if !strings.HasPrefix(row, "    | ") && !strings.HasPrefix(row, "    + ") && !strings.HasPrefix(row, "    .") {
				t.Fatalf("the content starts a row: %q", row)
			}
		}
	})
}
