package source

import (
	"slices"
	"strings"

	"github.com/deedlog/deedlog/record"
)

// This file is the one table of agent clients. A new client is an entry here, a folder with
// its reader and, if its settings have a form of their own, a file in package hookconfig.
// docs/contributing/engine.md lists the few places that choose among those by a client's name.

// The names of the clients, as on the command line.
const (
	Claude   = "claude"
	Codex    = "codex"
	Copilot  = "copilot"
	Cursor   = "cursor"
	Gemini   = "gemini"
	OpenCode = "opencode"
)

// The names of the clients' sources. A run stores its source's name, which is also the actor
// of its events, so none may change.
const (
	ClaudeHook       = "claude-hook"
	ClaudeTranscript = "claude-transcript"
	ClaudeTelemetry  = "claude-otel"
	CodexHook        = "codex-hook"
	CodexTranscript  = "codex-rollout"
	CodexTelemetry   = "codex-otel"

	CopilotHook        = "copilot-hook"
	CopilotTranscript  = "copilot-transcript"
	CursorHook         = "cursor-hook"
	CursorTranscript   = "cursor-transcript"
	GeminiHook         = "gemini-hook"
	GeminiTranscript   = "gemini-transcript"
	GeminiTelemetry    = "gemini-otel"
	OpenCodeHook       = "opencode-hook"
	OpenCodeTranscript = "opencode-history"
)

// The sources that belong to no client.
const (
	// MCP is the proxy in front of an MCP server.
	MCP = "mcp"
	// OTLP is the telemetry of any other program. It has a session for each trace.
	OTLP = "otlp"
	// ModelGateway is the server's relay of a model API. Anyone can use the name, so only the server's mark shows that a step is its own.
	ModelGateway = "gateway"
)

// A Client is a product that runs agents.
type Client struct {
	Name  string // as on the command line
	Title string // as people say it
	// Product is its name in the account.
	Product string
	// Aliases are the names under which it sends telemetry, or greets an MCP server.
	Aliases []string

	// Hook, Transcript and Telemetry name its source of each kind, or are empty if it has none.
	// Its telemetry is kept under the ids of its own sessions.
	Hook, Transcript, Telemetry string

	// HomeVariable is the environment variable that moves its folder, if it has one of its own.
	HomeVariable string

	// NamesSession is set if its requests to a model name the session, as its hooks do.
	NamesSession bool
	// LacksCallIDs is set if its hooks name no call. Its steps then get a [Tagger]'s tags.
	LacksCallIDs bool
	// tools are those of its own that are not named as Claude Code's are. mcpMark is in the name of each tool of an MCP server.
	tools   []tool
	mcpMark string
}

// clients has the default client first.
var clients = []Client{
	{
		Name:         Claude,
		Title:        "Claude Code",
		Product:      "claude-code",
		Aliases:      []string{"claude-code-desktop"},
		Hook:         ClaudeHook,
		Transcript:   ClaudeTranscript,
		Telemetry:    ClaudeTelemetry,
		HomeVariable: "CLAUDE_CONFIG_DIR",
		NamesSession: true,
	},
	{
		Name:         Codex,
		Title:        "Codex",
		Product:      Codex,
		Aliases:      []string{"codex_cli_rs", "codex_exec", "codex_tui", "codex-tui", "codex_vscode", "codex-app-server", "codex-mcp-client"},
		Hook:         CodexHook,
		Transcript:   CodexTranscript,
		Telemetry:    CodexTelemetry,
		HomeVariable: "CODEX_HOME",
		NamesSession: true,
	},
	{
		Name:         Copilot,
		Title:        "Copilot CLI",
		Product:      Copilot,
		Aliases:      []string{"github-copilot"},
		Hook:         CopilotHook,
		Transcript:   CopilotTranscript,
		HomeVariable: "COPILOT_HOME",
		LacksCallIDs: true,
		tools:        copilotTools,
		mcpMark:      "-",
	},
	{
		Name:         OpenCode,
		Title:        "OpenCode",
		Product:      OpenCode,
		Hook:         OpenCodeHook,
		Transcript:   OpenCodeTranscript,
		NamesSession: true,
		tools:        openCodeTools,
		mcpMark:      "_",
	},
	{
		Name:         Gemini,
		Title:        "Gemini CLI",
		Product:      Gemini,
		Aliases:      []string{"gemini-cli", "gemini-cli-mcp-client"},
		Hook:         GeminiHook,
		Transcript:   GeminiTranscript,
		Telemetry:    GeminiTelemetry,
		HomeVariable: "GEMINI_CLI_HOME",
		LacksCallIDs: true,
		tools:        geminiTools,
		mcpMark:      "mcp_",
	},
	{
		Name:       Cursor,
		Title:      "Cursor",
		Product:    Cursor,
		Aliases:    []string{"cursor-vscode"},
		Hook:       CursorHook,
		Transcript: CursorTranscript,
		tools:      cursorTools,
		mcpMark:    "MCP:",
	},
}

