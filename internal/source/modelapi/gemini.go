package modelapi

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
)

// This file reads Gemini's generateContent. In a request it takes each name in two spellings.

type functionResponse struct {
	ID       text           `json:"id"`
	Name     text           `json:"name"`
	Response jsontext.Value `json:"response"`
}

type historyTurn struct {
	Role  text  `json:"role"`
	Parts place `json:"parts"`
}

type historyPart struct {
	Response object[functionResponse] `json:"functionResponse,case:ignore"`
}

func readGeminiRequest(r *Request, body []byte) error {
	var in struct {
		Contents list[historyTurn] `json:"contents"`
	}
	if err := source.Decode(body, &in); err != nil {
		return err
	}
	answered := map[text]int{} // since the model spoke, by tool
	for _, turn := range in.Contents {
		if turn.Of.Role == "model" {
			r.modelSpoke()
			clear(answered)
		}
		parts := turn.Of.Parts.in(body)
		r.open(parts)
		for _, part := range source.As[list[historyPart]](parts) {
			if f := part.Of.Response.Of; f.Name != "" {
				answered[f.Name]++
				place := placeID(string(f.Name), answered[f.Name])
				r.addResult(Result{ID: string(f.ID), PlaceID: place, tool: string(f.Name), output: f.Response, judge: f.judge})
			}
		}
	}
	return nil
}

// judge goes by the two members that the API gives a meaning. A shell's output does not say that its command went well.
func (f functionResponse) judge(s *source.Step) {
	said := source.As[map[string]jsontext.Value](f.Response)
	switch {
	case said["error"] != nil && said["error"].Kind() != 'n':
		s.Status = "error"
	case said["output"] != nil && source.UsualName(s.Name) != "Bash":
		s.Status = "ok"
	}
}

type functionCall struct {
	ID        text           `json:"id"`
	Name      text           `json:"name"`
	Args      jsontext.Value `json:"args"`
	Continues source.Flag    `json:"willContinue"`
	Pieces    list[struct {
		Path   text           `json:"jsonPath"`
		String *text          `json:"stringValue"`
		Number jsontext.Value `json:"numberValue"`
		Bool   jsontext.Value `json:"boolValue"`
	}] `json:"partialArgs"`
}

// A providersPart is a call that the provider runs, or its result.
type providersPart struct {
	ID      text `json:"id"`
	Tool    text `json:"toolType"`
	Outcome text `json:"outcome"`
}

type replyPart struct {
	Text         text           `json:"text"`
	IsThought    source.Flag    `json:"thought"`
	Call         *functionCall  `json:"functionCall"`
	Code         jsontext.Value `json:"executableCode"`
	CodeResult   jsontext.Value `json:"codeExecutionResult"`
	ToolCall     jsontext.Value `json:"toolCall"`
	ToolResponse jsontext.Value `json:"toolResponse"`
}

type generated struct {
	ID         text `json:"responseId"`
	Model      text `json:"modelVersion"`
	Candidates list[struct {
		Content object[struct {
			Parts list[replyPart] `json:"parts"`
		}] `json:"content"`
		Reason text `json:"finishReason"`
	}] `json:"candidates"`
	Usage *struct {
		Input     source.Number `json:"promptTokenCount"`
		ToolInput source.Number `json:"toolUsePromptTokenCount"`
		Output    source.Number `json:"candidatesTokenCount"`
		Thoughts  source.Number `json:"thoughtsTokenCount"`
		Cached    source.Number `json:"cachedContentTokenCount"`
	} `json:"usageMetadata"`
	Feedback jsontext.Value `json:"promptFeedback"`
	Error    jsontext.Value `json:"error"`
}

type geminiReader struct {
	*Reply
	// open is a call whose input comes in pieces, and pieces has those by their paths.
	open   *functionCall
	pieces map[string][]byte
	others map[string]jsontext.Value
}

func newGeminiReader(r *Reply) reader { return &geminiReader{Reply: r} }

func (r *geminiReader) whole(body []byte) bool { return r.event(body) }

func (r *geminiReader) event(data []byte) bool {
	var g generated
	if source.Decode(data, &g) != nil {
		return false
	}
	r.identify(g.ID, g.Model)
	if u := g.Usage; u != nil {
		r.count(u.Input.Plus(u.ToolInput), u.Output.Plus(u.Thoughts), u.Cached, source.Number{})
	}
	for _, candidate := range g.Candidates {
		for _, part := range candidate.Of.Content.Of.Parts {
			r.takePart(part.Of)
		}
		if candidate.Of.Reason != "" {
			r.closeCall()
			r.isFinished = true
		}
	}
	if g.Error.Kind() == '{' {
		r.fail()
	}
	return g.Candidates != nil || g.Usage != nil || g.Feedback != nil || g.Error != nil
}

const codeTool = "code_execution"

func (r *geminiReader) takePart(part replyPart) {
	answer := func(tool text, result jsontext.Value) {
		p := source.As[providersPart](result)
		tool = cmp.Or(tool, p.Tool)
		status := ""
		if p.Outcome != "" {
			status = okUnless(p.Outcome != "OUTCOME_OK")
		}
		r.providerAnswered(cmp.Or(p.ID, text(placeID(string(tool), r.asked[string(tool)]))), result, status)
	}
	switch {
	case part.Call != nil:
		r.extend(part.Call)
	case part.Code != nil:
		r.ask(call{id: source.As[providersPart](part.Code).ID, tool: codeTool, input: part.Code, atProvider: true})
	case part.CodeResult != nil:
		answer(codeTool, part.CodeResult)
	case part.ToolCall != nil:
		p := source.As[providersPart](part.ToolCall)
		r.ask(call{id: p.ID, tool: p.Tool, input: part.ToolCall, atProvider: true})
	case part.ToolResponse != nil:
		answer("", part.ToolResponse)
	case !bool(part.IsThought):
		r.say(part.Text)
	}
}

// extend takes a whole call, or a piece of one.
func (r *geminiReader) extend(f *functionCall) {
	if f.Name != "" {
		r.closeCall()
		r.open = f
		r.pieces = map[string][]byte{}
		r.others = map[string]jsontext.Value{}
	}
	if r.open == nil {
		return
	}
	for _, each := range f.Pieces {
		piece := each.Of
		name := strings.TrimPrefix(piece.Path.Plain(), "$.")
		switch {
		case piece.String != nil:
			r.pieces[name] = r.keep(r.pieces[name], []byte(piece.String.Plain()))
		case piece.Number != nil:
			r.others[name] = piece.Number
		case piece.Bool != nil:
			r.others[name] = piece.Bool
		}
	}
	if !f.Continues {
		r.closeCall()
	}
}

// closeCall gives an input that came in pieces a member for each path.
func (r *geminiReader) closeCall() {
	if r.open == nil {
		return
	}
	input := []byte(r.open.Args)
	if len(r.pieces)+len(r.others) > 0 {
		for name, piece := range r.pieces {
			r.others[name], _ = jsontext.AppendQuote(nil, piece) // which is well formed
		}
		input, _ = json.Marshal(r.others, json.Deterministic(true)) // all of it was JSON
	}
	r.ask(call{id: r.open.ID, tool: r.open.Name, input: input})
	r.open = nil
}

func (r *geminiReader) end() { r.closeCall() }
