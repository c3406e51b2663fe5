// Package mcpproxy stands between an MCP client and a server. It forwards exact
// bytes, each message after it has been recorded.
//
// What the client sends, and a request of the server's, is not forwarded unless it
// is durable. Anything else of the server's is, because it tells of what has
// happened already; the failure is then reported.
package mcpproxy

import (
	"fmt"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/mcp"
)

// Config is what both proxies need.
type Config struct {
	Name mcp.Name
	// Record makes an observation durable.
	Record func(source.Observation) error
	// Warn is told of each failure to record.
	Warn func(error)
}

func (c Config) warn(what string, err error) {
	if err != nil {
		c.Warn(fmt.Errorf("%s: %w", what, err))
	}
}

// admit records a message, and says whether it may pass. If not, refusal is the
// answer for its sender, or nil if it asked nothing.
func (c Config) admit(session *mcp.Session, route mcp.Route, raw []byte) (pass bool, refusal []byte) {
	err := session.Record(route, raw)
	if err == nil {
		return true, nil
	}
	refusal = mcp.Refusal(raw, unrecorded(err))
	if route.From == mcp.Server && refusal == nil {
		c.warn("a message of the server was forwarded, but not recorded", err)
		return true, nil
	}
	c.warn("a message of the "+string(route.From)+" was held back, because it could not be recorded", err)
	return false, refusal
}

func unrecorded(err error) error { return fmt.Errorf("it could not be recorded: %w", err) }
