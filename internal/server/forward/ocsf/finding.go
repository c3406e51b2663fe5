package ocsf

import (
	"cmp"

	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/server/console/activity"
	"github.com/deedlog/deedlog/record"
)

var detectionFinding = class{term{2004, "Detection Finding"}, term{2, "Findings"}}

var severities = map[string]term{
	record.SeverityLow:    {2, "Low"},
	record.SeverityMedium: {3, "Medium"},
	record.SeverityHigh:   {4, "High"},
}

// The activities and the statuses of a finding.
var (
	createFinding = term{1, "Create"}
	updateFinding = term{2, "Update"}
	closeFinding  = term{3, "Close"}
	open          = term{1, "New"}
	reviewed      = term{4, "Resolved"}
	withdrawn     = term{6, "Deleted"}
)

type findingInfo struct {
	UID      string   `json:"uid"`
	Title    string   `json:"title"`
	Desc     string   `json:"desc,omitzero"`
	Analytic analytic `json:"analytic"`
	SrcURL   string   `json:"src_url,omitzero"`
}

type analytic struct {
	Name   string `json:"name"`
	TypeID int    `json:"type_id"`
	Type   string `json:"type"`
}

// Finding is [Origin.Call] for a finding. It leaves out a review's note, which is free text.
func (o Origin) Finding(before, after *record.Finding) *Event {
	f := cmp.Or(after, before)
	uid := o.uid("finding", f.ID)
	e := o.newEvent(uid, f.Time, f.Seqs)
	e.setSeverity(severities[f.Severity])
	e.setWho(f.Who, f.Session)
	e.setResources(f.Paths)
	if present.IsAboutCall(*f) {
		e.setCall(f.CallID, f.Tool, f.Outcome, f.Approval)
		e.Unmapped.CallUID = o.callUID(f.Seqs)
	}
	e.Message = finding.TitleOf(f.Rule)
	e.Unmapped.URL = o.Link(activity.LinkToFinding(*f))
	e.FindingInfo = &findingInfo{
		UID:      uid,
		Title:    e.Message,
		Desc:     e.cut(f.Summary),
		Analytic: analytic{Name: f.Rule, TypeID: 1, Type: "Rule"},
		SrcURL:   e.Unmapped.URL,
	}

	change, status := updateFinding, open
	switch {
	case after == nil:
		change, status = closeFinding, withdrawn
		e.Unmapped.Withdrawn = true
	case after.Review != nil:
		change, status = closeFinding, reviewed
		e.Unmapped.ReviewedBy = e.cut(after.Review.By)
	case before == nil:
		change = createFinding
		e.IsAlert = true
	case finding.Rank(after.Severity) > finding.Rank(before.Severity):
		e.IsAlert = true
	}
	e.setType(detectionFinding, change)
	e.setStatus(status)
	return e
}
