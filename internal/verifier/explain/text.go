// Package explain words a report of package verify for people.
package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/verify"
)

// Text words the report on evidence for someone who is no engineer.
func Text(r *verify.Report) string { return pageOf(r).String() }

// Outline is [Text] without its layout: a headline, and the items of each section.
func Outline(r *verify.Report) (headline string, sections []Section) {
	p := pageOf(r)
	return p.first, p.sections
}

func pageOf(r *verify.Report) *page {
	p := new(page)
	switch {
	case r.Verdict == verify.Verified:
		p.headline("VERIFIED: %s signed by the keys in your trust file.", verified(r))
	case r.Verdict == verify.Failed && !slices.ContainsFunc(r.Findings, func(f verify.Finding) bool { return f.Reason != sequence.DisclosureMismatch }):
		p.headline("FAILED: the disclosure does not match this evidence. Do not rely on it.")
	case r.Verdict == verify.Failed:
		p.headline("FAILED: this evidence did not pass. Do not rely on it.")
	case r.TrustFingerprint == "":
		p.headline("NOT ESTABLISHED: no damage was found, but without a trust file anyone could have made this evidence.")
	default:
		p.headline("NOT ESTABLISHED: no damage was found, but not everything could be checked.")
	}
	p.findings(r)
	p.content(r)
	p.checked(r)
	p.itemIf(r.Period != "", "The period: %s (UTC; the second date is the first day left out).", r.Period)
	p.itemIf(r.AsOf != "", "As of %s UTC.", minute(r.AsOf))
	if r.TrustFingerprint != "" {
		p.item("Against the trust file of the ledger %s, with the fingerprint", r.Ledger)
		p.more("%s", r.TrustFingerprint)
	}
	p.itemIf(len(r.Unchecked) > 0, "Not checked, because they are no part of the archive: %s", shortList(r.Unchecked))
	switch {
	case r.Verdict != verify.Verified:
	case r.Event != nil:
		p.claimsOfOne(r)
	case r.Consistency != nil:
		p.claimsOfConsistency(r.Consistency)
	default:
		p.claimsOfArchive(r)
	}
	p.unprovenKeys(r)
	p.nextSteps(r)
	return p
}

func verified(r *verify.Report) string {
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
		p.item("Two checkpoints of tenant %s, of the sizes %d and %d.", r.Consistency.Tenant, r.Consistency.From, r.Consistency.To)
	case r.Evidence == verify.Archive, r.Evidence == verify.Package, r.Evidence == "":
		p.ranges(r)
		p.checkedPackage(r.Package)
	default:
		p.item("One %s.", strings.ReplaceAll(string(r.Evidence), "-", " "))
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
	p.section("What to do next")
	p.itemIf(r.Verdict != verify.Verified, "Keep a copy of the ledger's folder as it is, find out who or what changed it, and restore it from a backup.")
	return p.String()
}

func shortList(names []string) string {
	const shown = 5
	if len(names) > shown {
		return strings.Join(names[:shown], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}

func (p *page) findings(r *verify.Report) {
	const shown = 20
	p.section("What was found")
	for _, f := range r.Findings[:min(len(r.Findings), shown)] {
		p.item("%s%s", place(r, f), meanings[f.Reason])
		p.more("%s: %s", strings.TrimSuffix(f.Reason+" in "+f.File, " in "), f.Detail)
	}
	p.itemIf(r.TotalFindings > shown, "And %s more. Add --json to list the first 1,000.", usertext.Number(max(r.TotalFindings-shown, 0)))
}

func place(r *verify.Report, f verify.Finding) string {
	switch {
	case f.Step != nil:
		return fmt.Sprintf("Step %d: ", *f.Step)
	case f.Tenant == "", r.Evidence == verify.Capsule, strings.Contains(f.Reason, "package"):
		return ""
	case f.Seq == 0 || aboutWholeFile(f):
		return fmt.Sprintf("Tenant %s: ", f.Tenant)
	case f.ToSeq != 0:
		return fmt.Sprintf("Tenant %s, events %d to %d: ", f.Tenant, f.Seq, f.ToSeq)
	}
	return fmt.Sprintf("Tenant %s, event %d: ", f.Tenant, f.Seq)
}

// aboutWholeFile keeps a segment's first seq from being read as the damaged event.
func aboutWholeFile(f verify.Finding) bool {
	return strings.HasSuffix(f.File, ".manifest.json") ||
		slices.Contains([]string{sequence.EventsMissing, sequence.CountMismatch, sequence.EventsSHA256Mismatch}, f.Reason)
}

func (p *page) nextSteps(r *verify.Report) {
	p.section("What to do next")
	var said []string
	if r.TrustMayBeWrong {
		p.item("You may have the wrong trust file, or one older than the evidence: its keys did not sign it. %s", newTrustFile)
		said = append(said, newTrustFile)
	}
	unexplained := false
	for _, f := range r.Findings {
		remedy, ok := remedies[f.Reason]
		p.itemIf(ok && !slices.Contains(said, remedy), "%s", remedy)
		said, unexplained = append(said, remedy), unexplained || !ok
	}
	p.itemIf(unexplained, "Keep this evidence as it is. Ask the operator to explain each finding, and for a fresh copy in case this one was damaged on its way.")
	p.itemIf(r.TrustFingerprint == "" && (len(r.Ranges) > 0 || r.Consistency != nil),
		"Get the trust file from the operator (`deedlog trust`), apart from the evidence, and check again with --trust FILE.")
	if r.Verdict == verify.Verified {
		p.item("Confirm the fingerprint with the operator, by another route than the evidence came.")
		p.itemIf(len(r.OnlyRetiredKeys) > 0, newCheckpoint)
		p.nextOnClosing(r)
		p.itemIf(r.Claims.Completeness != verify.Proven && r.Consistency == nil && (r.Event == nil || !r.Event.Confirmed),
			"Ask for a checkpoint (`deedlog checkpoint`) now and then, keep it, and check evidence with --checkpoint FILE.")
		p.itemIf(r.Package != nil, "Read the documents from an unpacked folder that you have checked as well: programs differ in what they unpack from a crafted zip file.")
		p.nextOnAnchors(r)
	}
}
