package reading

import (
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
)

func TestJSONIsDecoded(t *testing.T) {
	for content, want := range map[string]string{
		`"a\nb"`:                              "a\nb",
		`{"path":"/é\u00e9","text":"a\nb\n"}`: "path: /éé\ntext:\n  a\n  b",
		`[1.0,null,{"a":[],"b":{}},[true]]`:   "- 1.0\n- null\n-\n  a: []\n  b: {}\n-\n  - true",
		` {} `:                                "{}",
		`{"cut":"a\nb`:                        `{"cut":"a\nb`,
		`{} {}`:                               `{} {}`,
	} {
		Equal(t, decoded("output", []byte(content)), want, "the text of "+content)
	}
	Equal(t, decoded("command", []byte(`"ls"`)), `"ls"`, "a command that is JSON by chance")
}

func TestASearchIsPlainAndInAnyCase(t *testing.T) {
	const input = `{"text":"cat \"a.*\"\nrm \u00c9t\u00e9 οδος","n":[1,2]}`
	for needle, want := range map[string]bool{
		`CAT "A.*"`: true, "\"\nrm": true, "été": true, "ΟΔΟΣ": true, `"n":[1,2]`: true,
		"c.t": false, "nrm": false, "u00c9": false,
	} {
		Equal(t, NewNeedle(needle).isIn("input", []byte(input)), want, "whether the input has "+needle)
	}
}

func FuzzDecoded(f *testing.F) {
	fuzzing.Text(f, []string{`{"a":["b\nc",{"d":1}],"a":"\ud800"}`, strings.Repeat("[", 99) + strings.Repeat("]", 99)}, func(t *testing.T, text string) {
		NewNeedle("a").isIn("input", []byte(text))
		Equal(t, len(decoded("input", []byte(text))) <= 40*len(text), true, "whether the text is at most 40 times as long")
	})
}

func TestALongLineIsCutAroundItsMatch(t *testing.T) {
	Equal(t, shorten("0123456789abcdef", 10, 4), "…9abc…", "the part around a match")
}
