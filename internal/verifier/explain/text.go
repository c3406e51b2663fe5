// Package explain words a report of package verify for someone who is no engineer.
// It decides nothing: every sentence follows from the report alone.
//
// A text is a headline with the verdict, and then those of these sections that have an item:
//
//	What was found       each finding, and what its reason means
//	What is disclosed    the content of a disclosure
//	What was checked     the events, the run or the documents, and the trust file
//	What is proven       only in a verified report
//	What is not proven   only in a verified report
//	What to do next
//
// The command line prints it with [Text], and the HTML report lays out the same sentences
// from [Outline]. The TypeScript verifier has the same headline, claims and advice, and a test compares them.
package explain

import (
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/verify"
)

// Text words the report on evidence for someone who is no engineer.
func Text(r *verify.Report) string { return pageOf(r).String() }

// Outline is [Text] without its layout: a headline, and the items of each section.
func Outline(r *verify.Report) (headline string, sections []Section) {
	p := pageOf(r)
	return p.headlineText, p.sections
}

func pageOf(r *verify.Report) *page {
	p := new(page)
	p.headline("%s", headlineOf(r))
	p.findings(r)
	p.content(r)
	p.checked(r)
	p.checkedAgainst(r)
	if r.Verdict == verify.Verified {
		p.claims(r)
	}
	p.unprovenKeys(r)
	p.nextSteps(r)
	return p
}

func headlineOf(r *verify.Report) string {
	switch {
	case r.Verdict == verify.Verified:
		return "VERIFIED: " + whatIsVerified(r) + " signed by the keys in your trust file."
	case r.Mismatch != nil && r.Verdict == verify.Failed:
		return "FAILED: " + Mismatch(r) + ". " + causesOf(r.Mismatch) + " Do not rely on this evidence."
	case r.Mismatch != nil:
		return "NOT ESTABLISHED: " + Mismatch(r) + ". " + causesOf(r.Mismatch)
	case slices.ContainsFunc(r.Findings, func(f verify.Finding) bool { return f.Reason == sequence.NoEvents }):
		return "FAILED: no evidence was found in what you gave. It may be the wrong file or folder."
	case findsOnly(r, sequence.DisclosureMismatch):
		return "FAILED: the disclosure does not match this evidence. Do not rely on it."
	case r.Verdict == verify.Failed:
		return "FAILED: this evidence did not pass. Do not rely on it."
	case r.TrustFingerprint == "":
		return "NOT ESTABLISHED: no damage was found, but without a trust file anyone could have made this evidence."
	case findsOnly(r, sequence.DisclosureUnmatched):
		return "NOT ESTABLISHED: the disclosure has steps that this evidence does not have. It may be of another run or tenant."
	}
	return "NOT ESTABLISHED: no damage was found, but not everything could be checked."
}

// findsOnly reports whether there are findings, and all have this reason.
func findsOnly(r *verify.Report, reason string) bool {
	return len(r.Findings) > 0 && !slices.ContainsFunc(r.Findings, func(f verify.Finding) bool { return f.Reason != reason })
}

func whatIsVerified(r *verify.Report) string {
	switch {
	case r.Disclosed != nil:
		return "this content is what was recorded, in evidence that is unchanged and is"
	case r.Run != nil && len(r.Run.Withheld) > 0:
		return "the steps of this run that are not withheld are unchanged, and are"
	case r.Run != nil:
		return "this run is unchanged, and is"
	case r.Event != nil:
		return "this event is in the log, unchanged, and is"
	case r.Package != nil:
		return "these records and the documents about them are unchanged, and are"
	case r.Consistency != nil:
		return "the later checkpoint extends the earlier one, and both are"
	}
	return "these records are unchanged, and are"
}

func (p *page) checked(r *verify.Report) {
	p.section("What was checked")
	switch {
	case r.Run != nil:
		p.checkedRun(r)
	case r.Event != nil:
		p.checkedEvent(r)
	case r.Consistency != nil:
		c := r.Consistency
		p.item("Two checkpoints of tenant %s, of the sizes %d and %d.", c.Tenant, c.From, c.To)
	case r.Evidence == verify.Archive, r.Evidence == verify.Package, r.Evidence == "":
		p.ranges(r)
		p.checkedPackage(r.Package)
	default:
		p.item("One %s.", strings.ReplaceAll(string(r.Evidence), "-", " "))
	}
}

// checkedAgainst ends the section on what was checked with what the auditor brought, and what was left out.
func (p *page) checkedAgainst(r *verify.Report) {
	if r.Period != "" {
		p.item("The period: %s (UTC; the second date is the first day left out).", r.Period)
	}
	if r.AsOf != "" {
		p.item("As of %s UTC.", minute(r.AsOf))
	}
	if r.TrustFingerprint != "" {
		p.item("Against the trust file of the ledger %s, with the fingerprint", r.Ledger)
		p.more("%s", r.TrustFingerprint)
	}
	if len(r.Unchecked) > 0 {
		p.item("Not checked, because they are no part of the archive: %s", shortList(r.Unchecked))
	}
}

// claims says what a verified report proves, and what it does not.
func (p *page) claims(r *verify.Report) {
	switch {
	case r.Event != nil:
		p.claimsOfEvent(r)
	case r.Consistency != nil:
		p.claimsOfConsistency(r.Consistency)
	default:
		p.claimsOfArchive(r)
	}
}

func (p *page) neverProven(r *verify.Report) {
	p.unprovenTime(r)
	p.item("That every action was recorded, that what was recorded is true, or anything about other tenants.")
}

func minute(timestamp string) string {
	t, _ := format.ParseTimestamp(timestamp) // the verifier has checked it
	return t.Format("2006-01-02 15:04")
}

// LedgerText words the report on a live ledger for its operator.
func LedgerText(r *verify.Report) string {
	p := new(page)
	switch {
	case r.Verdict == verify.Verified && len(r.Ranges) == 0:
		p.headline("The ledger %s has no events yet.", r.Ledger)
	case r.Verdict == verify.Verified:
		p.headline("VERIFIED: the ledger %s is intact, by its own keys and checkpoints.", r.Ledger)
	default:
		p.headline("%s: the ledger %s did not pass.", strings.ToUpper(string(r.Verdict)), r.Ledger)
	}
	p.findings(r)
	p.checked(r)
	if r.Verdict != verify.Verified {
		p.section("What to do next")
		p.item("Keep a copy of the ledger's folder as it is, find out who or what changed it, and restore it from a backup.")
	}
	return p.String()
}

func shortList(names []string) string {
	const shown = 5
	if len(names) > shown {
		return strings.Join(names[:shown], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}