// Clients returns all of them, the default first.
func Clients() []Client { return slices.Clone(clients) }

// ClientNames returns their names.
func ClientNames() []string {
	var names []string
	for _, c := range clients {
		names = append(names, c.Name)
	}
	return names
}

// Named returns the client that has a name.
func Named(name string) (_ *Client, found bool) {
	for i := range clients {
		if clients[i].Name == name {
			return &clients[i], true
		}
	}
	return nil, false
}

// ClientOf returns the client that a source belongs to.
func ClientOf(source string) (_ *Client, found bool) {
	for i := range clients {
		c := &clients[i]
		if source != "" && (source == c.Hook || source == c.Transcript || source == c.Telemetry) {
			return c, true
		}
	}
	return nil, false
}

// ProductNamed returns the product of the client that has a name, a title or an alias. Any other name is returned as it is.
func ProductNamed(name string) string {
	for _, c := range clients {
		if name == c.Name || strings.EqualFold(name, c.Title) || slices.Contains(c.Aliases, name) {
			return c.Product
		}
	}
	return name
}

// HookOf returns the source of a product's hooks, or "" unless the gateway can tell which calls those have seen.
func HookOf(product string) string {
	for _, c := range clients {
		if c.Product == product && c.NamesSession {
			return c.Hook
		}
	}
	return ""
}

// TitleOf returns a product's name as people say it.
func TitleOf(product string) string {
	for _, c := range clients {
		if c.Product == product {
			return c.Title
		}
	}
	return product
}

// A Kind is a way in which steps reach deedlog.
type Kind int

// The kinds of source.
const (
	// Unlisted is the kind of any source that is not in the table, such as a library user's.
	Unlisted Kind = iota
	Hook
	Proxy
	Telemetry
	Transcript
	Gateway
)

// Names returns the names of the sources of a kind.
func Names(kind Kind) []string {
	var names []string
	for _, c := range clients {
		if name := c.source(kind); name != "" {
			names = append(names, name)
		}
	}
	switch kind {
	case Proxy:
		names = append(names, MCP)
	case Telemetry:
		names = append(names, OTLP)
	case Gateway:
		names = append(names, ModelGateway)
	}
	return names
}

func (c Client) source(kind Kind) string {
	switch kind {
	case Hook:
		return c.Hook
	case Telemetry:
		return c.Telemetry
	case Transcript:
		return c.Transcript
	}
	return ""
}

// KindOf returns the kind of the source with a name.
func KindOf(name string) Kind {
	switch name {
	case "":
		return Unlisted
	case MCP:
		return Proxy
	case OTLP:
		return Telemetry
	case ModelGateway:
		return Gateway
	}
	for _, c := range clients {
		switch name {
		case c.Hook:
			return Hook
		case c.Telemetry:
			return Telemetry
		case c.Transcript:
			return Transcript
		}
	}
	return Unlisted
}

// Live returns the names of the sources that write by session as it happens. A run of theirs
// can be sealed when it is idle. One of another source may be held by a program, which would
// then be refused.
func Live() []string {
	return slices.Concat(Names(Hook), Names(Proxy), Names(Telemetry), Names(Gateway))
}

// IsLive reports whether a source is among those of [Live].
func IsLive(name string) bool {
	kind := KindOf(name)
	return kind == Hook || kind == Proxy || kind == Telemetry || kind == Gateway
}

// UserIsAccount reports whether a step that a token sent with this actor has as its user the
// account that the agent ran under, as those of hooks and of the proxy do. It goes by how the
// name ends, so that it also holds for the hooks of a client that only a later release knows.
func UserIsAccount(actor string) bool {
	return strings.HasSuffix(actor, "-hook") || strings.HasSuffix(actor, "/"+MCP)
}

// Describe names a source as people do: by its client and its channel, or by a title alone.
func Describe(name string) (title, channel string) {
	switch name {
	case MCP:
		return "MCP proxy", ""
	case OTLP:
		return "OpenTelemetry", ""
	case ModelGateway:
		return "Gateway", ""
	}
	client, found := ClientOf(name)
	if !found {
		return name, ""
	}
	return client.Title, map[Kind]string{Hook: "hooks", Telemetry: "logs", Transcript: "transcript"}[KindOf(name)]
}

// UserIsApprover reports whether a step's user is who decided, and not who made the call. A
// client puts its own user on every step.
func UserIsApprover(step record.Kind, from Kind) bool {
	return step == record.Approval && from == Unlisted
}
