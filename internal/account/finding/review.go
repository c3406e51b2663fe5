package finding

import (
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

// Reviews has the latest review of each finding, by the finding's id.
type Reviews map[string]record.Review

// Add takes an event, if it is a review that still has its details.
func (r Reviews) Add(e record.Entry) {
	var meta format.Review
	if e.Action != format.ActionReview || format.DecodeMeta(e.Meta, &meta) != nil {
		return
	}
	if r[meta.Finding].Seq > e.Seq {
		return
	}
	r[meta.Finding] = record.Review{
		Finding:  meta.Finding,
		By:       meta.Reviewer(),
		ByProven: meta.Owner != "",
		Note:     meta.Note,
		Time:     e.OccurredAt,
		Seq:      e.Seq,
	}
}

// Attach gives their reviews to the findings, and to the lists of tools and the hosts that may turn out to be findings.
func (r Reviews) Attach(found *Found) {
	for i, f := range found.Findings {
		if review, exists := r[f.ID]; exists {
			found.Findings[i].Review = &review
		}
	}
	for i, list := range found.Tools {
		if review, exists := r[idOf(toolChanged, list.Seq)]; exists {
			found.Tools[i].Review = &review
		}
	}
	for i, host := range found.Hosts {
		if review, exists := r[idOf(SilentHost, host.Seq)]; exists {
			found.Hosts[i].Review = &review
		}
	}
}
