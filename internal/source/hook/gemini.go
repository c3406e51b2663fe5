package hook

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/gemini"
	"github.com/deedlog/deedlog/record"
)

// isGeminis knows it by its transcript. `gemini hooks migrate` copies the hooks of Claude Code.
func (p Payload) isGeminis() bool {
	transcript := strings.ReplaceAll(p.text("transcript_path").Plain(), `\`, "/")
	return strings.Contains(transcript, "/.gemini/")
}

func (p Payload) describeForGemini(s *source.Step) {
	if p.toolKind() == "" {
		p.describeAnyClients(s)
		return
	}
	s.Kind = p.toolKind()
	s.Name = string(p.text("tool_name"))
	s.UsesAs(source.Gemini, p.members["tool_input"])
	if s.Kind == record.ToolResult {
		geminiResult(s, p.members["tool_response"])
	}
}

func geminiResult(s *source.Step, raw jsontext.Value) {
	s.Commit("output", raw)
	response := source.As[source.Object[struct {
		Told  source.Text    `json:"llmContent"`
		Shown source.Text    `json:"returnDisplay"`
		Error jsontext.Value `json:"error"`
	}]](raw).Of
	switch {
	case response.Error.Kind() == '{':
		s.Status = "error"
	case raw.Kind() == '{':
		gemini.Succeeded(s, response.Told.Plain(), response.Shown.Plain())
	}
}
