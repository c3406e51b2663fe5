package codex

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/kballard/go-shellquote"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

type call struct {
	name   text
	report *report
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
	if !r.replaying {
		s.CallID = string(it.CallID)
		r.calls[it.CallID] = &call{name: name}
	}
	// A tool that runs at the model's provider has no result of its own.
	if it.CallID == "" && it.Status == "completed" {
		s.Status = "ok"
	}
	input := first(it.Arguments, it.Input, it.Action)
	given := []byte(input)
	if input.Kind() == '"' {
		given = []byte(source.As[text](input).Plain())
	}
	if !r.replaying {
		r.describe(l, s, name, given)
	}
	s.Commit("input", input)
}

// toolName spells the name of a call's tool as the hooks do.
func (it item) toolName() text {
	namespace := string(it.Namespace)
	hasSeparator := strings.HasSuffix(namespace, "__") || strings.HasPrefix(string(it.Name), "__")
	if strings.HasPrefix(namespace, "mcp__") && !hasSeparator {
		namespace += "__"
	}
	return text(namespace + cmp.Or(string(it.Name), strings.TrimSuffix(string(it.Type), "_call")))
}

// arguments are those of the tools that run a command or apply a patch.
type arguments struct {
	Cmd     jsontext.Value `json:"cmd"`
	Command jsontext.Value `json:"command"`
	Input   text           `json:"input"`
	Workdir text           `json:"workdir"`
}

// describe notes the command and the files in a call's arguments.
func (r *reader) describe(l *line, s *source.Step, name text, given []byte) {
	switch name {
	case "exec_command", "shell", "shell_command", "local_shell", "container.exec":
		args := source.As[arguments](given)
		s.Runs(cmp.Or(commandLine(args.Cmd), commandLine(args.Command)))
		if dir := string(args.Workdir); dir != "" && !path.IsAbs(dir) && !strings.Contains(dir, ":") {
			args.Workdir = text(path.Join(string(r.cwd), dir))
		}
		s.Set("cwd", args.Workdir)
	case "apply_patch":
		s.Patches(cmp.Or(source.As[arguments](given).Input.Plain(), string(given)))
	case "exec":
		r.script(l, s, string(given))
	default:
		s.Uses(name, given)
	}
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

func (r *reader) toolResult(l *line) {
	it := l.item
	c := cmp.Or(r.calls[it.CallID], new(call))
	s := r.deed(l, record.ToolResult, c.name, string(it.CallID))
	s.Commit("output", it.Output)
	if r.replaying {
		return
	}
	s.CallID = string(it.CallID)
	r.answered = true
	if c.report != nil {
		c.report.judge(s)
		c.report = nil
	}
	// What the client says comes first in an output. Another server's tool could say anything.
	if s.Status != "" || strings.Contains(string(c.name), "__") {
		return
	}
	said := words(it.Output)
	wrapped := source.As[struct {
		Metadata struct {
			ExitCode source.Number `json:"exit_code"`
		} `json:"metadata"`
	}]([]byte(said))
	code, exited := source.Code(s, "exit_code", wrapped.Metadata.ExitCode)
	switch {
	case exited:
		s.Exited(code)
	case strings.HasPrefix(said, "exec command rejected by user"), strings.HasPrefix(said, "patch rejected by user"):
		s.Denied("user")
	case strings.HasPrefix(said, "Script failed"), strings.HasPrefix(said, "apply_patch verification failed"):
		s.Status = "error"
	default:
		s.ExitedAsIn(said)
	}
}
