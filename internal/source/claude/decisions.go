package claude

import (
	"bytes"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// DecisionsIn returns an approval for each call of the session that one line of a transcript allows or denies.
// Those are for a hook to record, which Claude Code does not tell who has decided.
func DecisionsIn(line []byte, session string) (approvals []source.Step) {
	mayDecide := bytes.Contains(line, []byte(`"permissionDecision"`)) || bytes.Contains(line, []byte(`"is_error":true`))
	if !mayDecide {
		return nil
	}
	r := NewReader(func(result source.Step) error {
		isOwn := result.Session == session && result.Attrs["forked_from"] == nil
		if isOwn && result.Kind == record.ToolResult && result.CallID != "" && result.Attrs["decision"] != nil {
			approvals = append(approvals, approvalOf(result))
		}
		return nil
	}, Beside{})
	if r.Line(usertext.Line{Number: 1, Text: line}) == nil {
		_, _ = r.End() // what is no transcript has no decision
	}
	return approvals
}

func approvalOf(result source.Step) source.Step {
	s := source.NewStep(record.Approval, "")
	s.Key = "decision/" + result.CallID
	s.CallID, s.Agent = result.CallID, result.Agent
	s.Status = "approved"
	if result.Attrs["decision"] == record.Deny {
		s.Status = "denied"
	}
	s.Attrs["decision"] = result.Attrs["decision"]
	if by := result.Attrs["decided_by"]; by != nil {
		s.Attrs["decided_by"] = by
	}
	s.Attrs["from_transcript"] = true
	return s
}
