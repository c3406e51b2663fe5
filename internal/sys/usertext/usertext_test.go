package usertext

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestLines(t *testing.T) {
	long := strings.Repeat("x", 200_000)
	for input, want := range map[string]string{
		"":                                   "",
		"a\n\n \t\r\nb\r\n":                  "1:a 4:b",
		"\ufeffa\n\ufeffb":                   "1:a 2:b…",
		"\xff\xfea\x00\r\x00\n\x00":          "1:a",
		"a\xff\n":                            "1:a\xff",
		"12345\r\n123456\n" + long + "\nb\n": "1:12345 2:long 3:long 4:b",
		long:                                 "1:long",
	} {
		var got []string
		for l, err := range Lines(strings.NewReader(input), 5) {
			OK(t, err)
			text := string(l.Text)
			if l.TooLong {
				text = "long"
			} else if l.Unterminated {
				text += "…"
			}
			got = append(got, fmt.Sprintf("%d:%s", l.Number, text))
		}
		Equal(t, strings.Join(got, " "), want, "the lines")
	}
}

func TestPrintable(t *testing.T) {
	Equal(t, Printable("Zoë's \x1b[2J\r\n\t\u202e\u009b"), `Zoë's \x1b[2J\r\n\t\u202e\u009b`, "the text")
	Equal(t, Count(1234567, "a", "b")+" "+Count(1, "a", "b"), "1,234,567 b 1 a", "the counts")
}
