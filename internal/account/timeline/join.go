package timeline

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A seen is one source's step.
type seen struct {
	format.Step
	shared        format.SharedAttrs
	attrs         map[string]jsontext.Value
	seq           uint64
	source, token string
	at, sortAt    time.Time
	// nth says which of the calls with its id it is about.
	nth int
}

// An identity is what sources agree on about a step.
type identity struct{ source, kind, id string }

// An occurrence is the nth step of an identity. Only steps of different sources
// are ever joined, so an id that is used again hides no call.
type occurrence struct {
	kind, id string
	nth      int
}

func (b *builder) count(source, kind, id string) int {
	b.counts[identity{source, kind, id}]++
	return b.counts[identity{source, kind, id}]
}

func seenIn(e record.Entry, source string) seen {
	s := seen{seq: e.Seq, source: source, token: format.TokenOf(e.Actor)}
	_ = format.DecodeMeta(e.Meta, &s.Step) // check reports a damaged one
	s.attrs = s.AllAttrs()
	s.shared = format.SharedOf(s.attrs)
	return s
}

func (b *builder) step(e record.Entry) {
	s := seenIn(e, b.sources[e.TargetID])
	own, _ := format.ParseTimestamp(s.Time)
	attrs := s.attrs
	if s.source == source.OTLP && !own.IsZero() {
		s.sortAt = own // spans come as they end, and so in no order of their starts
	} else {
		s.sortAt = b.place(s.source, s.Agent, own, e.OccurredAt)
	}
	s.at = cmp.Or(own, s.sortAt)
	kind, id := s.Kind, ""
	switch calls := b.counts[identity{s.source, "call", s.CallID}]; {
	case s.Kind == "prompt":
		id = cmp.Or(format.Attr[string](attrs, "prompt_id"), format.Attr[string](attrs, "turn_id"))
	case s.Kind == "subagent":
		id = s.Agent + " " + s.Status
	case s.CallID == "":
	case s.Kind == "tool_call", calls == 0 && attrs["message"] != nil && s.Status == "":
		// The second is an MCP request of any other method.
		kind, id = "call", s.CallID
	default:
		// It is about the source's newest call, unless it is one result more.
		if s.nth = max(calls, 1); s.Kind == "tool_result" {
			s.nth = max(calls, b.count(s.source, "result", s.CallID))
		}
		b.followers = append(b.followers, s)
		return
	}
	if id == "" {
		b.newRow(s)
		return
	}
	key := occurrence{kind, id, b.count(s.source, kind, id)}
	if row := b.joined[key]; row != nil {
		if row.take(s); s.sortAt.Before(row.sortAt) {
			row.Time, row.sortAt, row.sortSeq = s.at, s.sortAt, s.seq
		}
	} else {
		b.joined[key] = b.newRow(s)
	}
}

func (b *builder) newRow(s seen) *Row {
	row := &Row{Time: s.at, Kind: s.Kind, CallID: s.CallID, Outcome: s.Status, sortAt: s.sortAt, sortSeq: s.seq, call: s}
	row.take(s)
	if conversation := format.Attr[string](s.attrs, "conversation"); conversation != "" && s.Kind == "tool_call" && s.CallID != "" {
		if b.spans[conversation] == nil {
			b.spans[conversation] = map[string][]*Row{}
		}
		b.spans[conversation][s.CallID] = append(b.spans[conversation][s.CallID], row)
	}
	b.rows = append(b.rows, row)
	return row
}

// take adds what a step knows. Where sources differ on a program or a path, both show.
func (row *Row) take(s seen) {
	attrs := s.shared
	row.Name, row.Agent, row.User, row.Host = cmp.Or(row.Name, s.Name), cmp.Or(row.Agent, s.Agent), cmp.Or(row.User, s.User), cmp.Or(row.Host, attrs.Host)
	row.ExitCode, row.Seqs = cmp.Or(row.ExitCode, attrs.ExitCode), append(row.Seqs, s.seq)
	row.Sources, row.programs, row.paths = union(row.Sources, s.source), union(row.programs, attrs.Program), union(row.paths, attrs.Paths...)
	row.Tokens, row.decisions = union(row.Tokens, s.token), union(row.decisions, row.decision(s))
	row.Owners = union(row.Owners, s.Owner)
	row.listsTools = row.listsTools || s.attrs["tools"] != nil
}

func union(list []string, more ...string) []string {
	for _, item := range more {
		if item != "" && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func (b *builder) follow(s seen) {
	row := b.joined[occurrence{"call", s.CallID, s.nth}]
	// A source that saw no call cannot tell which of several with one id it has decided.
	unsure := b.counts[identity{s.source, "call", s.CallID}] == 0 && b.joined[occurrence{"call", s.CallID, 2}] != nil
	if row == nil || s.Kind == "approval" && (unsure || !row.names(s)) {
		if row = b.newRow(s); s.Kind == "tool_result" {
			row.Detail = "(its call was not seen)"
		}
		return
	}
	row.follow(s)
}

func (row *Row) follow(s seen) {
	switch row.take(s); {
	case s.Kind == "tool_result":
		row.results = union(row.results, cmp.Or(s.Status, returned))
	case s.Status == "", s.Status == "unanswered", s.Status == "approved":
	case row.Kind == "tool_call" && s.Status != "denied", s.Status == "cancelled":
		row.interim = union(row.interim, strings.ReplaceAll(s.Status, "_", " "))
	default:
		row.results = union(row.results, s.Status)
	}
	if s.Status == "unanswered" {
		row.Outcome = NotObserved
	}
}

// returned is the outcome of a call whose source does not say how it went.
const returned = "returned"

func (row *Row) finish() {
	row.Detail = strings.TrimSpace(strings.Join(append(row.programs, row.paths...), ", ") + " " + row.Detail)
	if row.Approval = strings.Join(row.decisions, " / "); row.Approval == "" && row.Kind == "tool_call" && !row.erased {
		row.Approval = NoApproval
	}
	if len(row.results) > 0 && row.call.source == source.OTLP {
		row.results = union([]string{row.call.Status}, row.results...) // a span is its own result
	}
	if len(row.results) > 1 {
		row.results = slices.DeleteFunc(row.results, func(status string) bool { return status == returned })
	}
	switch {
	case len(row.results) > 0:
		row.Outcome = strings.Join(row.results, " / ")
	case row.Kind == "tool_call" && row.Outcome == "" && !row.erased:
		row.Outcome = NotObserved
	}
	if len(row.results) == 0 && len(row.interim) > 0 {
		row.Outcome = strings.TrimSpace(row.Outcome + " (" + strings.Join(row.interim, ", ") + ")")
	}
}
