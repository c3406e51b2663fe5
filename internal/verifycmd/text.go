package verifycmd

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/chain"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/usertext"
	"github.com/deedlog/deedlog/verify"
)

// Text words the report on an archive for someone who is no engineer.
func Text(r *verify.Report) string {
	p := new(page)
	switch {
	case r.Verdict == verify.Verified:
		p.headline("VERIFIED: these records are unchanged, and are signed by the keys in your trust file.")
	case r.Verdict == verify.Failed:
		p.headline("FAILED: this evidence did not pass. Do not rely on it.")
	case r.TrustFingerprint == "":
		p.headline("NOT ESTABLISHED: no damage was found, but without a trust file anyone could have made this evidence.")
	default:
		p.headline("NOT ESTABLISHED: no damage was found, but not everything could be checked.")
	}
	p.findings(r)
	p.ranges(r)
	p.itemIf(r.Period != "", "The period asked for: %s (UTC; the second date is the first day left out).", r.Period)
	if r.TrustFingerprint != "" {
		p.item("Against the trust file of the ledger %s, with the fingerprint", r.Ledger)
		p.more("%s", r.TrustFingerprint)
	}
	p.itemIf(len(r.Unchecked) > 0, "Not checked, because they are no part of the archive: %s", shortList(r.Unchecked))
	if r.Verdict == verify.Verified {
		p.proven(r)
		p.unproven(r)
	}
	p.nextSteps(r)
	return p.String()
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
	p.ranges(r)
	p.section("What to do next")
	p.itemIf(r.Verdict != verify.Verified, "Keep a copy of the ledger's folder as it is, find out who or what changed it, and restore it from a backup.")
	return p.String()
}

func sorted(ranges map[string]verify.Range) iter.Seq2[string, verify.Range] {
	return func(yield func(string, verify.Range) bool) {
		for _, tenant := range slices.Sorted(maps.Keys(ranges)) {
			if !yield(tenant, ranges[tenant]) {
				return
			}
		}
	}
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
		p.item("%s%s", place(f), meanings[f.Reason])
		p.more("%s: %s", strings.TrimSuffix(f.Reason+" in "+f.File, " in "), f.Detail)
	}
	p.itemIf(r.TotalFindings > shown, "And %s more. Add --json to list the first 1,000.", usertext.Number(max(r.TotalFindings-shown, 0)))
}

func place(f verify.Finding) string {
	switch {
	case f.Tenant == "":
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
		slices.Contains([]string{chain.EventsMissing, chain.CountMismatch, chain.EventsSHA256Mismatch}, f.Reason)
}

func (p *page) ranges(r *verify.Report) {
	p.section("What was checked")
	for tenant, g := range sorted(r.Ranges) {
		if g.ToSeq < g.FromSeq {
			p.item("Tenant %s: no event could be read.", tenant)
			continue
		}
		p.item("Tenant %s: events %d to %d%s.", tenant, g.FromSeq, g.ToSeq, dates(g))
		if r.Verdict == verify.Failed {
			continue
		}
		if g.StartsMidChain {
			p.more("It starts mid-chain: the events before %d are not here.", g.FromSeq)
		}
		p.more("Agent runs: %s whole and sealed, %s only in part (begun earlier, or not sealed yet).", usertext.Number(g.SealedRuns), usertext.Number(g.PartialRuns))
		p.more("Events without their details: %s withheld, %s erased.", usertext.Number(g.Withheld), usertext.Number(g.Erased))
	}
}

func dates(g verify.Range) string {
	first, err := format.ParseTimestamp(g.FirstAt)
	last, _ := format.ParseTimestamp(g.LastAt)
	if err != nil {
		return ""
	}
	const layout = "2006-01-02 15:04"
	return fmt.Sprintf(", recorded from %s to %s UTC", first.Format(layout), last.Format(layout))
}

func (p *page) proven(r *verify.Report) {
	p.section("What is proven")
	p.item("Integrity: none of these events was changed, removed or reordered since it was signed.")
	p.item("Authenticity: each was signed with this ledger's keys.")
	if r.Claims.Completeness == verify.Proven {
		scope := "everything that tenant " + strings.Join(slices.Sorted(maps.Keys(r.Ranges)), " and tenant ") + " held"
		if r.Period != "" {
			scope += " for the period"
		}
		p.item("Completeness: this is %s when you received your checkpoint, and nobody has rewritten it since, even with the keys.", scope)
	}
}

func (p *page) unproven(r *verify.Report) {
	p.section("What is not proven")
	for tenant, g := range sorted(r.Ranges) {
		if r.Claims.Completeness != verify.Proven {
			p.item("Completeness of tenant %s: %s", tenant, completeness(r, g))
		}
		p.itemIf(g.LaterEvents > 0, "Anything about the %s that tenant %s is known to have after these.", usertext.Count(g.LaterEvents, "event", "events"), tenant)
	}
	p.itemIf(r.Claims.Time != verify.Proven, "Time: the dates are the ledger's own word. Imported history is protected only from when it was imported.")
	p.item("That every action was recorded, that what was recorded is true, or anything about other tenants.")
}

func completeness(r *verify.Report, g verify.Range) string {
	const risk = "whoever holds the ledger's keys could have left out or rewritten"
	switch {
	case g.CompleteToSeq == g.ToSeq:
		return fmt.Sprintf("your checkpoint confirms these events, up to %d, and says nothing about any that are not here.", g.ToSeq)
	case g.CompleteToSeq > 0:
		return fmt.Sprintf("your checkpoint confirms events up to %d, but %s later ones.", g.CompleteToSeq, risk)
	case g.StartsMidChain && r.Period == "":
		return "this is only a part of the ledger. To check that it holds a whole period, add --period and a checkpoint that you kept."
	}
	return risk + " events, and signed the rest again. Only a checkpoint that you kept, and that covers them, shows that."
}

func (p *page) nextSteps(r *verify.Report) {
	p.section("What to do next")
	var said []string
	if r.TrustMayBeWrong {
		p.item("You may have the wrong trust file, or one older than the export: its keys signed none of a tenant's files. %s", newTrustFile)
		said = append(said, newTrustFile)
	}
	unexplained := false
	for _, f := range r.Findings {
		remedy, ok := remedies[f.Reason]
		p.itemIf(ok && !slices.Contains(said, remedy), "%s", remedy)
		said, unexplained = append(said, remedy), unexplained || !ok
	}
	p.itemIf(unexplained, "Keep this evidence as it is. Ask the operator to explain each finding, and for a fresh copy in case this one was damaged on its way.")
	p.itemIf(r.TrustFingerprint == "" && len(r.Ranges) > 0,
		"Get the trust file from the operator (`deedlog trust`), apart from the evidence, and check again with --trust FILE.")
	if r.Verdict == verify.Verified {
		p.item("Confirm the fingerprint with the operator, by another route than the evidence came.")
		p.itemIf(r.Claims.Completeness != verify.Proven,
			"Ask for a checkpoint (`deedlog checkpoint`) now and then, keep it, and check later exports with --checkpoint FILE.")
	}
}
