package account

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/deedlog/deedlog/internal/source"
)

// anyMCPTool is the name that Claude Code's log events, and Copilot CLI's spans, give every MCP tool.
const anyMCPTool = "mcp_tool"

// hookNames has the names by which hooks know the tools that other sources, or older clients, name otherwise.
var hookNames = map[string]string{
	"exec_command":    "Bash",
	"shell":           "Bash",
	"shell_command":   "Bash",
	"local_shell":     "Bash",
	"container.exec":  "Bash",
	"Task":            "Agent",
	"KillShell":       "TaskStop",
	"KillBash":        "TaskStop",
	"BashOutput":      "TaskOutput",
	"BashOutputTool":  "TaskOutput",
	"AgentOutputTool": "TaskOutput",
}

func isMCPTool(name string) bool { return name == anyMCPTool || strings.HasPrefix(name, "mcp__") }

// fitsAnyMCPTool reports whether a tool may be the one that telemetry calls [anyMCPTool].
func fitsAnyMCPTool(name string) bool {
	copilot, _ := source.Named(source.Copilot)
	return isMCPTool(name) || copilot.MayBeMCPTool(name)
}

// bareToolName returns an MCP tool's name as its server has it, spelled as clients do.
func bareToolName(name string) string {
	if qualified, isMCP := strings.CutPrefix(name, "mcp__"); isMCP {
		_, name, _ = strings.Cut(qualified, "__")
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, name)
}

// lettersOf returns a name without the marks that join its parts.
func lettersOf(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, name)
}

// sameTool reports whether two sources can mean one tool by these names. No name fits any.
func sameTool(a, b string) bool {
	switch {
	case a == b, a == "", b == "":
		return true
	case a == anyMCPTool, b == anyMCPTool:
		return fitsAnyMCPTool(a) && fitsAnyMCPTool(b)
	case isMCPTool(a) != isMCPTool(b):
		return bareToolName(a) == bareToolName(b)
	}
	return usualName(a) == usualName(b)
}

func usualName(tool string) string { return cmp.Or(hookNames[tool], source.UsualName(tool)) }

// mcpNames returns the names that the step's tool may have at an MCP server, or nil if it is no such tool. Some
// clients put the server's name before it with a mark that either name may also hold.
func (s *Step) mcpNames() []string {
	if isMCPTool(s.Name) {
		return []string{bareToolName(s.Name)}
	}
	client, isKnown := source.Named(s.Product())
	if !isKnown || !client.MayBeMCPTool(s.Name) {
		return nil
	}
	const most = 8
	var names []string
	for rest := bareToolName(s.Name); strings.Contains(rest, "_") && len(names) < most; {
		_, rest, _ = strings.Cut(rest, "_")
		names = append(names, rest)
	}
	return names
}

// mcpNames returns those of the step that has named the call's tool.
func (d *Deed) mcpNames() []string {
	at := slices.IndexFunc(d.Steps, func(s *Step) bool { return s.Name == d.Name })
	if at < 0 {
		return nil
	}
	return d.Steps[at].mcpNames()
}
