package copilot

import (
	"cmp"
	"strings"

	"github.com/deedlog/deedlog/record"
)

type permissionRequest struct {
	callID   text
	isByHook bool
}

func (r *reader) permissionAsked(e *event) {
	d := e.Data.Of
	r.requests[d.Request] = permissionRequest{callID: d.Permission.Of.CallID, isByHook: bool(d.IsByHook)}
	if c := r.calls[d.Permission.Of.CallID]; c != nil {
		c.awaitsAnswer = true
	}
	r.add(e, "", record.Other, e.Type)
}

func (r *reader) permissionAnswered(e *event) {
	d := e.Data.Of
	request := r.requests[d.Request]
	delete(r.requests, d.Request)
	answer := string(d.Result.Of.Kind)
	isApproved := strings.HasPrefix(answer, "approved")
	isDenied := strings.HasPrefix(answer, "denied")
	callID := cmp.Or(d.CallID, request.callID)
	c := r.calls[callID]
	// Without a call's id, the account would give the decision to whichever call is open.
	isOnAgentsCall := callID != "" && (c == nil || c.by == byModel)
	if !isOnAgentsCall || !isApproved && !isDenied {
		r.add(e, "", record.Other, e.Type)
		return
	}
	by := deciderOf(answer, d.DecidedBy, request.isByHook)
	s := r.add(e, "", record.Approval, "")
	s.CallID = string(callID)
	s.Status = "approved"
	s.Attrs["decision"] = record.Allow
	s.Set("decided_by", text(by))
	if isDenied {
		deny(s, by)
	}
	if c == nil {
		return
	}
	c.awaitsAnswer = false
	s.Name = string(c.tool)
	s.Agent = string(c.agent)
	if isDenied {
		c.deniedBy = by
	}
}

// deciderOf returns who gave an answer, or "" if that is not known. A program that answers
// in a person's place gives the same answers, so only decisionSource shows a person's approval.
func deciderOf(answer string, decisionSource text, isByHook bool) string {
	isByPerson := decisionSource == "human_response"
	switch {
	case isByHook, answer == "denied-by-permission-request-hook":
		return "hook"
	case decisionSource == "assisted_approval":
		return "auto_mode"
	case decisionSource == "host_policy", decisionSource == "unattended_fallback":
		return "config"
	case answer == "denied-interactively-by-user":
		return "user_reject"
	case strings.HasPrefix(answer, "denied-by-"), strings.HasPrefix(answer, "denied-no-approval-rule"):
		return "config"
	case isByPerson && answer == "approved-for-location":
		return "user_permanent"
	case isByPerson && strings.HasPrefix(answer, "approved"):
		return "user_temporary"
	}
	return ""
}
