package store

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
)

// Whatever a string or a comment holds, it neither hides the statement after it nor is taken for one.
func FuzzFirstWords(f *testing.F) {
	fuzzing.Text(f, []string{`'; commit; \' "a" $x$ /* -- é`}, func(t *testing.T, text string) {
		firstWords(text) // it ends, whatever is left open
		without := func(chars ...string) (rest string) {
			rest = text
			for _, c := range chars {
				rest = strings.ReplaceAll(rest, c, " ")
			}
			return rest
		}
		for _, quoted := range []string{
			"'" + strings.ReplaceAll(text, "'", "''") + "'",
			"E'" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(text) + "'",
			`"` + strings.ReplaceAll(text, `"`, `""`) + `"`,
			"$tag$" + without("$tag") + "$tag$",
			"/* /* " + without("/*", "*/") + " */ ; rollback */",
			"--" + without("\r", "\n") + "\n",
		} {
			Equal(t, fmt.Sprint(firstWords("select "+quoted+"; commit")), "[SELECT COMMIT]", "the statements around "+quoted)
		}
	})
}
