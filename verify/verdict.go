package verify

import "github.com/deedlog/deedlog/internal/format"

// conclude gives the verdict and the claims, once all the evidence has been checked.
func (v *verifier) conclude(r *Report) {
	onlyRetired := v.judgeKeys() // the last check that can add a finding
	v.describeInputs(r)
	r.Findings = []Finding{}
	for _, f := range v.findings.List() {
		r.Findings = append(r.Findings, Finding(f))
	}
	r.TotalFindings = v.findings.Total()
	if r.TotalFindings > 0 {
		r.Mismatch = v.mismatch()
	}

	switch {
	case v.findings.Damaged():
		r.Verdict = Failed
		r.dropContents()
		r.dropClaims()
	case v.trust == nil || r.TotalFindings > 0:
		r.Verdict = NotEstablished
		r.dropClaims()
	default:
		r.Verdict = Verified
		r.OnlyRetiredKeys = onlyRetired
		r.Claims = v.claimsOfVerified(r.Ranges)
	}
}

// describeInputs says in the report against what the evidence was checked.
func (v *verifier) describeInputs(r *Report) {
	r.AsOf = format.Timestamp(v.asOf)
	r.AsOfGiven = v.isAsOfGiven
	if v.period != nil {
		r.Period = v.period.String()
	}
	for _, note := range v.checkpoints {
		r.Checkpoints = append(r.Checkpoints, Checkpoint{Origin: note.Origin, Size: note.Size})
	}
	if v.trust != nil {
		r.Ledger = v.trust.Ledger
		r.TrustFingerprint = v.fingerprint.String()
		r.TrustMayBeWrong = v.trustMayBeWrong
	}
}

// claimsOfVerified returns what a report with no finding proves. A claim must hold for every tenant.
func (v *verifier) claimsOfVerified(ranges map[string]Range) Claims {
	claims := Claims{Integrity: Proven, Authenticity: Proven, Completeness: Unproven, Time: Unproven}
	if len(ranges) == 0 { // a consistency proof has no event
		return claims
	}
	allComplete, allTimed := true, true
	for _, g := range ranges {
		allComplete = allComplete && g.Complete
		allTimed = allTimed && g.TimedToSeq > 0
	}
	if allComplete {
		claims.Completeness = Proven
	}
	if allTimed && !v.periodNotTimed {
		claims.Time = Proven
	}
	return claims
}

// dropContents removes what failed evidence says of itself.
func (r *Report) dropContents() {
	r.Run = nil
	r.Event = nil
	r.Consistency = nil
	r.Disclosed = nil
	r.Package = nil
}

// dropClaims removes what only a verified report may say.
func (r *Report) dropClaims() {
	r.Claims = Claims{Integrity: Unproven, Authenticity: Unproven, Completeness: Unproven, Time: Unproven}
	if r.Event != nil {
		r.Event.Confirmed = false
	}
	for tenant, g := range r.Ranges {
		g.Complete = false
		g.CompleteToSeq = 0
		g.CompleteBy = ""
		g.HeldToSeq = 0
		g.Witnessed = nil
		g.TimedToSeq = 0
		g.Timed = nil
		r.Ranges[tenant] = g
	}
}
