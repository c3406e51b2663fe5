package usertext

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode"
	"unicode/utf8"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
)

func FuzzText(f *testing.F) {
	seeds := []string{"\ufeffa\r\n\n\n \n\ufeffb\nlonger than the limit\nc", "\xff\xfea\x00\n\x00\x00\xd8", "\xfe\xff\x00a", "\x1b[2J\u202e\xff\"\\"}
	fuzzing.Text(f, seeds, func(t *testing.T, file string) {
		text := string(Decode([]byte(file)))
		Equal(t, string(Must(io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(file)))))), text, "the text, read byte by byte,")

		const limit = 12
		var got, want []string
		for line, err := range Lines(strings.NewReader(file), limit) {
			OK(t, err)
			got = append(got, fmt.Sprintf("%d %q %t", line.Number, line.Text, line.Unterminated))
		}
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			if line = strings.TrimRight(strings.TrimPrefix(line, "\ufeff"), "\r"); len(line) > limit {
				want = append(want, fmt.Sprintf(`%d "" %t`, i+1, i+1 == len(lines)))
			} else if strings.TrimSpace(line) != "" {
				want = append(want, fmt.Sprintf("%d %q %t", i+1, line, i+1 == len(lines)))
			}
		}
		if len(text) < 64<<10 { // a longer line is cut before its end is known
			Equal(t, fmt.Sprint(got), fmt.Sprint(want), "the lines")
		}

		shown := Printable(file)
		Equal(t, utf8.ValidString(shown) && !strings.ContainsFunc(shown, func(c rune) bool { return !unicode.IsGraphic(c) }), true, "all that is printed shows")
		Equal(t, Printable(shown), shown, "what is printed twice")
	})
}
