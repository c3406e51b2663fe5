package modelapi

import (
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

type members = map[string]any

// errorNames has what Anthropic and Google call the errors of a status. OpenAI's clients go by the status.
var errorNames = map[int]struct{ anthropic, google string }{
	http.StatusUnauthorized:          {"authentication_error", "UNAUTHENTICATED"},
	http.StatusForbidden:             {"permission_error", "PERMISSION_DENIED"},
	http.StatusNotFound:              {"not_found_error", "NOT_FOUND"},
	http.StatusRequestEntityTooLarge: {"request_too_large", "INVALID_ARGUMENT"},
	http.StatusTooManyRequests:       {"rate_limit_error", "RESOURCE_EXHAUSTED"},
}

// Error returns the body of a refusal, in the API's form.
func (api API) Error(status int, message string) []byte { return encode(api.errorOf(status, message)) }

func (api API) errorOf(status int, message string) members {
	names, isListed := errorNames[status]
	openAI := "invalid_request_error"
	switch {
	case status >= http.StatusInternalServerError:
		names.anthropic, names.google, openAI = "api_error", "UNAVAILABLE", "server_error"
	case !isListed:
		names.anthropic, names.google = "invalid_request_error", "INVALID_ARGUMENT"
	}
	switch api {
	case Messages:
		return members{"type": "error", "error": members{"type": names.anthropic, "message": message}}
	case Gemini:
		return members{"error": members{"code": status, "status": names.google, "message": message}}
	}
	return members{"error": members{"type": openAI, "code": nil, "param": nil, "message": message}}
}

// ErrorEvent returns what ends a stream of server-sent events with an error.
func (api API) ErrorEvent(message string) []byte {
	e := api.errorOf(http.StatusServiceUnavailable, message)
	switch api {
	case Messages:
		return fmt.Appendf(nil, "event: error\ndata: %s\n\n", encode(e))
	case Responses:
		// OpenAI's SDKs raise an error for the first of these two, and Codex reads the second.
		failed := members{"type": "response.failed", "response": members{
			"status": "failed", "output": []any{}, "error": members{"code": "server_error", "message": message},
		}}
		e["type"], e["code"], e["message"] = "error", "server_error", message
		return fmt.Appendf(nil, "event: error\ndata: %s\n\nevent: response.failed\ndata: %s\n\n", encode(e), encode(failed))
	case Gemini:
		return append(encode(e), '\n') // as Google does, since its SDKs would take an event for a reply
	}
	return fmt.Appendf(nil, "data: %s\n\n", encode(e))
}

func encode(m members) []byte {
	text, _ := json.Marshal(m, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // it has only strings and numbers
	return text
}
