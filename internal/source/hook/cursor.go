package hook

import (
	"strings"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// All of this is from Cursor's documentation. No test runs Cursor.

func (p Payload) describeForCursor(s *source.Step) {
	s.Set("prompt_id", p.text("generation_id"))
	s.Set("cwd", p.cursorFolder())
	if p.toolKind() == "" {
		p.describeAnyClients(s)
		s.SetVersion(p.text("cursor_version"))
		return
	}
	s.Kind = p.toolKind()
	s.Name = string(p.text("tool_name"))
	s.CallID = string(p.text("tool_use_id"))
	s.UsesAs(source.Cursor, p.members["tool_input"])
	if s.Name == "Bash" { // as it may name its shell to a hook of Claude Code's
		s.Uses("Bash", p.members["tool_input"])
	}
	noteDuration(s, p.members["duration"])
	switch {
	case p.event() == "PostToolUseFailure":
		p.cursorFailure(s)
	case s.Kind == record.ToolResult:
		p.cursorResult(s)
	}
}

// cursorFolder returns that of a call, or else the workspace's. Cursor writes C:\app as /C:/app.
func (p Payload) cursorFolder() source.Text {
	folder := p.text("cwd")
	if roots := source.As[[]source.Text](p.members["workspace_roots"]); folder == "" && len(roots) > 0 {
		folder = roots[0]
	}
	if onDrive := strings.TrimPrefix(string(folder), "/"); len(onDrive) > 1 && onDrive[1] == ':' {
		return source.Text(onDrive)
	}
	return folder
}

func (p Payload) cursorResult(s *source.Step) {
	s.Commit("output", p.members["tool_output"])
	output := source.As[source.Object[struct {
		ExitCode source.Number `json:"exitCode"`
		IsError  source.Flag   `json:"isError"`
	}]]([]byte(p.text("tool_output").Plain())).Of
	s.Status = "ok"
	if output.IsError {
		s.Status = "error"
	}
	if source.UsualName(s.Name) != "Bash" {
		return
	}
	s.Status = ""
	if code, known := source.Code(s, "exit_code", output.ExitCode); known {
		s.Exited(code)
	}
}

func (p Payload) cursorFailure(s *source.Step) {
	s.Commit("output", p.members["error_message"])
	switch {
	case bool(source.As[source.Flag](p.members["is_interrupt"])):
		s.Status = "interrupted"
	case p.text("failure_type") == "permission_denied":
		s.Status = "denied"
	default:
		s.Status = "error"
	}
}

// LeaveToGoOn returns what a hook must print once it has recorded the payload. Only Cursor takes silence for a failure.
// Its "allow" yields to any other hook's answer.
func (p Payload) LeaveToGoOn(installedFor string) string {
	if installedFor != source.CursorHook {
		return ""
	}
	switch p.ownEvent() {
	case "preToolUse", "subagentStart":
		return `{"permission":"allow"}` + "\n"
	case "beforeSubmitPrompt":
		return `{"continue":true}` + "\n"
	}
	return ""
}
