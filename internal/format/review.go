package format

import "cmp"

// ActionReview says that someone has looked at a finding. Its target is the session of the finding's first step.
const ActionReview = "deedlog.review"

// A Review is the meta of that event.
type Review struct {
	// Finding is the finding's id, and Person whose deed it is about, so that their erasure takes the note too.
	Finding string `json:"finding"`
	Person  string `json:"person,omitzero"`
	Note    string `json:"note"`
	// Owner is that of the reviewer's token. On the ledger's host there are instead an Account, a Host and perhaps a Name.
	Owner   string `json:"owner,omitzero"`
	Account string `json:"account,omitzero"`
	Host    string `json:"host,omitzero"`
	Name    string `json:"name,omitzero"`
}

// Reviewer returns the best name that the review has for who made it.
func (r Review) Reviewer() string { return cmp.Or(r.Owner, r.Name, r.Account) }
