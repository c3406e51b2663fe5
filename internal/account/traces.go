package account

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// summarySpans are the names that frameworks give a tool's span which only sums up others.
var summarySpans = []string{"(merged tools)", "(merged)"}

// readTraces does what needs a trace's shape. Each sender's spans are a trace of their own,
// so nobody can hang a span above or below another's.
func readTraces(steps []*Step) {
	type traceKey struct {
		party party
		id    string
	}
	isTelemetry := func(s *Step) bool { return s.Source == source.OTLP && !s.Bare }
	for _, members := range groupBy(those(steps, isTelemetry), func(s *Step) traceKey { return traceKey{s.party, s.RecordedIn} }) {
		t := newTrace(members)
		t.inherit()
		t.foldLayers()
	}
}

type trace struct {
	steps  []*Step // each after its parent
	parent map[*Step]*Step
	spans  map[string]*Step // the first with each id
}

func newTrace(steps []*Step) *trace {
	spans := map[string]*Step{}
	for _, s := range steps {
		if s.IsSpan() && spans[s.sourceID] == nil {
			spans[s.sourceID] = s
		}
	}
	t := &trace{parent: map[*Step]*Step{}, spans: spans}
	seen := map[*Step]bool{}
	for _, s := range steps {
		// Climb to a span that is placed already. In a cycle that is one of this very climb.
		var line []*Step
		for ; s != nil && !seen[s]; s = spans[s.parentID] {
			seen[s] = true
			line = append(line, s)
		}
		parent := s
		if slices.Contains(line, parent) {
			parent = nil
		}
		for _, child := range slices.Backward(line) {
			t.parent[child] = parent
			t.steps = append(t.steps, child)
			parent = child
		}
	}
	return t
}

// inherit gives each step what only a span above it names, and lists it under its conversation.
func (t *trace) inherit() {
	var conversation agreed
	for _, s := range t.steps {
		if parent := t.parent[s]; parent != nil {
			s.above = parent
			s.User = cmp.Or(s.User, parent.User)
			s.Agent = cmp.Or(s.Agent, parent.Agent)
			s.Depth = parent.Depth
			s.StartedBy = parent.StartedBy
			if parent.Agent != "" && s.Agent != parent.Agent {
				s.Depth++
				s.StartedBy = parent.Agent
			}
			s.conversation = cmp.Or(s.conversation, parent.conversation)
		}
		conversation.add(s.conversation)
	}
	for _, s := range t.steps {
		s.Session = cmp.Or(s.conversation, conversation.value(), s.Session)
	}
}

// foldLayers finds the calls that two instrumentations have traced, one inside the other.
func (t *trace) foldLayers() {
	nearestCall := map[*Step]*Step{} // at or above a span
	inner := map[*Step][]*Step{}     // the model calls directly inside one
	asksModel := map[*Step]bool{}    // a tool that does is an agent, and no layer of a call inside it
	for _, s := range t.steps {
		outer := nearestCall[t.parent[s]]
		nearestCall[s] = outer
		switch {
		case s.isAgentSpan:
			nearestCall[s] = nil
		case s.isAboutSpan(t.parent[s]):
			s.foldsIn = cmp.Or(outer.foldsIn, outer)
		case s.Kind == record.LLMCall:
			nearestCall[s] = s
			asksModel[outer] = true
			if outer != nil && outer.Kind == record.LLMCall && !isOtherModelCall(outer, s) {
				inner[outer] = append(inner[outer], s)
			}
		case s.Kind == record.ToolCall:
			nearestCall[s] = s
			if asksModel[outer] {
				outer = nil
			}
			foldToolCall(outer, s)
		}
	}
	for _, s := range slices.Backward(t.steps) {
		if calls := inner[s]; calls != nil {
			foldModelCall(s, calls)
		}
	}
	for _, s := range t.steps {
		// A span that was sent again has no children of its own.
		if first := t.spans[s.sourceID]; first != nil && first.Kind == s.Kind {
			s.foldsIn, s.isWrapper, s.joinID = first.foldsIn, first.isWrapper, first.joinID
		}
		if s.isAboutCall() && s.foldsIn != nil {
			s.joinID = s.foldsIn.joinID
		}
	}
}

