package assess

import (
	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// Reviews counts the findings of rules, and how many of them were reviewed.
type Reviews struct {
	// Due are those above the lowest severity. Done are those of them with a review, and Own those
	// whose reviewer is the very person or account concerned.
	Due, Done, Own uint64
	// Low are the others, of which no review is expected.
	Low uint64
}

// Add counts a finding.
func (r *Reviews) Add(f record.Finding) {
	if f.Severity == record.SeverityLow {
		r.Low++
		return
	}
	r.Due++
	if f.Review == nil {
		return
	}
	r.Done++
	reviewer := filter.Folded(f.Review.By)
	r.Own += one(reviewer == filter.Folded(f.Person) || reviewer == filter.Folded(f.Account))
}

func judgeReviews(a *Assessment) (Status, string) {
	r := a.Activity.Reviews
	low := " Findings of low severity, which need none: " + usertext.Number(r.Low) + "."
	if r.Due == 0 {
		return ByDesign, "The evidence shows no finding of medium or high severity, and so no review of one." + low
	}
	status, found := a.ofDetails(r.Done, r.Due, "finding", "of medium or high severity have a signed review")
	if r.Own > 0 {
		found += " Reviewed by the very person concerned: " + usertext.Number(r.Own) + "."
		if status == Satisfied {
			status = Partial
		}
	}
	return status, found + low
}
