package gemini

import (
	"strconv"
	"strings"

	"github.com/deedlog/deedlog/internal/source"
)

// Succeeded sets the status of a result that Gemini CLI calls a success, as it does any command that it could start.
// told is the text that the model got, and shown the one that the user saw, if that is text.
func Succeeded(s *source.Step, told, shown string) {
	s.Status = "ok"
	if source.UsualName(s.Name) != "Bash" {
		return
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
	default:
		s.Status = "" // a long output has been replaced by a summary
	}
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
