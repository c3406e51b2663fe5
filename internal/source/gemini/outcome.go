package gemini

import (
	"slices"
	"strconv"
	"strings"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/history"
)

func (c toolCall) hasEnded() bool {
	return !slices.Contains([]text{"validating", "scheduled", "awaiting_approval", "executing"}, c.Status)
}

func (c toolCall) describeOutcome(s *source.Step) {
	var told, failure string
	if parts := partsOf(c.Result); len(parts) > 0 {
		body := parts[0].Response.Of.Body.Of
		told, failure = body.Output.Plain(), body.Error.Plain()
	}
	switch c.Status {
	case "success":
		Succeeded(s, told, c.Shown.Plain())
		if strings.HasPrefix(told, cutOutput) {
			s.Attrs["cut"] = true
		}
	case "error":
		describeFailure(s, failure)
	case "cancelled":
		s.Status = "interrupted"
		if source.StartsWithAny(strings.TrimPrefix(failure, "[Operation Cancelled] Reason: "), "User denied", "User did not allow") {
			s.Denied("user_reject")
		}
	}
}

// describeFailure goes by how the message starts, since the rest may be a tool's own words.
func describeFailure(s *source.Step, message string) {
	const lacksPerson = "requires user confirmation, which is not supported in non-interactive mode."
	isAboutExecution := strings.HasPrefix(message, `Tool execution for "`)
	switch {
	case strings.HasPrefix(message, "Tool execution denied by policy"):
		s.Denied("config")
	case isAboutExecution && (strings.HasSuffix(message, lacksPerson) || strings.HasSuffix(message, `" denied by policy.`)):
		s.Denied("config")
	case source.StartsWithAny(message, "Tool execution blocked: ", "Agent execution stopped by hook: "),
		source.StartsWithAny(message, source.Blocked, history.NotRecorded):
		s.Denied("hook")
	default:
		s.Status = "error"
	}
}

// cutOutput starts a long output, of which the model gets the start and the end.
const cutOutput = "Output too large. Showing first "

// Succeeded sets the status of a result that Gemini CLI calls a success, as it does any command that it could start.
// told is the text that the model got, and shown the one that the user saw, if that is text.
func Succeeded(s *source.Step, told, shown string) {
	s.Status = "ok"
	if source.UsualName(s.Name) != "Bash" {
		return
	}
	if start := strings.LastIndex(told, "\n\n<hook_context>"); start >= 0 && strings.HasSuffix(told, "</hook_context>") {
		told = told[:start]
	}
	told = strings.TrimPrefix(told, "<untrusted_context>\n")
	told = strings.TrimSuffix(told, "\n</untrusted_context>")
	switch {
	case strings.HasPrefix(told, "Command moved to background"), strings.HasPrefix(told, "Command is running in background"):
		s.Status = source.Running
	case strings.HasPrefix(told, "Command was cancelled"):
		s.Status = "interrupted"
	case strings.HasPrefix(told, "Command was automatically cancelled"):
		s.Status = "error"
	case strings.HasPrefix(told, "Output: "):
		// What the user saw is the program's own output, which could end with any words.
		noteEnd(s, strings.TrimPrefix(told, "Output: "+shown))
	case strings.HasPrefix(told, cutOutput):
		noteEnd(s, afterOutput(told, shown))
	default:
		s.Status = "" // a long output has been replaced by a summary
	}
}

// afterOutput returns what follows the program's own output in a text that has only the end of that.
func afterOutput(told, shown string) string {
	const compared = 1000
	end := shown[max(len(shown)-compared, 0):]
	if at := strings.LastIndex(told, end); at >= 0 && end != "" {
		return told[at+len(end):]
	}
	return told
}

// noteEnd reads the lines that Gemini CLI puts after a command's output. They name only an exit code other than 0.
func noteEnd(s *source.Step, text string) {
	takeLast := func(label string) (value string, found bool) {
		start := strings.LastIndex(text, "\n")
		if value, found = strings.CutPrefix(text[start+1:], label); found {
			text = text[:max(start, 0)]
		}
		return value, found
	}
	takeLast("Process Group PGID: ")
	takeLast("Background PIDs: ")
	_, wasKilled := takeLast("Signal: ")
	number, hasCode := takeLast("Exit Code: ")
	code, err := strconv.Atoi(number)
	switch {
	case wasKilled && (err != nil || code == 0):
		s.Status = "error"
	case !hasCode:
		s.Exited(0)
	case err == nil:
		s.Exited(code)
	default:
		s.Status = ""
	}
}
