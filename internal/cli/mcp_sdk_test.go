//go:build unix

package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
	"github.com/deedlog/deedlog/record"
)

// referenceServer returns the command of the MCP project's server "everything".
func referenceServer(t *testing.T, transport string) []string {
	script := NodeModules(t, "internal/cli/testdata/mcp-reference") + "/@modelcontextprotocol/server-everything/dist/index.js"
	// It has no setting for its address, and would listen on every interface. Its first line is to be its URL.
	const onLoopback = `data:text/javascript,import net from "node:net";` +
		`const listen = net.Server.prototype.listen, print = console.log; console.log = console.error;` +
		`net.Server.prototype.listen = function () {` +
		`  return listen.call(this, 0, "127.0.0.1", () => print("http://127.0.0.1:" + this.address().port)) }`
	return []string{"node", "--import", onLoopback, script, transport}
}

// converse returns all that the official client gets from the reference server.
func converse(t *testing.T, transport mcp.Transport) string {
	var progress atomic.Int64
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { progress.Add(1) },
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "decline"}, nil
		},
	})
	ctx := t.Context()
	session := Must(client.Connect(ctx, transport, nil))
	results := []any{session.InitializeResult(), Must(session.GetPrompt(ctx, &mcp.GetPromptParams{Name: "simple-prompt"}))}
	for _, call := range []*mcp.CallToolParams{
		{Name: "echo", Arguments: map[string]any{"message": strings.Repeat("é", 3<<19)}},
		{Name: "get-sum", Arguments: map[string]any{"a": 2, "b": 3}},
		{Name: "get-sum", Arguments: map[string]any{"a": "two"}},
		{Name: "trigger-long-running-operation", Arguments: map[string]any{"duration": 0.2, "steps": 2}, Meta: mcp.Meta{"progressToken": "p"}},
		{Name: "get-tiny-image"},
		{Name: "trigger-elicitation-request"},
	} {
		results = append(results, Must(session.CallTool(ctx, call)))
	}
	resources := Must(session.ListResources(ctx, nil))
	results = append(results, resources, Must(session.ReadResource(ctx, &mcp.ReadResourceParams{URI: resources.Resources[0].URI})), Must(session.ListTools(ctx, nil)))
	Equal(t, progress.Load() > 0, true, "progress arrived")
	_ = session.Close() // the server need not exit by itself
	return string(Must(json.Marshal(results)))
}

func (h host) recordedTheConversation() {
	sessions := listed[record.SessionInfo](h, "sessions")
	session := sessions[slices.IndexFunc(sessions, func(s record.SessionInfo) bool { return s.Steps > 10 })]
	Equal(h.T, h.timeline(session.ID, "tool_call", "retrieval", "approval"), "prompts/get: ok, echo: ok, get-sum: ok, get-sum: error, trigger-long-running-operation: ok, "+
		"get-tiny-image: ok, trigger-elicitation-request: ok, elicitation/create: decline, resources/read: ok", "the timeline")
	Equal(h.T, session.State, "stopped", "the session")
	Equal(h.T, strings.Contains(h.OK("tools"), "mcp-servers/everything  get-sum"), true, "the tools are listed under the server's name")
	h.verifies()
}

func TestTheOfficialClientAndServerOverStdio(t *testing.T) {
	t.Parallel()
	server, h := referenceServer(t, "stdio"), newHost(t)
	direct := converse(t, &mcp.CommandTransport{Command: h.Command(server[0], server[1:]...)})
	proxied := converse(t, &mcp.CommandTransport{Command: h.Deedlog(append([]string{"mcp", "--"}, server...)...)})
	Equal(t, proxied == direct && strings.Contains(direct, "The sum of 2 and 3 is 5"), true, "the results are the same")
	h.recordedTheConversation()
}

func (h host) proxy(upstream string) *testhost.Server {
	return h.Start(h.Deedlog("mcp", "--upstream", upstream, "--listen", "127.0.0.1:0"))
}

func TestTheOfficialClientAndServerOverHTTP(t *testing.T) {
	t.Parallel()
	server, h := referenceServer(t, "streamableHttp"), newHost(t)
	upstream := h.Start(h.Command(server[0], server[1:]...)).URL + "/mcp"
	proxy := h.proxy(upstream)
	direct := converse(t, &mcp.StreamableClientTransport{Endpoint: upstream})
	proxied := converse(t, &mcp.StreamableClientTransport{Endpoint: proxy.URL})
	Equal(t, proxied == direct && strings.Contains(direct, "The sum of 2 and 3 is 5"), true, "the results are the same")
	proxy.StopWith(syscall.SIGTERM)
	h.recordedTheConversation()
}

// The reference server does not speak the revision that has no sessions. The SDK's own does.
func TestAServerWithoutSessionsAndALedgerThatFails(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	server := mcp.NewServer(&mcp.Implementation{Name: "counter"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "count"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(calls.Add(1))}}}, nil, nil
	})
	upstream := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	defer upstream.Close()
	h := newHost(t)
	proxy := h.proxy(upstream.URL + "/sk-path?key=sk-query")
	session := Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: proxy.URL}, nil))
	Equal(t, session.InitializeResult().ProtocolVersion, "2026-07-28", "the revision")
	count := &mcp.CallToolParams{Name: "count"}
	Must(session.CallTool(t.Context(), count))
	mend := FailInserts(t, h.Ledger, "deedlog_events")
	_, err := session.CallTool(t.Context(), count)
	Refused(t, err, "could not be recorded")
	mend()
	Equal(t, Must(session.CallTool(t.Context(), count)).Content[0].(*mcp.TextContent).Text, "2", "the calls that reached the server")
	OK(t, session.Close())
	proxy.StopWith(syscall.SIGTERM)
	Equal(t, h.timeline(h.onlySession().ID, "tool_call"), "count: ok, count: ok", "the calls")
	Equal(t, h.stores("sk-"), false, "the URL in the ledger")
	h.verifies()
}
