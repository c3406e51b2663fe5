package hook

import (
	"cmp"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/copilot"
)

// Task returns the id of the task in the background that a call of Claude Code's has started or has stopped, or "".
func (p Payload) Task() string {
	if p.event() != "PostToolUse" {
		return ""
	}
	type ids struct {
		OfShell   source.Text `json:"backgroundTaskId"`
		OfMonitor source.Text `json:"taskId"`
		Stopped   source.Text `json:"task_id"`
	}
	switch p.text("tool_name") {
	case "Bash", "PowerShell", "Monitor", "TaskStop":
		found := source.As[source.Object[ids]](p.members["tool_response"]).Of
		return string(cmp.Or(found.OfShell, found.OfMonitor, found.Stopped))
	}
	return ""
}

// FinishedTranscript returns the path of the transcript in which a turn or the session has just ended, or "".
func (p Payload) FinishedTranscript() string {
	switch p.event() {
	case "Stop", "SessionEnd":
		if p.firstText("parentAgentId", "parent_agent_id") != "" {
			return "" // the turn of Copilot CLI's subagent ends within another, in the same file
		}
		if p.ownEvent() == "sessionEnd" && p.members["sessionId"] != nil {
			return copilot.TranscriptOf(p.text("sessionId").Plain())
		}
		return p.firstText("transcript_path", "transcriptPath").Plain()
	case "SubagentStop":
		return p.text("agent_transcript_path").Plain()
	}
	return ""
}

// SentAt returns the payload's own time, in either form that Copilot CLI gives it, or the zero time.
func (p Payload) SentAt() time.Time {
	if milliseconds := source.As[int64](p.members["timestamp"]); milliseconds > 0 {
		return time.UnixMilli(milliseconds)
	}
	return p.text("timestamp").Time()
}
