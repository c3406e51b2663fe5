package modelapi

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
)

// A Caller is what a request says of the agent that sent it. All of it is that agent's word.
type Caller struct {
	// Session is empty unless the request names one.
	Session string
	// Client is a product, as in the account.
	Client string
	// SaysItHasHooks is set by the header that `hook install --gateway` adds.
	SaysItHasHooks bool

	agent, host, version  string
	isInternal, onWindows bool
}

func callerOf(header http.Header) Caller {
	// These headers are set beside the token's, and are stored in clear.
	own := func(name string) string { return format.HideTokens(header.Get(name)) }
	product, version := productIn(cmp.Or(own(api.HeaderClient), header.Get("User-Agent")))
	c := Caller{
		Client:         source.ProductNamed(product),
		SaysItHasHooks: header.Get(api.HeaderHooks) == "installed",
		host:           own(api.HeaderHost),
		version:        version,
	}
	switch {
	case header.Get("X-Claude-Code-Session-Id") != "", product == "claude-cli":
		c.Client = source.ProductNamed(source.Claude)
		c.Session = header.Get("X-Claude-Code-Session-Id")
		c.agent = header.Get("X-Claude-Code-Agent-Id")
		if product != "claude-cli" {
			c.version = ""
		}
	case isCodex(product, header):
		c.readCodex(header)
	case strings.HasPrefix(product, "GeminiCLI"):
		c.Client = source.ProductNamed(source.Gemini)
		c.onWindows = strings.Contains(header.Get("User-Agent"), "(win32")
	case c.is(source.OpenCode):
		c.readOpenCode(header)
	case isCopilot(product, header):
		c.Client = source.ProductNamed(source.Copilot)
		c.version = "" // it is that of the SDK
	}
	c.Session = cmp.Or(c.Session, own(api.HeaderSession))
	return c
}

// productIn reads "name/1.2 (more)", and the SDKs' "Name/Language 1.2".
func productIn(userAgent string) (product, version string) {
	product, rest, _ := strings.Cut(userAgent, "/")
	words := strings.FieldsFunc(rest, func(r rune) bool { return r == '/' || r == ' ' })
	switch {
	case len(words) == 0:
		return product, ""
	case len(words) > 1 && !strings.ContainsAny(words[0], "0123456789"):
		return product + " " + words[0], words[1]
	}
	return product, words[0]
}

func isCodex(product string, header http.Header) bool {
	namesIt := func(name string) bool { return strings.HasPrefix(strings.ToLower(name), source.Codex) }
	return namesIt(product) || namesIt(header.Get("Originator")) || header.Get("X-Codex-Turn-Metadata") != ""
}

func (c *Caller) readCodex(header http.Header) {
	c.Client = source.Codex
	c.onWindows = strings.Contains(header.Get("User-Agent"), "(Windows")
	c.Session = cmp.Or(header.Get("Session-Id"), header.Get("Session_id"))
	thread := cmp.Or(header.Get("Thread-Id"), c.Session)
	// An older version gives a subagent's thread as the session.
	if parent := header.Get("X-Codex-Parent-Thread-Id"); parent != "" && thread == c.Session {
		c.Session = parent
	}
	if thread != c.Session {
		c.agent = thread
	}
	switch header.Get("X-Openai-Subagent") {
	case "guardian", "memory_consolidation":
		c.isInternal = true
	}
}

// readOpenCode files a subagent under its parent. No header names the root above a subagent's own subagent.
func (c *Caller) readOpenCode(header http.Header) {
	c.Session = cmp.Or(header.Get("X-Session-Id"), header.Get("X-Opencode-Session"))
	if parent := header.Get("X-Parent-Session-Id"); parent != "" && parent != c.Session {
		c.agent = c.Session
		c.Session = parent
	}
}

// isCopilot goes by the one header that Copilot CLI adds to every request. It leaves the User-Agent to the
// provider's SDK, while the other programs that send this header name themselves.
func isCopilot(product string, header http.Header) bool {
	return header.Get("X-Initiator") != "" && strings.HasSuffix(product, " JS")
}

// withOwnTools returns the client's name if the table of clients has its tools, and else "".
func (c Caller) withOwnTools() string {
	for _, client := range []string{source.Gemini, source.Copilot, source.OpenCode} {
		if c.is(client) {
			return client
		}
	}
	return ""
}

func (c Caller) is(client string) bool { return c.Client == source.ProductNamed(client) }

// sign puts the caller on a step.
func (c Caller) sign(s *source.Step) {
	s.Source = source.ModelGateway
	s.Agent = c.agent
	s.Set("client", text(c.Client))
	s.Set("host", text(c.host))
	s.SetVersion(text(c.version))
	if c.isInternal {
		s.Attrs[source.Internal] = true
	}
}
