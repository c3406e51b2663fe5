package reading

import (
	"strings"

	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// Coverage counts tool calls by what the vault had of them.
type Coverage struct {
	commands, others            int // that were read
	unkeptCommands, unkeptOther int
	otherKey, failed            int
}

// Add counts one call.
func (c *Coverage) Add(r Result, isShell bool) {
	if r.HasCommand {
		c.commands++
	}
	if r.HasOther {
		c.others++
	}
	switch {
	case len(r.Failed) > 0:
		c.failed++
	case len(r.OtherKey) > 0:
		c.otherKey++
	case isShell && !r.HasCommand:
		c.unkeptCommands++
	case !r.HasCommand && !r.HasOther:
		c.unkeptOther++
	}
}

// Searched starts a sentence, as in "Searched 12 commands".
func (c *Coverage) Searched() string {
	text := "Searched " + usertext.Count(c.commands, "command", "commands")
	if c.others > 0 {
		text += ", and the input or output of " + usertext.Count(c.others, "call", "calls")
	}
	return text
}

// Unread keeps a search from looking complete.
func (c *Coverage) Unread(isSearch bool) string {
	var parts []string
	add := func(n int, one, many, why string) {
		if n > 0 {
			parts = append(parts, usertext.Count(n, one, many)+" "+why)
		}
	}
	add(c.unkeptCommands, "shell call", "shell calls", "with no kept text")
	if isSearch {
		add(c.unkeptOther, "other call", "other calls", "with no kept text")
	}
	add(c.otherKey, "call", "calls", "with text that is encrypted to another key")
	add(c.failed, "call", "calls", "with text that failed its check")
	switch {
	case parts == nil:
		return ""
	case isSearch:
		return "Not searched: " + strings.Join(parts, "; ") + "."
	}
	return "No command is shown for " + strings.Join(parts, "; ") + "."
}
