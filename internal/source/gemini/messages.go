package gemini

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/history"
	"github.com/deedlog/deedlog/record"
)

// progress says which steps a message has made on its earlier lines.
type progress struct {
	// asked is when its calls were asked for.
	asked source.Time
	// awaitsTokens is set for a model call that was written without its counts.
	awaitsTokens bool
	// hasEnded has an entry for each of its calls.
	hasEnded map[string]bool
}

func (r *reader) message(l *line) {
	r.steps.Time = l.Timestamp
	if l.Type == "info" && strings.HasPrefix(string(l.ID), "import-") {
		r.forked = l.Timestamp.At
	}
	r.steps.IsReplay = !l.Timestamp.At.IsZero() && l.Timestamp.At.Before(r.forked)
	p, isRewritten := r.messages[l.ID]
	if !isRewritten {
		p = &progress{asked: l.Timestamp}
		r.messages[l.ID] = p
		r.newMessage(l, p)
	}
	if p.awaitsTokens && l.Tokens.Kind() == '{' {
		p.awaitsTokens = false
		setTokens(r.addOf(l, "tokens", record.Other, history.TokenUsage), l)
	}
	for i, c := range source.As[[]object[toolCall]](l.ToolCalls) {
		r.toolCall(l, p, i, c.Of)
	}
}

// addOf makes a step of a message. part tells the message's steps apart.
func (r *reader) addOf(l *line, part string, kind record.Kind, name text) *source.Step {
	s := r.add(string(l.ID)+"/"+part, kind, name)
	s.Set("source_id", l.ID)
	return s
}

func (r *reader) newMessage(l *line, p *progress) {
	switch l.Type {
	case "user":
		r.input(l)
	case "gemini":
		r.reply(l, p)
	case "info", "warning", "error":
		s := r.addOf(l, "", record.Other, "client_message")
		s.Commit("output", l.Content)
		if l.Type == "error" {
			s.Status = "error"
		}
		return // one may be written while a call runs, and so says nothing of when that was asked for
	default:
		r.steps.Report.NoteUnknown(l.Type)
		r.addOf(l, "", record.Other, l.Type)
	}
	r.advanceTo(l.Timestamp)
}

func (r *reader) advanceTo(t source.Time) {
	if t.At.After(r.latest.At) {
		r.latest = t
	}
}

const (
	sessionContext = "<session_context>"
	usersCommand   = "I ran the following shell command:\n```sh\n"
)

// clientsWords start the messages that the client sends in the user's name.
var clientsWords = []string{
	sessionContext, "<hook_context>", "- **Workspace Directories:**",
	"System: Please continue.", "System: Potential loop detected", "[System: You successfully executed a tool",
	"Here is the user's editor context", "Here is a summary of changes in the user's editor context",
}

func isSummary(words string) bool { return strings.Contains(words, "<state_snapshot>") }

func (r *reader) input(l *line) {
	words := l.text()
	// The context with which a chat starts has a fixed id, which is no UUID. So this is the start of a copy.
	if strings.HasPrefix(words, sessionContext) && strings.Contains(string(l.ID), "-") {
		r.isCopying = true
	}
	repeatsResults := slices.ContainsFunc(partsOf(l.Content), func(p part) bool { return p.Response.Of.Name != "" })
	if repeatsResults {
		return
	}
	var author string
	if source.StartsWithAny(words, clientsWords...) || words == "Please continue." {
		author = source.ByProgram
	}
	s := r.steps.AddInput(r.key(string(l.ID)+"/"), author, l.Content)
	s.Set("source_id", l.ID)
	command, isCommand := strings.CutPrefix(words, usersCommand)
	switch {
	case r.isCopying:
		s.Kind, s.Name = record.Other, "replayed_prompt"
		delete(s.Attrs, "author")
	case isCommand && s.Kind == record.Prompt:
		command, _, _ = strings.Cut(command, "\n```")
		s.Kind, s.Name = record.Other, history.UserShell
		s.Runs(command)
	}
}

func (r *reader) reply(l *line, p *progress) {
	hasTokens := l.Tokens.Kind() == '{'
	if l.Model == "" && !hasTokens && l.ToolCalls == nil && l.Content.Kind() != '"' {
		return // a copy, or words that the client puts in the model's mouth
	}
	r.isCopying = false
	if l.ToolCalls != nil && l.startsAfterItsCalls() {
		p.asked = r.latest
	}
	// Calls get a message of their own, with no member for tokens, if another has come between them and their reply.
	onlyHoldsCalls := l.ToolCalls != nil && l.Tokens == nil && l.text() == ""
	if onlyHoldsCalls {
		return
	}
	s := r.addOf(l, "", record.LLMCall, l.Model)
	s.Time = p.asked.At
	s.Commit("output", l.Content)
	setTokens(s, l)
	p.awaitsTokens = !hasTokens
}

// startsAfterItsCalls reports whether the message was first written when its calls had ended.
func (l *line) startsAfterItsCalls() bool {
	calls := source.As[[]object[toolCall]](l.ToolCalls)
	return len(calls) > 0 && !calls[0].Of.End.At.IsZero() && !calls[0].Of.End.At.After(l.Timestamp.At)
}

// setTokens notes a reply's counts. Gemini counts the cached tokens among the input, and reasoning apart from the output.
func setTokens(s *source.Step, l *line) {
	t := source.As[tokens](l.Tokens)
	s.SetCounts(map[string]source.Number{
		"input_tokens":      t.Input.Plus(t.ForTools),
		"output_tokens":     t.Output.Plus(t.Thoughts),
		"cache_read_tokens": t.Cached,
	})
}

func (r *reader) toolCall(l *line, p *progress, place int, c toolCall) {
	part := fmt.Sprintf("%d/%s", place, c.ID)
	callID := strings.TrimPrefix(string(c.ID), string(c.Name)+"__")
	if p.hasEnded == nil {
		p.hasEnded = map[string]bool{}
	}
	hadEnded, isKnown := p.hasEnded[part]
	if !isKnown {
		s := r.addOf(l, part, record.ToolCall, c.Name)
		s.CallID = callID
		s.Time = p.asked.At
		s.UsesAs(source.Gemini, c.Args)
	}
	p.hasEnded[part] = hadEnded || c.hasEnded()
	if hadEnded || !c.hasEnded() {
		return
	}
	s := r.addOf(l, part+"/result", record.ToolResult, c.Name)
	s.CallID = callID
	s.SetTime(c.End)
	s.Set("subagent", c.Subagent)
	s.Commit("output", c.Result)
	c.describeOutcome(s)
	r.advanceTo(c.End)
}
