package clients

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

type object = map[string]any

// A toolCall is one that the model asks for.
type toolCall struct {
	id, name string
	// input is an object, or for a tool that takes free text a string.
	input any
	// namespace is the group of tools in which Codex offers it, if any.
	namespace string
	// lacksID leaves the id out of the reply, as most of Gemini's models do. The input must then have it.
	lacksID bool
	// cutOff has the first reply with this call break off after it, so that the client asks again.
	cutOff bool
	// fillsContext has the reply count so many tokens that the client compacts the conversation.
	fillsContext bool
}

// A turn is the calls of one reply, which a client may run in parallel.
type turn []toolCall

// A model speaks the Anthropic Messages, OpenAI Responses and Gemini APIs. Each reply is
// the first turn of its script that is not yet in the conversation.
type model struct {
	url string

	mu sync.Mutex
	// script is played for the prompt, and subscript for the subprompt.
	script, subscript []turn
	requests          []string
	replies           []reply
	// gotKeys has the key of each request.
	gotKeys []string
}

// A reply is what the model has served for one request.
type reply struct {
	serial int // which no other reply has
	calls  turn
	// isCutOff is set if the connection breaks after the calls.
	isCutOff bool
	// fresh counts the input tokens that were neither read from a cache nor written to one.
	fresh, cacheRead, cacheCreation, output uint64
}

// prompt marks the conversation in which the script is played, and not a client's side requests.
const prompt = "Play the script"

// subprompt marks the conversation of a subagent.
const subprompt = "Do your part"

func newModel(t *testing.T) *model {
	m := new(model)
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages", m.streaming(anthropicEvents, 7))
	mux.HandleFunc("POST /v1/responses", m.streaming(openAIEvents, 0))
	mux.HandleFunc("POST /v1beta/models/{method}", m.streaming(geminiEvents, 0))
	mux.HandleFunc("POST /whole/responses", m.whole(openAIResponse))
	mux.HandleFunc("POST /whole/chat/completions", m.whole(chatCompletion))
	server := httptest.NewServer(mux)
	t.Cleanup(server.CloseClientConnections)
	m.url = server.URL
	return m
}

// play has the model ask for one call after the other.
func (m *model) play(calls ...toolCall) {
	var script []turn
	for _, call := range calls {
		script = append(script, turn{call})
	}
	m.playTurns(script, nil)
}

func (m *model) playTurns(script, subscript []turn) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script, m.subscript = script, subscript
	m.requests, m.replies = nil, nil
}

// served returns the replies since the script was set.
func (m *model) served() []reply {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.replies)
}

// countsOfOnePrompt sums up those replies. It leaves out their tool calls.
func (m *model) countsOfOnePrompt() record.Counts {
	counts := record.Counts{Prompts: 1}
	for _, r := range m.served() {
		counts.ModelCalls++
		counts.InputTokens += r.fresh + r.cacheRead + r.cacheCreation
		counts.CacheReadTokens += r.cacheRead
		counts.CacheCreationTokens += r.cacheCreation
		counts.OutputTokens += r.output
	}
	return counts
}

// keys lists the different keys that requests have had.
func (m *model) keys() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(m.gotKeys))), " ")
}

// wasTold reports whether a client has passed a text on to the model, as it does a hook's reason.
func (m *model) wasTold(text string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Contains(strings.Join(m.requests, "\n"), text)
}

// nextTurn returns the calls for a request, if there are any.
func (m *model) nextTurn(request string) turn {
	var script []turn
	switch {
	case strings.Contains(request, prompt):
		script = m.script
	case strings.Contains(request, subprompt):
		script = m.subscript
	}
	for _, calls := range script {
		if offers(request, calls[0].name) && !strings.Contains(request, calls[0].id) {
			return calls
		}
	}
	return nil
}

func offers(request, tool string) bool {
	if tool == "no_such_tool" {
		return strings.Contains(request, `"tools":`)
	}
	// Claude Code only lists the names of an MCP server's tools.
	if strings.HasPrefix(tool, "mcp__") {
		return strings.Contains(request, tool)
	}
	return strings.Contains(request, fmt.Sprintf(`"name":%q`, tool))
}

// answer gives each reply other counts, so that a sum shows if one is lost and another doubled.
func (m *model) answer(request, key string, cacheCreation uint64) reply {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.gotKeys = append(m.gotKeys, key)
	m.requests = append(m.requests, request)
	n := uint64(len(m.requests))
	r := reply{serial: len(m.requests), calls: m.nextTurn(request)}
	r.fresh, r.cacheRead, r.cacheCreation, r.output = 100+n, 40+2*n, cacheCreation, 10+3*n
	if len(r.calls) > 0 && r.calls[0].fillsContext {
		r.fresh = 2_000_000
		m.script = nil // a compacted conversation no longer shows what has been played
	}
	if len(r.calls) > 0 && r.calls[0].cutOff {
		// As a real model would, it gives the call another id the next time.
		r.isCutOff = true
		dropped := r.calls[0]
		dropped.id = strings.Replace(dropped.id, "_", "_dropped_", 1)
		r.calls[0].cutOff = false
		r.calls = turn{dropped}
	}
	m.replies = append(m.replies, r)
	return r
}

func (m *model) streaming(events func(reply) []object, cacheCreation uint64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		key := r.Header.Get("X-Api-Key") + r.Header.Get("X-Goog-Api-Key") + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		answer := m.answer(string(request), key, cacheCreation)
		w.Header().Set("Request-Id", fmt.Sprint("req_", answer.serial))
		if r.URL.Path == "/v1/messages" && !strings.Contains(string(request), `"stream":true`) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, jsonOf(anthropicMessage(answer)))
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range events(answer) {
			if answer.isCutOff && (event["type"] == "message_delta" || event["type"] == "response.completed") {
				_ = http.NewResponseController(w).Flush() // the connection is about to be cut anyway
				panic(http.ErrAbortHandler)
			}
			if event["type"] != nil {
				fmt.Fprintf(w, "event: %s\n", event["type"])
			}
			fmt.Fprintf(w, "data: %s\n\n", jsonOf(event))
		}
	}
}

// whole serves an API that is not streamed.
func (m *model) whole(body func(reply) object) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, jsonOf(body(m.answer(string(request), madeUpKey, 0))))
	}
}

func jsonOf(v any) string { return string(Must(json.Marshal(v))) }
