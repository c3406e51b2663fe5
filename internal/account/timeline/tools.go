package timeline

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A ToolChange is a tool's definition that its server had not listed the time before.
type ToolChange struct {
	Server   string    `json:"server"`
	Tool     string    `json:"tool"`
	SHA256   string    `json:"sha256"`
	Previous string    `json:"previous,omitzero"` // empty for a new tool
	At       time.Time `json:"at"`
	Run      uint64    `json:"run"`
	Index    uint64    `json:"index"` // of the step that commits to the list
	Seq      uint64    `json:"seq"`
}

// A Lister is a tenant of a ledger, or of evidence.
type Lister interface {
	Events(context.Context, record.EventFilter) iter.Seq2[record.Entry, error]
}

const listTools = "tools/list"

// ToolLists yields the events in which MCP servers list their tools, up to an event or, with 0, to the end.
func ToolLists(ctx context.Context, ledger Lister, toSeq uint64) iter.Seq2[record.Entry, error] {
	return ledger.Events(ctx, record.EventFilter{
		Source: source.MCP,
		Action: format.RunPrefix + string(record.Other),
		Name:   listTools,
		ToSeq:  toSeq,
	})
}

// IsToolList reports whether a step has tools, and is among the [ToolLists].
func IsToolList(s *account.Step) bool {
	return len(s.Tools) > 0 && s.Source == source.MCP && s.Kind == record.Other && strings.EqualFold(s.Name, listTools)
}

// A ListHistory yields some of the [ToolLists], in order. Among them are those of the steps,
// and for each tool of each step the latest list before it that has the tool.
type ListHistory func(steps []*account.Step) iter.Seq2[record.Entry, error]

// WholeHistory reads all lists up to the last of the steps.
func WholeHistory(ctx context.Context, ledger Lister) ListHistory {
	return func(steps []*account.Step) iter.Seq2[record.Entry, error] {
		last := slices.MaxFunc(steps, func(a, b *account.Step) int { return cmp.Compare(a.Seq, b.Seq) })
		return ToolLists(ctx, ledger, last.Seq)
	}
}

// ToolChanges yields the new and changed tools of MCP servers, up to an event or,
// with 0, to the end.
func ToolChanges(ctx context.Context, ledger Lister, toSeq uint64) iter.Seq2[ToolChange, error] {
	return changesIn(ToolLists(ctx, ledger, toSeq))
}

func changesIn(lists iter.Seq2[record.Entry, error]) iter.Seq2[ToolChange, error] {
	return func(yield func(ToolChange, error) bool) {
		known := map[[2]string][]string{}
		for e, err := range lists {
			if err != nil {
				yield(ToolChange{}, err)
				return
			}
			var step format.Step
			_ = format.DecodeMeta(e.Meta, &step) // the filter has read it
			attrs := step.AllAttrs()
			server, listed := format.Attr[string](attrs, "server"), format.Attr[[]string](attrs, "tools")
			// A list may have several tools of one name.
			now := map[[2]string][]string{}
			for _, tool := range listed {
				c := ToolChange{Server: server, At: e.OccurredAt, Run: step.Run, Index: step.Index, Seq: e.Seq}
				c.SHA256, c.Tool, _ = strings.Cut(tool, " ")
				key := [2]string{server, c.Tool}
				now[key] = append(now[key], c.SHA256)
				if slices.Contains(known[key], c.SHA256) {
					continue
				}
				if len(known[key]) > 0 {
					c.Previous = known[key][0]
				}
				if !yield(c, nil) {
					return
				}
			}
			maps.Copy(known, now)
		}
	}
}

// markChangedTools says in the row of each list of tools which ones are new or have changed. Any other list is chatter.
func markChangedTools(history ListHistory, a *account.Account, isShown func(*account.Step) bool, rows []*record.Row) error {
	isList := map[uint64]bool{}
	var lists []*account.Step
	for _, s := range a.Loose {
		if s.ListsTools && isShown(s) {
			isList[s.Seq] = true
			lists = append(lists, s)
		}
	}
	if lists == nil {
		return nil
	}
	changed, added := map[uint64][]string{}, map[uint64][]string{}
	for c, err := range changesIn(history(lists)) {
		switch {
		case err != nil:
			return err
		case !isList[c.Seq]:
		case c.Previous != "":
			changed[c.Seq] = append(changed[c.Seq], c.Tool)
		default:
			added[c.Seq] = append(added[c.Seq], c.Tool)
		}
	}
	for _, row := range rows {
		if slices.ContainsFunc(row.Seqs, func(seq uint64) bool { return isList[seq] }) {
			row.Detail = strings.TrimPrefix(toolsText("CHANGED", changed, row)+toolsText("new", added, row), "; ")
			row.Chatter = row.Detail == ""
		}
	}
	return nil
}

func toolsText(label string, bySeq map[uint64][]string, row *record.Row) string {
	var tools []string
	for _, seq := range row.Seqs {
		tools = append(tools, bySeq[seq]...)
	}
	if tools == nil {
		return ""
	}
	return "; " + label + ": " + strings.Join(tools, ", ")
}
