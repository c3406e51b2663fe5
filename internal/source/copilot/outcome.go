package copilot

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/history"
)

// A lastWord is what Copilot CLI puts after a command's output. A program cannot write after that.
type lastWord struct {
	shell             text
	hasExited, goesOn bool
	exitCode          int
}

var lastWordPattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		exited  = `(?:(?:detached command with )?shellId: [^<>]* completed|exited) with exit code (-?\d{1,9})`
		started = `command started in [^<>]*`
		running = `[^<>]* (?:is still running|moved to background) [^<>]*`
	)
	return regexp.MustCompile(`^<(?:` + exited + `|` + started + `|` + running + `)>$`)
})

func lastWordOf(told string) lastWord {
	words := strings.TrimSpace(told[max(strings.LastIndex(told, "<"), 0):])
	match := lastWordPattern().FindStringSubmatch(words)
	if match == nil {
		return lastWord{}
	}
	_, shell, _ := strings.Cut(strings.TrimSuffix(words, ">"), "shellId: ")
	shell, _, _ = strings.Cut(shell, " ")
	code, err := strconv.Atoi(match[1])
	return lastWord{shell: text(shell), hasExited: err == nil, goesOn: err != nil, exitCode: code}
}

// Succeeded sets the status of a result that Copilot CLI calls a success, as it does any command that it could start.
// told is the text that the model got.
func Succeeded(s *source.Step, told string) {
	if s.Name == "" {
		return // the call's start is missing, and it may have been a command
	}
	s.Status = "ok"
	if !runsCommand(s.Name) {
		return
	}
	switch word := lastWordOf(told); {
	case word.hasExited:
		s.Exited(word.exitCode)
	case word.goesOn:
		s.Status = source.Running
	default:
		s.Status = ""
	}
}

func runsCommand(tool string) bool {
	usual := source.UsualName(tool)
	return usual == "Bash" || usual == "PowerShell"
}

// describeOutcome reads the end of a call. deniedBy is set if a request for permission has shown who refused it.
func describeOutcome(s *source.Step, d data, told, deniedBy string) {
	switch string(d.Success) {
	case "true":
		Succeeded(s, told)
	case "false":
		describeFailure(s, d.Error.Of.Code, source.As[text](d.Error.Of.Message).Plain(), deniedBy)
	}
	if s.Status == "denied" || !runsCommand(s.Name) {
		return
	}
	if code, isKnown := source.Code(s, "exit_code", d.Shell.Of.ExitCode); isKnown {
		s.Exited(code)
	}
}

// describeFailure goes by the code, since the message of any other failure is the tool's own.
func describeFailure(s *source.Step, code text, message, deniedBy string) {
	switch code {
	case "denied":
		deny(s, cmp.Or(deniedBy, denierIn(message)))
	case "rejected":
		deny(s, cmp.Or(deniedBy, "user_reject"))
	case "aborted", "cancelled":
		s.Status = "interrupted"
	default:
		s.Status = "error"
	}
}

// denierIn returns who refused a call, by the client's wording, or "" if that does not say.
func denierIn(message string) string {
	switch {
	case strings.HasPrefix(message, "The user rejected"):
		return "user_reject"
	case source.StartsWithAny(message, "Permission to run this tool was denied due to", "Permission denied because no interactive user",
		"Permission denied and could not request permission"):
		return "config"
	case strings.HasPrefix(message, "Denied by preToolUse hook"),
		strings.Contains(message, source.Blocked),
		strings.Contains(message, history.NotRecorded):
		return "hook"
	}
	return ""
}

func deny(s *source.Step, by string) {
	s.Denied(by)
	if by == "" {
		delete(s.Attrs, "decided_by")
	}
}