// isAboutSpan reports whether a decision or a result with no id is about the call in whose span it stands.
func (s *Step) isAboutSpan(parent *Step) bool {
	isFollower := s.Kind == record.Approval || s.Kind == record.ToolResult
	return isFollower && s.CallID == "" && parent != nil && parent.Kind == record.ToolCall && sameTool(s.Name, parent.Name)
}

// foldToolCall makes a span one with the span around it, if that is of the same tool and of no other call.
func foldToolCall(outer, s *Step) {
	s.isWrapper = s.isWrapper || slices.Contains(summarySpans, s.Name)
	if s.joinID == "" && s.IsSpan() {
		s.joinID = "span " + s.RecordedIn + " " + s.sourceID
	}
	if outer == nil || outer.Kind != record.ToolCall || outer.isWrapper || s.isWrapper {
		return
	}
	outermost := cmp.Or(outer.foldsIn, outer)
	hasOtherID := s.CallID != "" && outermost.CallID != "" && s.CallID != outermost.CallID
	// A framework may put the server's name before that of an MCP tool.
	isOfServer := s.isMCPSpan && !outer.isMCPSpan && strings.HasSuffix(bareToolName(outer.Name), "_"+bareToolName(s.Name))
	if hasOtherID || !isOfServer && !sameTool(s.Name, outer.Name) {
		return
	}
	s.foldsIn = outermost
	if isOfServer {
		s.Name = outer.Name
	}
	if s.CallID != "" {
		outermost.CallID = s.CallID
		outermost.joinID = s.CallID
	}
}

// isOtherModelCall reports whether the outer span's counts can neither repeat those of a call inside it nor include them.
func isOtherModelCall(outer, s *Step) bool {
	a, b := outer.tokens, s.tokens
	if a.input == 0 || b.input == 0 || a.input == b.input || a.output == b.output && a.output > 0 {
		return false
	}
	isOneModel := strings.Contains(outer.Name, s.Name) || strings.Contains(s.Name, outer.Name)
	haveOwnReplies := outer.responseID != "" && s.responseID != "" && outer.responseID != s.responseID
	isEmbedding := b.output == 0 && a.output > 0
	return b.input > a.input && b.output > a.output || !isOneModel && (haveOwnReplies || isEmbedding)
}

// foldModelCall makes a span a layer of the one call inside it. Around several it only sums them up.
func foldModelCall(outer *Step, inner []*Step) {
	last := inner[len(inner)-1]
	isOneCall := !slices.ContainsFunc(inner, func(s *Step) bool { return !isSameRecord(s, last) })
	if isOneCall && !last.isWrapper {
		outer.foldsIn = cmp.Or(last.foldsIn, last)
		return
	}
	outer.isWrapper = true
	if !slices.ContainsFunc(inner, func(s *Step) bool { return !s.tokens.isZero() }) {
		last.tokens = outer.tokens // so that the sum is right
	}
}

// isSameRecord reports whether two steps inside one span are about one model call.
func isSameRecord(a, b *Step) bool {
	isResent := a.sourceID != "" && a.sourceID == b.sourceID
	return a == b || isResent || a.responseID != "" && a.responseID == b.responseID
}

// agreed is a value on which all that name one agree.
type agreed struct {
	first   string
	differs bool
}

func (a *agreed) add(value string) {
	a.first = cmp.Or(a.first, value)
	a.differs = a.differs || value != "" && value != a.first
}

// value is empty if there is none, or several.
func (a agreed) value() string {
	if a.differs {
		return ""
	}
	return a.first
}
