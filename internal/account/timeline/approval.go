package timeline

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

// names reports whether a step can be about the row's tool. Claude Code's log events
// give every MCP tool one name.
func (row *Row) names(s seen) bool {
	if s.Name == "" || row.call.Name == "" || s.Name == row.call.Name {
		return true
	}
	return s.Name == "mcp_tool" && strings.HasPrefix(row.call.Name, "mcp__")
}

// decision says who allowed or denied the row's call according to a step, or "".
func (row *Row) decision(s seen) string {
	text := map[string]string{"allow": "allowed", "deny": "denied"}[format.Attr[string](s.attrs, "decision")]
	if text == "" || !row.names(s) {
		return ""
	}
	if by := format.Attr[string](s.attrs, "decided_by"); by != "" {
		text += " by " + strings.ReplaceAll(by, "_", " ")
	}
	// Any token of the tenant can say so of any call.
	if s.token != "" && s.token != row.call.token {
		text += " (says " + s.token + ")"
	}
	return text
}

// approvalsElsewhere takes the decisions on a trace's calls from the sessions of their
// conversations, under which log events are kept. Other traces may use the same ids
// there, so a decision that does not fit exactly one call gets a row of its own.
func (b *builder) approvalsElsewhere(ctx context.Context, ledger Lister, session string) error {
	for _, conversation := range slices.Sorted(maps.Keys(b.spans)) {
		if conversation == session {
			continue
		}
		filter := record.EventFilter{Session: conversation, Action: format.RunPrefix + string(record.Approval)}
		for e, err := range ledger.Events(ctx, filter) {
			if err != nil {
				return err
			}
			b.approvalOfSpan(e, b.spans[conversation])
		}
	}
	return nil
}

// approvalOfSpan takes one decision of a conversation, whose calls are given by their ids.
func (b *builder) approvalOfSpan(e record.Entry, calls map[string][]*Row) {
	s := seenIn(e, actorOf(e))
	own, _ := format.ParseTimestamp(s.Time) // a step may have none
	s.at = cmp.Or(own, e.OccurredAt)
	s.sortAt = s.at
	sameID := calls[s.CallID]
	var fitting []*Row
	for _, row := range sameID {
		if row.names(s) && row.near(s.at) {
			fitting = append(fitting, row)
		}
	}
	switch {
	case len(fitting) == 1:
		fitting[0].follow(s)
	case len(sameID) > 0:
		b.newRow(s).Detail = "(it may be of another call)"
	}
}

// near reports whether a decision was made within a minute of the row's span.
func (row *Row) near(at time.Time) bool {
	length := time.Duration(format.Attr[int64](row.call.attrs, "duration_ms")) * time.Millisecond
	return at.After(row.Time.Add(-time.Minute)) && at.Before(row.Time.Add(length+time.Minute))
}
