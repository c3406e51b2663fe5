package codex

import (
	"cmp"
	"maps"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A report is the client's word that a tool has run. For a tool that a script
// called, it is the only record.
type report struct {
	ID     text `json:"id"`
	CallID text `json:"call_id"`
	Source text `json:"source"`

	Command    jsontext.Value            `json:"command"`
	Cwd        text                      `json:"cwd"`
	Changes    jsontext.Value            `json:"changes"`
	Invocation source.Object[invocation] `json:"invocation"`
	Server     text                      `json:"server"`
	Tool       text                      `json:"tool"`
	Arguments  jsontext.Value            `json:"arguments"`

	Status   text           `json:"status"`
	Success  jsontext.Value `json:"success"`
	ExitCode source.Number  `json:"exit_code"`
	Output   jsontext.Value `json:"aggregated_output"`
	Result   jsontext.Value `json:"result"`
}

type invocation struct {
	Server    text           `json:"server"`
	Tool      text           `json:"tool"`
	Arguments jsontext.Value `json:"arguments"`
}

// reportedTools names the tool of each type of report, as an event and as an item.
var reportedTools = map[text]text{
	"exec_command_end": "exec_command", "CommandExecution": "exec_command",
	"patch_apply_end": "apply_patch", "FileChange": "apply_patch",
	"mcp_tool_call_end": "mcp", "McpToolCall": "mcp",
}

// reported makes the steps of a report.
func (r *reader) reported(l *line, name text, payload []byte) {
	p := source.As[report](payload)
	id := cmp.Or(p.CallID, p.ID)
	known := r.calls[id]
	isUsersOwn := p.Source == "user_shell"
	isOnlyRecord := id != "" && known == nil && !isUsersOwn
	if isOnlyRecord && !r.replaying {
		r.callAndResult(l, name, id, p)
		return
	}
	s := r.add(l, record.Other, name+"_end", string(payload))
	if r.replaying {
		return
	}
	s.CallID = string(id)
	if isUsersOwn {
		s.Name = "user_shell"
	}
	p.judge(s)
	if known != nil {
		known.report = &p
	} else {
		s.Runs(commandLine(p.Command))
	}
}

// callAndResult makes both steps of a call of which there is only a report.
func (r *reader) callAndResult(l *line, name, id text, p report) {
	mcp := p.Invocation.Of
	if mcp.Tool == "" {
		mcp = invocation{p.Server, p.Tool, p.Arguments}
	}
	if name == "mcp" {
		name = "mcp__" + mcp.Server + "__" + mcp.Tool
	}
	call := r.add(l, record.ToolCall, name, string(id))
	call.CallID = string(id)
	call.Runs(commandLine(p.Command))
	if u, err := url.Parse(string(p.Cwd)); err == nil && u.Scheme == "file" {
		p.Cwd = text(u.Path)
	}
	call.Set("cwd", p.Cwd)
	call.Commit("input", first(p.Changes, mcp.Arguments))
	if paths := p.paths(); len(paths) > 0 {
		call.Attrs["paths"] = paths
	}

	result := r.add(l, record.ToolResult, name, string(id))
	result.CallID = string(id)
	result.Commit("output", first(p.Output, p.Result))
	p.judge(result)
}

func first(values ...jsontext.Value) jsontext.Value {
	for _, v := range values {
		if v != nil {
			return v
		}
	}
	return nil
}

func (p report) paths() (paths []string) {
	changes := source.As[map[string]object[struct {
		MovedTo text `json:"move_path"`
	}]](p.Changes)
	for _, path := range slices.Sorted(maps.Keys(changes)) {
		paths = append(paths, path)
		if movedTo := changes[path].Of.MovedTo; movedTo != "" {
			paths = append(paths, string(movedTo))
		}
	}
	return paths
}

// judge gives a step the outcome that the report states, if any.
func (p report) judge(s *source.Step) {
	type outcome struct {
		IsError source.Flag `json:"isError"`
	}
	result := source.As[struct {
		IsError source.Flag    `json:"isError"`
		Ok      *outcome       `json:"Ok"`
		Err     jsontext.Value `json:"Err"`
	}](p.Result)
	callFailed := result.Err != nil
	toolFailed := bool(result.IsError || result.Ok != nil && result.Ok.IsError)
	code, exited := source.Code(s, "exit_code", p.ExitCode)
	switch {
	case p.Status == "declined":
		s.Status = "denied"
	case exited:
		s.Exited(code)
	case p.Status == "failed", p.Success.Kind() == 'f', callFailed, toolFailed:
		s.Status = "error"
	case p.Status == "completed", p.Success.Kind() == 't', result.Ok != nil:
		s.Status = "ok"
	}
}
