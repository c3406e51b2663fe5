package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/record"
)

// An Outcome is how something ended, and how much attention that needs.
type Outcome struct{ Text, Level string }

// OutcomeOf words the outcome of a call or of a row.
func OutcomeOf(code string, exitCode *int) Outcome {
	words := map[string]string{record.OutcomeError: "failed", record.OutcomeUnknown: timeline.NotObserved}
	return Outcome{timeline.Result(cmp.Or(words[code], code), exitCode), levelOfOutcome(code)}
}

// Person names who did something.
func Person(who record.Who) string { return cmp.Or(timeline.Person(who), "Unknown") }

// SeenBy names a source, as in "Claude Code (hooks)".
func SeenBy(source string) string { return timeline.SeenBy([]string{source}) }

// ToolTitle writes an MCP tool as "github: create_issue".
func ToolTitle(name string) string {
	qualified, isMCP := strings.CutPrefix(name, "mcp__")
	server, tool, hasServer := strings.Cut(qualified, "__")
	if isMCP && hasServer {
		return server + ": " + tool
	}
	return cmp.Or(name, "Unknown tool")
}

// WorkIn says what a call ran or named. It spells the paths within a folder from there.
func WorkIn(folder string, c *record.Call) string {
	spelled := func(paths []string) (from []string) {
		for _, path := range paths {
			from = append(from, timeline.FromTree(path, folder))
		}
		return from
	}
	short := *c
	short.Paths = spelled(c.Paths)
	if c.Shape != nil {
		short.Shape = new(*c.Shape)
		short.Shape.Commands = slices.Clone(c.Shape.Commands)
		for i, command := range c.Shape.Commands {
			short.Shape.Commands[i].Paths = spelled(command.Paths)
			short.Shape.Commands[i].Writes = spelled(command.Writes)
		}
	}
	return Clipped(timeline.Work(&short))
}

// Clipped keeps a text short enough for a row. The call's own page has all of it.
func Clipped(text string) string {
	if start := fmt.Sprintf("%.500s", text); start != text {
		return start + "…"
	}
	return text
}

// Changes says what changed while a call ran, starting with what is at a path.
func Changes(path string, c *record.Call) string {
	if path != "" {
		c = new(timeline.WithChangesFirstAt(path, *c))
	}
	return strings.TrimSuffix(strings.TrimPrefix(timeline.Changes(c), "["), "]")
}

// LastName returns the name of a file or a folder of any system, without the folders above it.
func LastName(path string) string {
	trimmed := strings.TrimRight(path, `/\`)
	return cmp.Or(trimmed[strings.LastIndexAny(trimmed, `/\`)+1:], path)
}

// Capital starts a phrase with a capital, unless it starts with the program's name.
func Capital(phrase string) string {
	if phrase == "" || strings.HasPrefix(phrase, "deedlog") {
		return phrase
	}
	first, size := utf8.DecodeRuneInString(phrase)
	return string(unicode.ToUpper(first)) + phrase[size:]
}
