// Package models speaks the model providers' APIs for tests, as the agent and as the provider.
package models

import (
	"net/http"
	"strings"
)

// A Form is one API, streamed or not.
type Form struct {
	Name, Path  string
	ContentType string
	Streams     bool

	frames  func(Reply) []string
	history func(opening string, turns []Reply) object
}

func whole(of func(Reply) object) func(Reply) []string {
	return func(r Reply) []string { return []string{jsonOf(of(r))} }
}

const (
	jsonType, eventsType = "application/json", "text/event-stream"
	gemini               = "/v1beta/models/alias:"
)

// Forms are all that the gateway reads. The first is a stream of the Messages API.
var Forms = []Form{
	{"Messages, streamed", "/v1/messages", eventsType, true, Reply.messageEvents, messages},
	{"Messages", "/v1/messages", jsonType, false, whole(Reply.wholeMessage), messages},
	{"Responses, streamed", "/v1/responses", eventsType, true, Reply.responseEvents, items},
	{"Responses", "/v1/responses", jsonType, false, whole(Reply.wholeResponse), items},
	{"Chat, streamed", "/v1/chat/completions", eventsType, true, Reply.completionEvents, chat},
	{"Chat", "/v1/chat/completions", jsonType, false, whole(Reply.wholeCompletion), chat},
	{"Gemini, streamed", gemini + "streamGenerateContent?alt=sse", eventsType, true, Reply.generatedEvents, contents},
	{"Gemini, as an array", gemini + "streamGenerateContent", jsonType, true, Reply.generatedArray, contents},
	{"Gemini", gemini + "generateContent", jsonType, false, whole(Reply.wholeGenerated), contents},
}

// FormOf returns the form of a request, which must have one.
func FormOf(r *http.Request, body string) Form {
	for _, f := range Forms {
		isGemini := strings.HasPrefix(f.Path, gemini)
		if r.URL.RequestURI() == f.Path && (isGemini || f.Streams == strings.Contains(body, `"stream":true`)) {
			return f
		}
	}
	panic("no form has the path " + r.URL.RequestURI())
}

// Frames returns a reply in the pieces in which a provider sends it.
func (f Form) Frames(r Reply) []string { return f.frames(r) }

// Serve sends a reply. It calls between, if that is set, after each frame has left.
func (f Form) Serve(w http.ResponseWriter, r Reply, between func(frame string)) {
	w.Header().Set("Content-Type", f.ContentType)
	for _, frame := range f.Frames(r) {
		_, _ = w.Write([]byte(frame)) // the client may leave
		_ = http.NewResponseController(w).Flush()
		if between != nil {
			between(frame)
		}
	}
}

// Output returns the result that a request has for a call.
func (c Call) Output() string { return "the output of " + c.Command }

// Request returns one whose history has these replies, and a result for each of their calls.
func (f Form) Request(opening string, turns ...Reply) string {
	request := f.history(opening, turns)
	if !strings.HasPrefix(f.Path, gemini) {
		request["model"], request["stream"] = "alias", f.Streams
	}
	return jsonOf(request)
}

func messages(opening string, turns []Reply) object {
	all := []object{{"role": "user", "content": opening}}
	for _, turn := range turns {
		var results []object
		for _, c := range turn.Calls {
			results = append(results, object{"type": "tool_result", "tool_use_id": c.ID, "content": c.Output()})
		}
		all = append(all, object{"role": "assistant", "content": turn.wholeMessage()["content"]}, object{"role": "user", "content": results})
	}
	return object{"messages": all}
}

func items(opening string, turns []Reply) object {
	all := []object{{"role": "user", "content": opening}}
	for _, turn := range turns {
		all = append(all, turn.wholeResponse()["output"].([]object)...)
		for _, c := range turn.Calls {
			all = append(all, object{"type": "function_call_output", "call_id": c.ID, "output": c.Output()})
		}
	}
	return object{"input": all}
}

func chat(opening string, turns []Reply) object {
	all := []object{{"role": "user", "content": opening}}
	for _, turn := range turns {
		all = append(all, turn.wholeCompletion()["choices"].([]object)[0]["message"].(object))
		for _, c := range turn.Calls {
			all = append(all, object{"role": "tool", "tool_call_id": c.ID, "content": c.Output()})
		}
	}
	return object{"messages": all}
}

func contents(opening string, turns []Reply) object {
	all := []object{{"role": "user", "parts": []object{{"text": opening}}}}
	for _, turn := range turns {
		var results []object
		for _, c := range turn.Calls {
			results = append(results, object{"functionResponse": object{"name": "bash", "response": object{"output": c.Output()}}})
		}
		all = append(all, object{"role": "model", "parts": turn.callParts()}, object{"role": "user", "parts": results})
	}
	return object{"contents": all}
}
