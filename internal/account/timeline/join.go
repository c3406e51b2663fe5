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

// step gives a step a row, joins it to one, or keeps it until every call is known.
func (b *builder) step(e record.Entry) {
	s := seenIn(e, b.sources[e.TargetID])
	b.date(&s, e.OccurredAt)
	switch {
	case s.is(record.Prompt):
		b.join(s, s.Kind, cmp.Or(format.Attr[string](s.attrs, "prompt_id"), format.Attr[string](s.attrs, "turn_id")))
	case s.is(record.Subagent):
		b.join(s, s.Kind, s.Agent+" "+s.Status)
	case s.CallID == "":
		b.newRow(s)
	case s.is(record.ToolCall), b.isMCPRequest(s):
		b.join(s, "call", s.CallID)
	default:
		s.nth = b.whichCall(s)
		b.followers = append(b.followers, s)
	}
}

func (s seen) is(kind record.Kind) bool { return s.Kind == string(kind) }

// date sets the time that a step shows, and the time by which it is sorted.
func (b *builder) date(s *seen, recorded time.Time) {
	own, _ := format.ParseTimestamp(s.Time) // a step may have none
	if s.source == source.OTLP && !own.IsZero() {
		s.sortAt = own // spans come as they end, and so in no order of their starts
	} else {
		s.sortAt = b.place(s.source, s.Agent, own, recorded)
	}
	s.at = cmp.Or(own, s.sortAt)
}

// callsLike counts the calls that a step's source has made with its id.
func (b *builder) callsLike(s seen) int { return b.counts[identity{s.source, "call", s.CallID}] }

// isMCPRequest reports whether a step is the first MCP message with its id. That is a call, whatever its method.
func (b *builder) isMCPRequest(s seen) bool {
	return b.callsLike(s) == 0 && s.attrs["message"] != nil && s.Status == ""
}

// whichCall says which of the calls with its id a step is about: its source's newest,
// unless it is one result more.
func (b *builder) whichCall(s seen) int {
	if s.is(record.ToolResult) {
		return max(b.callsLike(s), b.count(s.source, "result", s.CallID))
	}
	return max(b.callsLike(s), 1)
}

// join adds a step to the row that another source has started for the same thing, or starts one.
func (b *builder) join(s seen, kind, id string) {
	if id == "" {
		b.newRow(s)
		return
	}
	key := occurrence{kind, id, b.count(s.source, kind, id)}
	row := b.joined[key]
	if row == nil {
		b.joined[key] = b.newRow(s)
		return
	}
	row.take(s)
	if s.sortAt.Before(row.sortAt) {
		row.Time, row.sortAt, row.sortSeq = s.at, s.sortAt, s.seq
	}
}

func (b *builder) newRow(s seen) *Row {
	row := &Row{Time: s.at, Kind: s.Kind, CallID: s.CallID, Outcome: s.Status, sortAt: s.sortAt, sortSeq: s.seq, call: s}
	row.take(s)
	conversation := format.Attr[string](s.attrs, "conversation")
	if conversation != "" && s.is(record.ToolCall) && s.CallID != "" {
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
	row.Name = cmp.Or(row.Name, s.Name)
	row.Agent = cmp.Or(row.Agent, s.Agent)
	row.User = cmp.Or(row.User, s.User)
	row.Host = cmp.Or(row.Host, s.shared.Host)
	row.ExitCode = cmp.Or(row.ExitCode, s.shared.ExitCode)
	row.Seqs = append(row.Seqs, s.seq)
	row.Sources = union(row.Sources, s.source)
	row.Tokens = union(row.Tokens, s.token)
	row.Owners = union(row.Owners, s.Owner)
	row.programs = union(row.programs, s.shared.Program)
	row.paths = union(row.paths, s.shared.Paths...)
	row.decisions = union(row.decisions, row.decision(s))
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

// follow adds a step to the row of its call, or gives it a row of its own if that call is not certain.
func (b *builder) follow(s seen) {
	row := b.joined[occurrence{"call", s.CallID, s.nth}]
	// A source that saw no call cannot tell which of several with one id it has decided.
	unsure := b.callsLike(s) == 0 && b.joined[occurrence{"call", s.CallID, 2}] != nil
	switch {
	case row == nil && s.is(record.ToolResult):
		b.newRow(s).Detail = "(its call was not seen)"
	case row == nil, s.is(record.Approval) && (unsure || !row.names(s)):
		b.newRow(s)
	default:
		row.follow(s)
	}
}

func (row *Row) isToolCall() bool { return row.Kind == string(record.ToolCall) }

func (row *Row) follow(s seen) {
	row.take(s)
	switch {
	case s.is(record.ToolResult):
		row.results = union(row.results, cmp.Or(s.Status, returned))
	case s.Status == "", s.Status == "unanswered", s.Status == "approved":
	case row.isToolCall() && s.Status != "denied", s.Status == "cancelled":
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
	row.Approval = strings.Join(row.decisions, " / ")
	if row.Approval == "" && row.isToolCall() && !row.erased {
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
	case row.isToolCall() && row.Outcome == "" && !row.erased:
		row.Outcome = NotObserved
	}
	if len(row.results) == 0 && len(row.interim) > 0 {
		row.Outcome = strings.TrimSpace(row.Outcome + " (" + strings.Join(row.interim, ", ") + ")")
	}
}
