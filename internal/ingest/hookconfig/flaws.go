package hookconfig

import (
	"github.com/deedlog/deedlog/internal/source"
)

// A client that finds one setting of the wrong type skips the whole file, hooks and all,
// and in a script says nothing of it.

// Flaw says why the client would skip the file, or "".
func (f *File) Flaw(a Agent) string { return a.commands.flaw(source.As[table](plainJSON(f.doc))) }

// IsRecoded reports whether the file has a byte order mark or is in UTF-16, which Codex and Copilot CLI do not read.
func (f *File) IsRecoded() bool { return f.recoded }

// hooksFlaw checks the shape that the clients share, and each handler with a function.
func hooksFlaw(settings table, check func(event string, handler table) string) string {
	events, _ := settings["hooks"].(table)
	for event, value := range events {
		groups, isList := value.([]any)
		if !isList {
			return "its hooks for " + event + " are not a list"
		}
		for _, group := range groups {
			handlers, isList := lookUp(group, "hooks").([]any)
			if !isList {
				return "one of its entries for " + event + ` has no list "hooks"`
			}
			if matcher := lookUp(group, "matcher"); matcher != nil && typeOf(matcher) != "a string" {
				return "one of its matchers for " + event + " is not a string"
			}
			for _, handler := range handlers {
				members, _ := handler.(table)
				if flaw := check(event, members); flaw != "" {
					return flaw
				}
			}
		}
	}
	return ""
}

// flatFlaw checks a file whose events list their hooks.
func flatFlaw(settings table) string {
	version, hasVersion := settings["version"]
	if hasVersion && version != 1.0 {
		return "its version is not 1"
	}
	events, _ := settings["hooks"].(table)
	for event, value := range events {
		if _, isList := value.([]any); !isList {
			return "its hooks for " + event + " are not a list"
		}
	}
	return ""
}

func typeOf(value any) string {
	switch value.(type) {
	case string:
		return "a string"
	case bool:
		return "true or false"
	case float64:
		return "a number"
	case []any:
		return "a list"
	case table:
		return "an object"
	}
	return "null"
}
