package copilot

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
)

type (
	text          = source.Text
	object[T any] = source.Object[T]
)

// An event is the part of a line that steps are made from.
type event struct {
	Type      text         `json:"type"`
	ID        text         `json:"id"`
	Agent     text         `json:"agentId"`
	Timestamp source.Time  `json:"timestamp"`
	Data      object[data] `json:"data"`

	key string
}

// agent returns the subagent whose event this is, or "". Older versions name only the call that started it.
func (e *event) agent() text { return cmp.Or(e.Agent, e.Data.Of.ParentCall) }

// data has the members of all types of event.
type data struct {
	// Of a session.
	Session  text `json:"sessionId"`
	Version  text `json:"copilotVersion"`
	Cwd      text `json:"cwd"`
	InfoType text `json:"infoType"`
	Context  object[struct {
		Cwd text `json:"cwd"`
	}] `json:"context"`
	StartTime text `json:"startTime"`

	// Of a message.
	Content      jsontext.Value `json:"content"`
	Origin       text           `json:"source"`
	IsAutopilot  source.Flag    `json:"isAutopilotContinuation"`
	Model        text           `json:"model"`
	Response     text           `json:"apiCallId"`
	OutputTokens source.Number  `json:"outputTokens"`
	ToolRequests jsontext.Value `json:"toolRequests"`
	Notice       object[notice] `json:"kind"`

	// Of a request to a model.
	Usage           object[usage]  `json:"usage"`
	CompactionUsage jsontext.Value `json:"compactionTokensUsed"`
	ModelCall       object[struct {
		Response text `json:"api_id"`
	}] `json:"modelCall"`

	// Of a tool call or a subagent.
	CallID     text           `json:"toolCallId"`
	ParentCall text           `json:"parentToolCallId"`
	Tool       text           `json:"toolName"`
	AgentName  text           `json:"agentName"`
	Arguments  jsontext.Value `json:"arguments"`
	Success    jsontext.Value `json:"success"`
	Result     object[result] `json:"result"`
	Error      object[struct {
		Message jsontext.Value `json:"message"`
		Code    text           `json:"code"`
	}] `json:"error"`
	Shell object[struct {
		ExitCode source.Number `json:"exitCode"`
	}] `json:"shellExecution"`

	// Of a permission.
	Request    text `json:"requestId"`
	Permission object[struct {
		CallID text `json:"toolCallId"`
	}] `json:"permissionRequest"`
	IsByHook  source.Flag `json:"resolvedByHook"`
	DecidedBy text        `json:"decisionSource"`
	Reason    text        `json:"reason"`
}

// A result is that of a tool, or the answer to a request for permission.
type result struct {
	Content jsontext.Value `json:"content"`
	Kind    text           `json:"kind"`
}

type notice struct {
	Type     text          `json:"type"`
	Shell    text          `json:"shellId"`
	ExitCode source.Number `json:"exitCode"`
}

type toolRequest struct {
	ID        text           `json:"toolCallId"`
	Name      text           `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
}

type usage struct {
	Model      text          `json:"model"`
	Response   text          `json:"apiCallId"`
	Input      source.Number `json:"inputTokens"`
	Output     source.Number `json:"outputTokens"`
	CacheRead  source.Number `json:"cacheReadTokens"`
	CacheWrite source.Number `json:"cacheWriteTokens"`
}

// bookkeeping lists the types of event that make no step.
var bookkeeping = []text{"assistant.turn_start", "assistant.turn_end", "assistant.reasoning", "hook.start"}

func isBookkeeping(eventType text) bool {
	return slices.Contains(bookkeeping, eventType) || strings.HasPrefix(string(eventType), "model.")
}

// clientsNotes lists the further types that Copilot CLI is known to store. Each makes a step of the kind "other".
var clientsNotes = []text{
	"assistant.fusion_phase_completed", "assistant.fusion_phase_failed",
	"external_tool.completed", "external_tool.requested", "hook.end", "human_response.recorded", "mcp.oauth_recovery_completed",
	"permission.assentDetected", "permission.carriedForward", "permission.contextualAuthorization",
	"permission.messageAuthorization", "permission.messageAuthorizationDegraded", "permission.messageAuthorizationRead",
	"session.auto_mode_resolved", "session.autopilot_objective_changed", "session.binary_asset", "session.canvas.recorded",
	"session.canvas.removed", "session.compaction_start", "session.completion_receipt", "session.context_cleared", "session.error",
	"session.fusion_change_checkpoint", "session.fusion_commit_started", "session.fusion_completed", "session.fusion_handoff",
	"session.fusion_resolved", "session.fusion_route_failed", "session.handoff", "session.info", "session.mode_changed",
	"session.mode_notice_delivered", "session.model_change", "session.model_deselected", "session.permission_recovery",
	"session.permissions_changed", "session.plan_changed", "session.remote_steerable_changed",
	"session.request_body_compression_disabled", "session.schedule_cancelled", "session.schedule_created", "session.schedule_rearmed",
	"session.session_limits_changed", "session.shutdown", "session.task_complete", "session.truncation", "session.usage_checkpoint",
	"session.warning", "session.workspace_file_changed",
	"skill.context_delivered", "skill.context_delivered_ref", "skill.invoked", "skill.invoked_ref",
	"subagent.configured", "subagent.deselected", "subagent.selected", "system.message", "tool_search.activated",
}
