// Package modelapi reads what passes between an agent and a model's API: Anthropic's Messages, OpenAI's Responses
// and Chat Completions, and Gemini's generateContent. docs/reference/gateway.md says which part becomes which step.
//
// A reply has the tool calls that the model asks for. Their results come in the next request, and again in every
// later one, so a [Request] only lists them, and leaves it to its user to make steps of those that are new.
package modelapi

import (
	"net/http"
	"regexp"
	"strings"
	"sync"
)

// An API is the form of requests, replies and errors.
type API int

// The APIs.
const (
	Messages API = iota
	Responses
	Chat
	Gemini
)

// A Purpose says what a route can bring.
type Purpose int

// The purposes.
const (
	// Unknown routes may bring tool calls in a form that is not read, as a batch does.
	Unknown Purpose = iota
	// Lookup routes call no model: they list models or count tokens.
	Lookup
	// Computation routes call a model that asks for no tool, as for embeddings.
	Computation
	// Conversation routes can bring tool calls.
	Conversation
)

// A Route is what the method and the path say of a request.
type Route struct {
	API     API
	Purpose Purpose

	model   string // if the path names it
	streams bool
}

type routeRule struct {
	path    *regexp.Regexp
	api     API
	purpose Purpose
}

// rules are for POST. They match the ends of paths, since providers put versions, projects and deployments before them.
var rules = sync.OnceValue(func() []routeRule {
	const afterVersion = `^(?:(?:/[\w.-]+)*/v\d\w*(?:/openai)?|/openai(?:/deployments/[\w.-]+)?)?`
	const ofModel = `^(?:/[\w.-]+)*/(?:models|tunedModels|endpoints)/([\w.@-]+):`
	rule := func(pattern string, api API, purpose Purpose) routeRule {
		return routeRule{regexp.MustCompile(pattern + `$`), api, purpose}
	}
	return []routeRule{
		rule(afterVersion+`/messages`, Messages, Conversation),
		rule(afterVersion+`/messages/count_tokens`, Messages, Lookup),
		rule(afterVersion+`/responses`, Responses, Conversation),
		rule(afterVersion+`/responses/compact`, Responses, Computation),
		rule(afterVersion+`/responses/input_tokens`, Responses, Lookup),
		rule(afterVersion+`/chat/completions`, Chat, Conversation),
		rule(afterVersion+`/embeddings`, Chat, Computation),
		rule(ofModel+`(?:generateContent|streamGenerateContent)`, Gemini, Conversation),
		rule(ofModel+`(?:embedContent|batchEmbedContents)`, Gemini, Computation),
		rule(ofModel+`countTokens`, Gemini, Lookup),
	}
})

var modelsPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:/v\d\w*)?/models(?:/[\w.:@-]+){0,2}$`) })

// RouteOf tells a request's route. path is as it was sent, and is below the provider's URL.
func RouteOf(method, path string, header http.Header) Route {
	unknown := Route{API: guessAPI(path, header)}
	if strings.Contains(path, "..") {
		return unknown
	}
	if method == http.MethodGet && modelsPattern().MatchString(path) {
		return Route{API: unknown.API, Purpose: Lookup}
	}
	for _, rule := range rules() {
		match := rule.path.FindStringSubmatch(path)
		if method != http.MethodPost || match == nil {
			continue
		}
		route := Route{API: rule.api, Purpose: rule.purpose}
		if rule.api == Gemini {
			route.model = match[1]
			route.streams = strings.HasSuffix(path, ":streamGenerateContent")
		}
		return route
	}
	return unknown
}

// guessAPI is for a path that several providers have, or none.
func guessAPI(path string, header http.Header) API {
	switch {
	case header.Get("Anthropic-Version") != "", header.Get("X-Api-Key") != "", strings.HasPrefix(path, "/v1/messages"):
		return Messages
	case header.Get("X-Goog-Api-Key") != "", strings.HasPrefix(path, "/v1beta/"):
		return Gemini
	}
	return Chat
}

// A dialect reads one API.
type dialect struct {
	readRequest func(*Request, []byte) error
	newReader   func(*Reply) reader
}

func (api API) dialect() dialect {
	switch api {
	case Messages:
		return dialect{readMessagesRequest, newMessagesReader}
	case Responses:
		return dialect{readResponsesRequest, newResponsesReader}
	case Gemini:
		return dialect{readGeminiRequest, newGeminiReader}
	}
	return dialect{readChatRequest, newChatReader}
}
