package clients

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	. "github.com/deedlog/deedlog/internal/testkit"
)

type object = map[string]any

// A toolCall is one that the model asks for.
type toolCall struct {
	id, name string
	// input is an object, or for a tool that takes free text a string.
	input any
}

// A model speaks the Anthropic Messages and OpenAI Responses APIs. In each turn it asks for
// the first call of its script that is not yet in the conversation.
type model struct {
	url string

	mu       sync.Mutex
	script   []toolCall
	requests []string
}

// prompt marks the conversation in which the script is played, and not a client's side requests.
const prompt = "Play the script"

func newModel(t *testing.T) *model {
	m := new(model)
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages", m.streaming(anthropicEvents))
	mux.HandleFunc("POST /v1/responses", m.streaming(openAIEvents))
	server := httptest.NewServer(mux)
	t.Cleanup(server.CloseClientConnections)
	m.url = server.URL
	return m
}

func (m *model) play(script ...toolCall) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script, m.requests = script, nil
}

// wasTold reports whether a client has passed a text on to the model, as it does a hook's reason.
func (m *model) wasTold(text string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Contains(strings.Join(m.requests, "\n"), text)
}

// next returns the call for a request, or nil, and a number that no other reply has.
func (m *model) next(request string) (*toolCall, int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, request)
	for _, call := range m.script {
		offersTool := strings.Contains(request, fmt.Sprintf(`"name":%q`, call.name))
		if strings.Contains(request, prompt) && offersTool && !strings.Contains(request, call.id) {
			return &call, len(m.requests)
		}
	}
	return nil, len(m.requests)
}

func (m *model) streaming(events func(call *toolCall, serial int) []object) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range events(m.next(string(request))) {
			fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], jsonOf(event))
		}
	}
}

func jsonOf(v any) string { return string(Must(json.Marshal(v))) }

const lastWords = "All done."

func anthropicEvents(call *toolCall, serial int) []object {
	block := object{"type": "text", "text": ""}
	delta := object{"type": "text_delta", "text": lastWords}
	stop := "end_turn"
	if call != nil {
		block = object{"type": "tool_use", "id": call.id, "name": call.name, "input": object{}}
		delta = object{"type": "input_json_delta", "partial_json": jsonOf(call.input)}
		stop = "tool_use"
	}
	message := object{
		"id": fmt.Sprint("msg_", serial), "type": "message", "role": "assistant", "model": "claude-sonnet-4-5",
		"content": []any{}, "usage": object{"input_tokens": 100, "output_tokens": 1},
	}
	return []object{
		{"type": "message_start", "message": message},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": 10}},
		{"type": "message_stop"},
	}
}

func openAIEvents(call *toolCall, serial int) []object {
	item := object{"type": "message", "role": "assistant", "id": fmt.Sprint("msg_", serial), "content": []object{{"type": "output_text", "text": lastWords}}}
	if call != nil {
		item = object{"type": "custom_tool_call", "call_id": call.id, "name": call.name, "input": call.input}
	}
	id := fmt.Sprint("resp_", serial)
	usage := object{"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
	return []object{
		{"type": "response.created", "response": object{"id": id}},
		{"type": "response.output_item.done", "item": item},
		{"type": "response.completed", "response": object{"id": id, "usage": usage}},
	}
}
