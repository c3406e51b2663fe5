package modelapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/codex"
	"github.com/deedlog/deedlog/record"
)

// A call is one that the model asks for.
type call struct {
	id, tool text
	// input is JSON, or for a tool that takes free text that text.
	input      []byte
	atProvider bool
	// status is that of a call which the provider has run already.
	status string
}

// ask adds the steps of a call.
func (r *Reply) ask(c call) {
	if r.route.Purpose != Conversation {
		return // a compacted history repeats earlier calls
	}
	r.asked[string(c.tool)]++
	s := source.NewStep(record.ToolCall, c.tool)
	s.CallID = cmp.Or(string(c.id), placeID(s.Name, r.asked[s.Name]))
	s.Status = c.status
	var inner []source.Step
	switch {
	case c.atProvider:
		s.Attrs[source.AtProvider] = true
	case r.caller.is(source.Codex):
		inner = codex.ReadCall(&s, c.input, r.caller.onWindows)
	case r.caller.withOwnTools() != "":
		s.UsesFromAfar(r.caller.withOwnTools(), asJSON(c.input), r.caller.onWindows)
	default:
		describe(&s, c.input)
	}
	s.Commit("input", c.input)
	if c.id != "" {
		s.DigestCommand(r.caller.Session, s.CdFolders())
	}
	r.ready = append(r.ready, s)
	for _, in := range inner {
		in.Attrs[source.Script] = s.CallID
		in.Commit("input", in.Content["command"])
		in.DigestCommand(r.caller.Session, nil)
		r.ready = append(r.ready, in)
	}
}

// providerAnswered adds the result of a call that ran at the provider.
func (r *Reply) providerAnswered(id text, output jsontext.Value, status string) *source.Step {
	s := source.NewStep(record.ToolResult, "")
	s.CallID = string(id)
	s.Status = status
	s.Attrs[source.AtProvider] = true
	s.Commit("output", output)
	r.ready = append(r.ready, s)
	return &r.ready[len(r.ready)-1]
}

// asJSON quotes the input of a tool that takes free text, such as a patch.
func asJSON(input []byte) []byte {
	if isJSON(input) {
		return input
	}
	return quoted(string(input))
}

// These are the providers' own tools. Those of the clients are known elsewhere.
const shellTool = "bash"

var fileTools = []string{"str_replace_based_edit_tool", "str_replace_editor", "apply_patch"}

// describe notes the command or the file in the input of a known tool.
func describe(s *source.Step, input []byte) {
	in := source.As[struct {
		Command  text   `json:"command"`
		Commands []text `json:"commands"`
		FilePath text   `json:"file_path"`
		Path     text   `json:"path"`
	}](input)
	file := cmp.Or(in.FilePath, in.Path)
	switch {
	case s.Name == shellTool:
		s.Runs(in.Command.Plain())
	case s.Name == "shell" && in.Commands != nil:
		var lines []string
		for _, command := range in.Commands {
			lines = append(lines, command.Plain())
		}
		s.Runs(strings.Join(lines, "\n"))
	case slices.Contains(fileTools, s.Name) && file != "":
		s.Attrs["paths"] = []string{string(file)}
	case codex.IsShell(s.Name) && s.Name != "Bash", s.Name == "apply_patch":
		codex.ReadCall(s, input, false)
	default:
		s.Uses(text(s.Name), input)
	}
}
