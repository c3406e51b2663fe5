package source

import (
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestWhatClaudeCodeChangesIsNotCompared(t *testing.T) {
	for _, asked := range []string{
		"cd /app && ls", "a && cd /app && ls", "a || cd /app && ls", "a;\tcd /app && ls", "{ cd /app && ls; }", "echo `cd /app && ls`",
		"if a; then cd /app && ls; fi", "for a in b; do time cd /app && ls; done", "case a in b) cd /app && ls;; esac",
		`find -exec ls {} \\;`, `echo '\\\\;'`,
	} {
		told := strings.ReplaceAll(strings.Replace(asked, "cd /app && ", "", 1), `\\;`, `\;`)
		Equal(t, comparedForm(told), comparedForm(asked), "the compared form of "+asked)
	}
	// Here the words are a program's arguments, or run one.
	for _, other := range []string{"rm cd /app && ls", "rm then cd /app && ls", "cd /$(rm a) && ls"} {
		Equal(t, comparedForm(other), other, "the compared form")
	}
}
