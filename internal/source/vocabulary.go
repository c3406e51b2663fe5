package source

import (
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source/shape"
)

// A step has its tool's name as the client has it. This file says what those names mean.

// A tool is one of a client's own.
type tool struct {
	name string
	// like is the tool of Claude Code or Codex that does the same, if there is one.
	like string
	// members lists those of its input that may have its command, its patch or its files.
	members string
	// folder is the member that names where a command runs.
	folder string
}

// TypingTool is the one by which Codex types into a running shell.
const TypingTool = "write_stdin"

var copilotTools = []tool{
	{name: "bash", like: "Bash", members: "command"},
	{name: "powershell", like: "PowerShell", members: "command"},
	{name: "write_bash", like: TypingTool, members: "input"},
	{name: "view", like: "Read", members: "path"},
	{name: "create", like: "Write", members: "path"},
	{name: "edit", like: "Edit", members: "path"},
	{name: "str_replace", like: "Edit", members: "path"},
	{name: "str_replace_editor", like: "Edit", members: "path"},
	{name: "apply_patch", like: "apply_patch", members: "input patch"},
	{name: "grep", like: "Grep", members: "paths path"},
	{name: "rg", like: "Grep", members: "paths path"},
	{name: "glob", like: "Glob", members: "paths path"},
	{name: "task", like: "Agent"},
	{name: "web_fetch", like: "WebFetch"},
	{name: "web_search", like: "WebSearch"},
	{name: "ask_user", like: "AskUserQuestion"},
	{name: "update_todo", like: "TodoWrite"},
}

var openCodeTools = []tool{
	{name: "bash", like: "Bash", members: "command", folder: "workdir"},
	{name: "read", like: "Read", members: "filePath"},
	{name: "write", like: "Write", members: "filePath"},
	{name: "edit", like: "Edit", members: "filePath"},
	{name: "multiedit", like: "MultiEdit", members: "filePath"},
	{name: "apply_patch", like: "apply_patch", members: "patchText"},
	{name: "patch", like: "apply_patch", members: "patchText"},
	{name: "grep", like: "Grep", members: "path"},
	{name: "glob", like: "Glob", members: "path"},
	{name: "list", like: "LS", members: "path"},
	{name: "task", like: "Agent"},
	{name: "plan_enter"},
	{name: "plan_exit"},
}

var geminiTools = []tool{
	{name: "run_shell_command", like: "Bash", members: "command", folder: "dir_path"},
	{name: "read_file", like: "Read", members: "file_path absolute_path"},
	{name: "write_file", like: "Write", members: "file_path"},
	{name: "replace", like: "Edit", members: "file_path"},
	{name: "list_directory", like: "LS", members: "dir_path path"},
	{name: "grep_search", like: "Grep", members: "dir_path path"},
	{name: "search_file_content", like: "Grep", members: "dir_path path"},
	{name: "glob", like: "Glob", members: "dir_path path"},
	{name: "invoke_agent", like: "Agent"},
}

// Cursor's hooks and its transcripts name some tools and members differently.
var cursorTools = []tool{
	{name: "Shell", like: "Bash", members: "command", folder: "working_directory cwd"},
	{name: "Read", like: "Read", members: "file_path path"},
	{name: "ReadFile", like: "Read", members: "file_path path"},
	{name: "Write", like: "Write", members: "file_path path"},
	{name: "StrReplace", like: "Write", members: "file_path path"},
	{name: "Delete", like: "Delete", members: "file_path path"},
	{name: "ApplyPatch", like: "apply_patch", members: "patch input"},
	{name: "Grep", like: "Grep", members: "file_path path"},
	{name: "rg", like: "Grep", members: "path"},
	{name: "Glob", like: "Glob", members: "target_directory"},
	{name: "EditNotebook", like: "NotebookEdit", members: "target_notebook"},
}

// UsualName returns the name that Claude Code or Codex has for what a client's tool does, or else the name as it is.
func UsualName(name string) string {
	for i := range clients {
		if t, isOwn := clients[i].tool(name); isOwn && t.like != "" {
			return t.like
		}
	}
	return name
}

func (c *Client) tool(name string) (_ tool, isOwn bool) {
	at := slices.IndexFunc(c.tools, func(t tool) bool { return t.name == name })
	if at < 0 {
		return tool{}, false
	}
	return c.tools[at], true
}

// MayBeMCPTool reports whether the client could give this name to a tool of an MCP server.
func (c *Client) MayBeMCPTool(name string) bool {
	if _, isOwn := c.tool(name); isOwn || c.mcpMark == "" {
		return strings.HasPrefix(name, "mcp__")
	}
	return strings.Contains(name, c.mcpMark)
}

// UsesAs notes the input of the tool that the step names, as the client with this name has its tools. The
// input is JSON. The attr "cwd" must be set by now, if it is known.
func (s *Step) UsesAs(clientName string, input []byte) {
	client, _ := Named(clientName)
	s.Commit("input", input)
	input = withoutQuotes(input)
	if client.LacksCallIDs {
		s.inputForm = input
	}
	t, isOwn := client.tool(s.Name)
	if !isOwn {
		return
	}
	members := As[map[string]jsontext.Value](input)
	values := textsIn(members, t.members)
	if t.like == "apply_patch" && members == nil {
		values = []Text{As[Text](input)}
	}
	if len(values) == 0 {
		return
	}
	switch t.like {
	case "Bash":
		if folders := textsIn(members, t.folder); folders != nil {
			s.Set("cwd", FolderFrom(s.cwd(), string(folders[0])))
		}
		s.RunsIn(shellAt(s.cwd(), client), values[0].Plain())
	case "PowerShell":
		s.RunsIn(shape.PowerShell, values[0].Plain())
	case TypingTool:
		s.RunsIn(shape.Typed, strings.ReplaceAll(values[0].Plain(), "{enter}", "\n"))
	case "apply_patch":
		s.Patches(values[0].Plain())
	default:
		for _, file := range values {
			s.addPaths([]string{string(file)})
		}
	}
}

// withoutQuotes returns the object in a JSON string, as some clients give a tool's input. Any other value stays as it is.
func withoutQuotes(input jsontext.Value) jsontext.Value {
	if input.Kind() != '"' {
		return input
	}
	inner := jsontext.Value(As[Text](input).Plain())
	if inner.Kind() == '{' && inner.IsValid() {
		return inner
	}
	return input
}

// textsIn returns the text, or the list of texts, in the first of some members that has any.
func textsIn(members map[string]jsontext.Value, names string) []Text {
	for _, name := range strings.Fields(names) {
		texts := append(As[[]Text](members[name]), As[Text](members[name]))
		if texts = slices.DeleteFunc(texts, func(t Text) bool { return t == "" }); len(texts) > 0 {
			return texts
		}
	}
	return nil
}

func (s *Step) cwd() string {
	cwd, _ := s.Attrs["cwd"].(string)
	return cwd
}

// shellAt returns the language of a client's shell tool. Only Copilot CLI has a tool for each shell.
func shellAt(cwd string, client *Client) shape.Language {
	if IsOnWindows(cwd) && client.Name != Copilot {
		return shape.PowerShell
	}
	return shape.POSIX
}

// FolderFrom returns the folder that a call in the folder cwd asks for, or "" if it asks for none.
func FolderFrom(cwd, dir string) Text {
	if dir != "" && !path.IsAbs(dir) && !strings.Contains(dir, ":") {
		dir = path.Join(cwd, dir)
	}
	return Text(dir)
}
