package verify

// A Verdict is the outcome of a verification.
type Verdict string

// The verdicts. The commands exit with 0, 1 and 3 for them.
const (
	// Verified means that every check passed. Claims says what that proves.
	Verified Verdict = "verified"
	// Failed means that the evidence is damaged or false.
	Failed Verdict = "failed"
	// NotEstablished means that nothing is broken, but there was no trust file,
	// or something that was asked for could not be shown.
	NotEstablished Verdict = "not-established"
)

// A Report is the result of a verification.
type Report struct {
	Verdict Verdict `json:"verdict"`
	// Findings holds the first 1,000 findings, by tenant and in chain order.
	Findings      []Finding `json:"findings"`
	TotalFindings int       `json:"total_findings"`
	// Ranges says what was checked, by tenant. Nothing is claimed beyond it.
	Ranges map[string]Range `json:"ranges"`
	Claims Claims           `json:"claims"`

	// Period is the period that was asked for, as two dates.
	Period string `json:"period,omitzero"`
	// Ledger and TrustFingerprint describe the trust file, if there was one.
	Ledger           string `json:"ledger,omitzero"`
	TrustFingerprint string `json:"trust_fingerprint,omitzero"`
	// TrustMayBeWrong is set if none of some tenant's manifests has a valid
	// signature. The trust file may be another ledger's, or older than the export.
	TrustMayBeWrong bool `json:"trust_may_be_wrong,omitzero"`
	// Unchecked lists up to 100 files that lie beside the archive and are no
	// part of it. The report says nothing about them.
	Unchecked []string `json:"unchecked,omitzero"`
}

// A Finding is one thing that is wrong or could not be shown.
type Finding struct {
	// Reason is a stable name, such as "hash-mismatch". docs/verification.md
	// lists them.
	Reason string `json:"reason"`
	Tenant string `json:"tenant"`
	// Seq is the event concerned, or the first of a segment, or 0.
	Seq uint64 `json:"seq"`
	// ToSeq, if set, extends the finding to every event from Seq to ToSeq.
	ToSeq uint64 `json:"to_seq,omitzero"`
	File  string `json:"file"`
	// Detail is for people, and its wording may change.
	Detail string `json:"detail"`
}

// A Range is the events of one tenant that were checked.
type Range struct {
	FromSeq        uint64 `json:"from_seq"`
	ToSeq          uint64 `json:"to_seq"`
	StartsMidChain bool   `json:"starts_mid_chain"`
	// FirstAt and LastAt are by the ledger's own clock.
	FirstAt string `json:"first_at"`
	LastAt  string `json:"last_at"`
	// Withheld and Erased count events that are there without their meta.
	Withheld uint64 `json:"withheld"`
	Erased   uint64 `json:"erased"`
	// SealedRuns lie wholly within the range. PartialRuns were opened before
	// it or are still open at its end, and were checked as far as they go.
	SealedRuns  uint64 `json:"sealed_runs"`
	PartialRuns uint64 `json:"partial_runs"`
	// CompleteToSeq is how far an outside checkpoint shows that none of the
	// range was removed or rewritten after the auditor received it.
	CompleteToSeq uint64 `json:"complete_to_seq"`
	// LaterEvents is how many events are known to exist after the range.
	LaterEvents uint64 `json:"later_events"`
	// TimedToSeq is how far a time authority vouches for the range.
	TimedToSeq uint64 `json:"timed_to_seq"`
}

// A Claim is [Proven] or [Unproven].
type Claim string

// A claim is proven only in a verified report, and only if it holds for every
// tenant.
const (
	Proven   Claim = "proven"
	Unproven Claim = "not-established"
)

// Claims keeps apart the things that evidence can show.
type Claims struct {
	// Integrity: no event in the ranges was changed, removed or reordered.
	Integrity Claim `json:"integrity"`
	// Authenticity: every event is signed by a key of the trust file.
	Authenticity Claim `json:"authenticity"`
	// Completeness: the evidence holds all that the ledger held, for the period
	// if one was given, when the auditor received an outside checkpoint.
	Completeness Claim `json:"completeness"`
	// Time: an outside authority vouches for when the events existed.
	Time Claim `json:"time"`
}
