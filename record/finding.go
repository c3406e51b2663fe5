package record

import "time"

// The severities of a finding, from the lowest.
const (
	SeverityLow    = "low"
	SeverityMedium = "medium"
	SeverityHigh   = "high"
)

// A Finding is something in the account that a rule asks a person to look at. It is no proof of harm.
type Finding struct {
	// ID is the rule and the least of the Seqs, as in "force-push:42".
	ID       string    `json:"id"`
	Rule     string    `json:"rule"`
	Severity string    `json:"severity"`
	Time     time.Time `json:"time"`
	Session  string    `json:"session"`
	// CallID, Tool, Outcome and Approval are those of its call, if it is about one.
	CallID string `json:"call_id"`
	Who
	Tool     string    `json:"tool,omitzero"`
	Outcome  string    `json:"outcome,omitzero"`
	Approval *Decision `json:"approval,omitzero"`
	// Summary says, for people, what the rule found.
	Summary string `json:"summary"`
	// Paths are the files that it is about.
	Paths []string `json:"paths,omitempty"`
	Seqs  []uint64 `json:"seqs"`
	// Parts are as in [Call].
	Parts []string `json:"parts,omitempty"`
	// Review is the latest one, or nil while the finding is open.
	Review *Review `json:"review"`
}

// A Review says that someone has looked at a finding.
type Review struct {
	Finding string `json:"finding"` // its id
	// By is the owner of the token that sent it. On the ledger's host it is the name that was given, or else the account.
	By string `json:"by"`
	// ByProven is set if that is the server's word.
	ByProven bool      `json:"by_proven"`
	Note     string    `json:"note"`
	Time     time.Time `json:"time"`
	Seq      uint64    `json:"seq"` // of its event
}

// A FindingFilter selects findings. A zero field selects all.
type FindingFilter struct {
	Selection
	Rule string
	// Severity selects that one and those above it.
	Severity string
	// Path is as in [CallFilter].
	Path string
	// Open selects those that nobody has reviewed.
	Open bool
}

// ReviewOptions says what a review records.
type ReviewOptions struct {
	// Note is required. It is stored in clear.
	Note string
	// Reviewer is a name to record beside the account. Through a server it must be empty.
	Reviewer string
}
