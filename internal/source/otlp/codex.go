package otlp

import (
	"strings"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

const codexPrefix = "codex."

// codexDecisions says whether each of Codex's answers to a request for approval lets the call run.
var codexDecisions = map[string]string{
	"approved": "accept", "approved_for_session": "accept", "approved_with_amendment": "accept",
	"approved_mcp_policy_amendment":      "accept",
	"approved_with_network_policy_allow": "accept", "denied_with_network_policy_deny": "reject",
	"denied": "reject", "abort": "reject", "timed_out": "reject",
}

var codexDeciders = map[string]string{"Config": "config", "User": "user", "AutomatedReviewer": "automated_reviewer"}

// codexHookNames gives the names by which Codex's hooks know the tools that its log events name.
var codexHookNames = map[string]string{"exec_command": "Bash", "shell": "Bash", "shell_command": "Bash"}

// describeCodex reads the one event that says what no hook does: who allowed or refused a call.
func describeCodex(s *source.Step, a attrs) {
	s.CallID = a.text("call_id")
	if s.Name != "codex.tool_decision" {
		return
	}
	s.Kind = record.Approval
	s.Name = codexTool(a)
	s.Status = decide(s, codexDecisions[a.text("decision")], codexDeciders[a.text("source")])
}

func codexTool(a attrs) string {
	name, namespace := a.text("tool_name"), a.text("tool_namespace")
	if strings.HasPrefix(namespace, "mcp__") {
		return strings.TrimSuffix(namespace, "__") + "__" + name
	}
	if hookName, differs := codexHookNames[name]; differs {
		return hookName
	}
	return name
}
