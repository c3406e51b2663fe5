package copilot

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/deedlog/deedlog/internal/source"
)

// lastWordPattern matches what Copilot CLI puts after a command's output. A program cannot write after that.
var lastWordPattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		exited  = `(?:(?:detached command with )?shellId: [^<>]* completed|exited) with exit code (-?\d{1,9})`
		started = `command started in [^<>]*`
		running = `[^<>]* is still running [^<>]*`
	)
	return regexp.MustCompile(`^<(?:` + exited + `|` + started + `|` + running + `)>$`)
})

// Succeeded sets the status of a result that Copilot CLI calls a success, as it does any command that it could start.
// text is what the model was told.
func Succeeded(s *source.Step, text string) {
	s.Status = "ok"
	if tool := source.UsualName(s.Name); tool != "Bash" && tool != "PowerShell" {
		return
	}
	lastWord := strings.TrimSpace(text[max(strings.LastIndex(text, "<"), 0):])
	match := lastWordPattern().FindStringSubmatch(lastWord)
	switch {
	case match == nil:
		s.Status = ""
	case match[1] == "":
		s.Status = source.Running
	default:
		code, _ := strconv.Atoi(match[1]) // the pattern has only such digits
		s.Exited(code)
	}
}
