package codex

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// bookkeeping lists the types that are no deed, or that repeat another line.
var bookkeeping = []text{
	"world_state", "reasoning", "ghost_snapshot", "task_started", "task_complete", "item_started", "context_compacted",
	"agent_message", "agent_reasoning", "agent_reasoning_raw_content", "thread_name_updated", "thread_settings_applied",
	"web_search_end", "AgentMessage", "Reasoning", "Plan", "ContextCompaction", "WebSearch",
}

// convert makes the steps of one line.
func (r *reader) convert(l *line) {
	it := l.item
	kind := cmp.Or(it.Type, l.Type)
	switch {
	case l.Type == "session_meta":
		r.header(l)
	case l.Type == "turn_context":
		r.cwd = cmp.Or(it.Cwd, r.cwd)
		r.model, r.approval = it.Model, it.Approval
	case slices.Contains(bookkeeping, kind):
	case kind == "message":
		r.message(l)
	case kind == "user_message":
		r.userSaid(l, it.Message)
	case kind == "item_completed":
		r.completed(l, source.As[item](it.Item))
	case kind == "token_count":
		r.tokens(l)
	case reportedTools[kind] != "":
		r.reported(l, reportedTools[kind], l.Payload)
	case l.Type == "response_item" && strings.HasSuffix(string(kind), "_call"):
		r.toolCall(l)
	case l.Type == "response_item" && strings.HasSuffix(string(kind), "_output"):
		r.toolResult(l)
	default:
		// A type that a later client added is kept, not lost.
		r.other(l, kind)
	}
}

func (r *reader) other(l *line, name text) { r.add(l, record.Other, name, string(l.Payload)) }

// deed is add for what a fork replays. There it stays on record, and is not
// counted as done again.
func (r *reader) deed(l *line, kind record.Kind, name text, identity string) *source.Step {
	if r.replaying {
		return r.add(l, record.Other, "replayed_"+text(kind), identity)
	}
	return r.add(l, kind, name, identity)
}

func (r *reader) completed(l *line, it item) {
	switch {
	case it.Type == "UserMessage":
		r.userSaid(l, it.Content)
	case reportedTools[it.Type] != "":
		r.reported(l, reportedTools[it.Type], l.item.Item)
	case !slices.Contains(bookkeeping, it.Type):
		r.other(l, "item:"+it.Type)
	}
}

// injected lists how the client starts what it writes as if the user had.
var injected = []string{
	"# AGENTS.md instructions", "<environment_context>", "<user_instructions>", "<turn_aborted>", "<user_shell_command>",
}

func isInjected(said string) bool {
	said = strings.TrimSpace(said)
	return slices.ContainsFunc(injected, func(start string) bool { return strings.HasPrefix(said, start) })
}

func (r *reader) message(l *line) {
	said := words(l.item.Content)
	r.settleInput()
	// The older layout says only here where it works.
	if _, rest, ok := strings.Cut(said, "<cwd>"); ok && l.bare && strings.HasPrefix(said, "<environment_context>") {
		cwd, _, _ := strings.Cut(rest, "</cwd>")
		r.cwd = text(cwd)
	}
	switch {
	case l.item.Role == "assistant":
		r.startReply(l, said).Commit("output", l.item.Content)
	case l.item.Role != "user" || isInjected(said):
		r.clientInput(l)
	case l.bare:
		r.userSaid(l, l.item.Content)
	case said != r.prompt:
		r.input = l
	}
}

// settleInput records a user's message for which no prompt has followed.
func (r *reader) settleInput() {
	if r.input != nil {
		r.clientInput(r.input)
		r.input = nil
	}
}

func (r *reader) clientInput(l *line) {
	r.add(l, record.Other, "client_input", words(l.item.Content)).Commit("input", l.item.Content)
}

func (r *reader) userSaid(l *line, content jsontext.Value) {
	said := words(content)
	if r.input != nil && !strings.Contains(words(r.input.item.Content), said) {
		r.settleInput()
	}
	r.input, r.reply = nil, nil
	r.prompt = said
	kind, name := record.Prompt, text("")
	if r.agent != "" {
		kind, name = record.Other, "subagent_prompt"
	}
	s := r.deed(l, kind, name, said)
	s.Commit("input", content)
	s.Set("turn_id", r.turn)
	s.Set("approval_policy", r.approval)
}

func (r *reader) startReply(l *line, identity string) *source.Step {
	r.reply = r.deed(l, record.LLMCall, r.model, identity)
	r.answered = false
	r.prompt = ""
	return r.reply
}

// tokens gives a reply its counts. The client repeats them until there are new ones.
func (r *reader) tokens(l *line) {
	info := l.item.Info.Of
	last := info.Last.Of
	isRepeated := info.Total != nil && string(info.Total) == r.total
	if last.isZero() || isRepeated {
		return
	}
	reply := r.reply
	r.reply = nil
	r.total = string(info.Total)
	if r.replaying {
		return
	}
	// The reply covers this step, which is so recorded only if the reply was
	// imported before its counts were written.
	s := r.add(l, record.Other, "token_usage", r.total)
	anonymize(s)
	counts := source.Counts(s, map[string]source.Number{
		"input_tokens":      last.Input,
		"output_tokens":     last.Output,
		"cache_read_tokens": last.CacheRead,
	})
	for attr, n := range counts {
		s.Attrs[attr] = n
	}
	if reply == nil {
		return
	}
	for attr, n := range counts {
		reply.Attrs[attr] = n
	}
	reply.Covers = []string{s.Key}
	reply.MarkUnreadableAs(s)
}
