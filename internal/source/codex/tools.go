package codex

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/kballard/go-shellquote"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/shape"
	"github.com/deedlog/deedlog/record"
)

// A call is one that the model has asked for.
type call struct {
	id, name  text
	isWrapper bool
	commands  []string // that stand in its script
	// given is kept for a call that asks after a process or a script.
	given []byte

	report     *report // that awaits the call's output
	isAnswered bool
	isRunning  bool // after its output
}

func (r *reader) toolCall(l *line) {
	it := l.item
	identity := cmp.Or(string(it.CallID), string(it.ID), string(it.Action))
	r.settleInput()
	if r.reply == nil || r.answered {
		r.startReply(l, identity)
	}
	name := it.toolName()
	s := r.deed(l, record.ToolCall, name, identity)
	input := first(it.Arguments, it.Input, it.Action)
	s.Commit("input", input)
	// A tool that runs at the model's provider has no result of its own.
	if it.CallID == "" && it.Status == "completed" {
		s.Status = "ok"
	}
	if r.replaying {
		return
	}
	if it.CallID == "" && it.Status == "failed" {
		s.Status, s.Was = "error", record.ToolCall
	}
	given := []byte(input)
	if input.Kind() == '"' {
		given = []byte(source.As[text](input).Plain())
	}
	s.CallID = string(it.CallID)
	Describe(s, string(name), string(r.cwd), given)
	s.Commit("input", input)

	c := &call{id: it.CallID, name: name, isWrapper: s.Attrs["wrapper"] != nil}
	switch name {
	case "exec":
		c.commands = r.script(l, s, string(given))
	case "write_stdin", "wait":
		c.given = given
	}
	r.calls[c.id] = c
	if c.id != "" {
		r.callsOfTurn = append(r.callsOfTurn, c)
	}
}

// toolName joins a tool's namespace and name as the hooks do.
func (it item) toolName() text {
	namespace := string(it.Namespace)
	hasSeparator := strings.HasSuffix(namespace, "__") || strings.HasPrefix(string(it.Name), "__")
	if strings.HasPrefix(namespace, "mcp__") && !hasSeparator {
		namespace += "__"
	}
	return text(namespace + cmp.Or(string(it.Name), strings.TrimSuffix(string(it.Type), "_call")))
}

// HookName returns the name by which the hooks know a tool that a log event names.
func HookName(namespace, name string) string {
	if namespace == "functions" {
		namespace = ""
	}
	full := item{Namespace: text(namespace), Name: text(name)}.toolName()
	if IsShell(string(full)) {
		return "Bash"
	}
	return string(full)
}

// IsShell reports whether a tool runs a command.
func IsShell(name string) bool {
	return slices.Contains([]string{"Bash", "exec_command", "shell", "shell_command", "local_shell", "container.exec"}, name)
}

// isForeign reports whether a tool is another server's, whose output could say anything.
func isForeign(name text) bool { return strings.Contains(string(name), "__") }

// arguments are those of the tools that run a command, apply a patch, or ask after what is running.
type arguments struct {
	Cmd     jsontext.Value `json:"cmd"`
	Command jsontext.Value `json:"command"`
	Input   text           `json:"input"`
	Shell   text           `json:"shell"`
	Workdir text           `json:"workdir"`
	Chars   text           `json:"chars"`
	Process jsontext.Value `json:"session_id"`
	Cell    jsontext.Value `json:"cell_id"`
}

// handle returns the id of the process or the script that a call asks after, or "".
func (a arguments) handle() text {
	id := strings.Trim(string(first(a.Process, a.Cell)), `"`)
	if strings.Trim(id, "0123456789") != "" {
		return ""
	}
	return text(id)
}

// Describe notes the command and the files in the arguments of a call that was made in the folder cwd.
// It marks a script, and a wait for one, as a wrapper.
func Describe(s *source.Step, tool, cwd string, given []byte) {
	args := source.As[arguments](given)
	switch {
	case IsShell(tool):
		dir := source.FolderFrom(cwd, string(args.Workdir))
		language := languageOf(string(args.Shell), cmp.Or(string(dir), cwd))
		if first(args.Cmd, args.Command).Kind() == '[' {
			language = shape.POSIX // in which commandLine quotes it
		}
		s.RunsIn(language, cmp.Or(commandLine(args.Cmd), commandLine(args.Command)))
		s.Set("cwd", dir)
	case tool == "write_stdin":
		s.RunsIn(shape.Typed, typedLine(args.Chars.Plain()))
	case tool == "apply_patch":
		s.Patches(cmp.Or(args.Input.Plain(), string(given)))
	case tool == "exec", tool == "wait" && args.Cell != nil: // an older tool of that name waits for agents
		s.Attrs["wrapper"] = true
	default:
		s.Uses(text(tool), given)
	}
}

// languageOf returns that of the shell which a call asks for, or else of the system's own.
func languageOf(shell, cwd string) shape.Language {
	shell = strings.ToLower(shell)
	if strings.Contains(shell, "pwsh") || strings.Contains(shell, "powershell") || shell == "" && source.IsOnWindows(cwd) {
		return shape.PowerShell
	}
	return shape.POSIX
}

// typedLine returns what was written to a process if that may be part of a command for an open shell, or else "".
func typedLine(chars string) string {
	isVisible := func(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) }
	if !strings.ContainsFunc(chars, isVisible) {
		return ""
	}
	return chars
}

// commandLine returns a command that is a string, or a program with its arguments.
func commandLine(command jsontext.Value) string {
	var argv []string
	for _, word := range source.As[[]text](command) {
		argv = append(argv, word.Plain())
	}
	if isShellWithScript(argv) {
		return argv[2]
	}
	return cmp.Or(source.As[text](command).Plain(), shellquote.Join(argv...))
}

func isShellWithScript(argv []string) bool {
	if len(argv) != 3 {
		return false
	}
	isShell := slices.Contains([]string{"sh", "bash", "zsh"}, path.Base(argv[0]))
	return isShell && (argv[1] == "-c" || argv[1] == "-lc")
}
