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

// asides lists the types that are known, and are recorded as they are.
var asides = []text{
	"additional_tools", "dynamic_tools_updated", "inter_agent_communication", "inter_agent_communication_metadata",
	"compacted", "compaction", "compaction_summary", "compaction_trigger", "context_compaction", "configuration_update",
	"security_risk_score", "realtime_item", "retained_context", "thread_goal_updated", "thread_rolled_back", "undo_completed",
	"turn_started", "turn_complete", "turn_aborted", "error", "guardian_assessment", "entered_review_mode", "exited_review_mode",
	"collab_agent_spawn_end", "collab_agent_interaction_end", "collab_waiting_end", "collab_close_end", "collab_resume_end",
	"dynamic_tool_call_request", "HookPrompt", "FunctionCallOutput", "EnteredReviewMode", "ExitedReviewMode",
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
	case kind == "message":
		r.message(l)
	case kind == "user_message":
		r.userSaid(l, it.Message)
	case kind == "item_completed":
		r.completed(l, source.As[item](it.Item))
	case kind == "token_count":
		r.tokens(l)
	case kind == "token_usage_record":
		r.usageRecord(l)
	case reportedTools[kind] != "":
		r.reported(l, reportedTools[kind], l.Payload)
	case l.Type == "response_item" && strings.HasSuffix(string(kind), "_call"):
		r.toolCall(l)
	case l.Type == "response_item" && strings.HasSuffix(string(kind), "_output"):
		r.toolResult(l)
	default:
		r.aside(l, kind, kind, l.Payload)
	}
}

// aside reads a line, or the item in it, that is no message, call or output. name is that of its step.
func (r *reader) aside(l *line, kind, name text, payload []byte) {
	isBookkeeping := slices.Contains(bookkeeping, kind)
	if !isBookkeeping {
		r.other(l, name) // a type that a later client added is kept, not lost
	}
	_, isReport := minorReports[kind]
	switch {
	case isReport:
		r.minorReport(l, kind, payload)
	case !isBookkeeping && !slices.Contains(asides, kind) && !slices.Contains(asides, l.Type):
		r.report.NoteUnknown(name)
	}
	switch kind {
	case "entered_review_mode", "EnteredReviewMode":
		r.isReviewing = true
	case "exited_review_mode", "ExitedReviewMode":
		r.isReviewing = false
	case "compacted", "task_started":
		r.isOpen, r.countsLead = false, false
	case "turn_aborted":
		r.abortCalls(l)
		fallthrough
	case "task_complete":
		r.isOpen, r.isReviewing, r.callsOfTurn = false, false, nil
	}
}

func (r *reader) other(l *line, name text) *source.Step {
	return r.add(l, record.Other, name, string(l.Payload))
}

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
	default:
		r.aside(l, it.Type, "item:"+it.Type, l.item.Item)
	}
}

// injected lists how the client starts what it writes as if the user had.
var injected = []string{
	"# AGENTS.md instructions", "<environment_context>", "<user_instructions>", "<turn_aborted>", "<user_shell_command>",
}

// submitted lists how a program or another agent starts what it may submit in the way of a prompt.
var submitted = map[text][]string{
	"program": {"<heartbeat>", "<hook_prompt", "<user_action>", "<skill>", "<goal_context>", "<codex_internal_context"},
	"agent":   {"<subagent_notification>", "<codex_delegation>"},
}

// startsWithAny passes over white space at the start of what was said.
func startsWithAny(said string, starts ...string) bool {
	return source.StartsWithAny(strings.TrimSpace(said), starts...)
}

// authorOf says who wrote a prompt, or is "" if a person did.
func (r *reader) authorOf(said string) text {
	for author, starts := range submitted {
		if startsWithAny(said, starts...) {
			return author
		}
	}
	if r.isReviewing || startsWithAny(said, injected...) {
		return "program"
	}
	return r.author
}

func (r *reader) message(l *line) {
	said := words(l.item.Content)
	// Codex itself writes a review's findings as an exchange between the user and the model.
	isFindings := r.input != nil && startsWithAny(words(r.input.item.Content), "<user_action>")
	r.settleInput()
	if l.item.Role != "assistant" {
		r.isOpen = false
	}
	// The older layout says only here where it works.
	if _, rest, ok := strings.Cut(said, "<cwd>"); ok && l.bare && strings.HasPrefix(said, "<environment_context>") {
		cwd, _, _ := strings.Cut(rest, "</cwd>")
		r.cwd = text(cwd)
	}
	switch {
	case l.item.Role == "assistant":
		r.startReply(l, said).Commit("output", l.item.Content)
		if isFindings {
			demote(r.reply)
		}
	case l.item.Role != "user" || startsWithAny(said, injected...):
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
	r.countsLead = false
	r.prompt = said
	kind, name := record.Prompt, text("")
	if r.agent != "" {
		kind, name = record.Other, "subagent_prompt"
	}
	s := r.deed(l, kind, name, said)
	s.Commit("input", content)
	s.Set("turn_id", r.turn)
	s.Set("approval_policy", r.approval)
	if author := r.authorOf(said); author != "" && !r.replaying {
		s.Set("author", author)
		if s.Kind == record.Prompt {
			reread(s, record.Other, "submitted_input")
		}
	}
}
