package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) toolsCommand() *cobra.Command {
	changes := listing[timeline.ToolChange]{
		none:   "list of an MCP server's tools",
		header: []any{"RECORDED", "SERVER", "TOOL", "DEFINITION", "SHA-256", "RUN", "STEP"},
		row: func(t timeline.ToolChange) []any {
			what := "new"
			if t.Previous != "" {
				what = "CHANGED"
			}
			return []any{t.At, t.Server, t.Tool, what, fmt.Sprintf("%.12s", t.SHA256), t.Run, t.Index}
		},
	}
	return &cobra.Command{
		Use:   "tools",
		Short: "List when each MCP tool was first seen, and when its definition changed",
		Args:  noArgs,
		RunE: g.withLedger(func(c *call) error {
			if err := changes.print(c, timeline.ToolChanges(c.ctx, c.to, 0)); err != nil {
				return err
			}
			return sayIfListsAreErased(c)
		}),
	}
}

func sayIfListsAreErased(c *call) error {
	filter := record.EventFilter{Source: source.MCP, Action: format.RunPrefix + string(record.Other)}
	for e, err := range c.to.Events(c.ctx, filter) {
		if err != nil {
			return err
		}
		if e.Meta == nil {
			c.say("Note: some MCP steps are erased, so a tool that shows as new may be one that has changed.")
			break
		}
	}
	return nil
}
