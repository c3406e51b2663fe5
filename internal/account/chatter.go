package account

import (
	"slices"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// notable are the names of a client's other steps that say what a person or an agent did, or what
// happened to the record.
var notable = []string{
	"slash_command", "interrupt", "user_shell", "turn_aborted", "compact_boundary", "compacted", "PreCompact",
	"permission_mode_changed", "ConfigChange", "StopFailure", "transcript_edited", "oversized_line",
	"api_refusal", "api_retries_exhausted", "compaction", "thread_rolled_back", "submitted_input", "codex.sandbox_outcome",
}

// IsChatter reports whether a loose step is only a client's talk about itself, or a second record of what is shown.
func (s *Step) IsChatter() bool {
	switch {
	case s.Bare:
		return s.Kind == record.Other && s.channel != source.Unlisted
	case s.IsCopy, s.isSecond, s.isOfAskedScript(), s.isReadByHook, s.isWrapper, s.isOf(source.Codex) && (s.Name == scriptTool || s.Name == waitTool):
		return true
	case s.Kind == record.Prompt:
		return true // another source has shown it to be no person's
	case s.Kind != record.Other, s.channel == source.Unlisted, s.IsSpan() && !s.namesAClient():
		return false
	case s.channel == source.Proxy:
		isQuietEnd := s.Name == "session_end" && s.Status == ""
		return isQuietEnd || slices.Contains(handshake, s.Name) && !s.ListsTools
	}
	isMessageToAgent := s.IsInjected() && (s.Name != "client_input" || s.Author == "agent")
	return !isMessageToAgent && s.outcome() != record.OutcomeError && !slices.Contains(notable, s.Name)
}

// handshake are the messages of MCP that every session has.
var handshake = []string{
	"initialize", "server/discover", "notifications/initialized", "ping", "logging/setLevel",
	"tools/list", "prompts/list", "resources/list", "resources/templates/list", "roots/list",
}
