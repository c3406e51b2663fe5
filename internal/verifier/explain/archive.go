package explain

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/verify"
)

// This file words what is particular to archives and packages.

func events(n uint64) string { return usertext.Count(n, "event", "events") }

// byTenant yields the ranges in the order of their tenants' names.
func byTenant(ranges map[string]verify.Range) iter.Seq2[string, verify.Range] {
	return func(yield func(string, verify.Range) bool) {
		for _, tenant := range slices.Sorted(maps.Keys(ranges)) {
			if !yield(tenant, ranges[tenant]) {
				return
			}
		}
	}
}

func (p *page) ranges(r *verify.Report) {
	for tenant, g := range byTenant(r.Ranges) {
		if g.ToSeq < g.FromSeq {
			p.item("Tenant %s: no event could be read.", tenant)
			continue
		}
		p.item("Tenant %s: events %d to %d%s.", tenant, g.FromSeq, g.ToSeq, dates(g))
		if r.Verdict == verify.Failed {
			continue
		}
		isOfLedger := r.Evidence == ""
		switch {
		case g.StartsMidChain && isOfLedger:
			p.more("Events 1 to %d are pruned, as a signed event says. Their hashes were checked, and their archive was not.", g.FromSeq-1)
		case g.StartsMidChain:
			p.more("It starts mid-chain: the events before %d are not here.", g.FromSeq)
		}
		p.rangeDetails(g)
	}
}

func (p *page) rangeDetails(g verify.Range) {
	if g.KeyLostAt != 0 {
		p.more("Event %d says that the event key was lost. Only the trust file vouches for the key that follows it.", g.KeyLostAt)
	}
	if e := g.ClosingEvent; e != nil {
		p.more("The period is closed by event %d, which is dated %s UTC.", e.Seq, minute(e.OccurredAt))
	}
	p.more("Agent runs: %s whole and sealed, %s only in part (begun earlier, or not sealed yet).",
		usertext.Number(g.SealedRuns), usertext.Number(g.PartialRuns))
	p.more("Events without their details: %s withheld, %s erased by a recorded erasure.",
		usertext.Number(g.Withheld), usertext.Number(g.Erased))
}

func (p *page) checkedPackage(s *verify.Sealed) {
	if s == nil {
		return
	}
	p.item("%s for the period %s and the framework %s, sealed by event %d on %s UTC:",
		usertext.Count(len(s.Files), "document", "documents"), s.Period, s.Framework, s.Seq, minute(s.At))
	p.more("%s", strings.Join(s.Files, ", "))
}

func dates(g verify.Range) string {
	if g.FirstAt == "" {
		return ""
	}
	return fmt.Sprintf(", recorded from %s to %s UTC", minute(g.FirstAt), minute(g.LastAt))
}

func (p *page) claimsOfArchive(r *verify.Report) {
	p.section(Proven)
	p.item("Integrity: none of these events was changed, removed or reordered since it was signed.")
	p.item("Authenticity: each was signed with this ledger's keys.")
	if r.Claims.Completeness == verify.Proven {
		p.provenComplete(r)
	}
	p.provenTime(r)
	p.provenContent(r)
	if r.Package != nil {
		p.item("The package's documents are those that the ledger sealed, and name this very archive.")
	}

	p.section(NotProven)
	for tenant, g := range byTenant(r.Ranges) {
		p.unprovenOfRange(r, tenant, g)
	}
	if r.Package != nil {
		if r.Package.Interim && r.Period == "" {
			p.item(Interim)
		}
		p.item("That the documents' counts and judgements are right: the operator made them. " +
			"`deedlog report --evidence` makes your own.")
	}
	p.neverProven(r)
}

func (p *page) unprovenOfRange(r *verify.Report, tenant string, g verify.Range) {
	if r.Claims.Completeness != verify.Proven {
		p.item("Completeness of tenant %s: %s", tenant, whyNotComplete(r, tenant, g))
	}
	if absent := g.Withheld + g.Erased; absent > 0 {
		p.item("The withheld or erased details of %s of tenant %s%s.", events(absent), tenant, unlessDisclosed(r))
	}
	if g.LaterEvents > 0 {
		p.item("Anything about the %s that tenant %s is known to have after these.", events(g.LaterEvents), tenant)
	}
}

func (p *page) provenComplete(r *verify.Report) {
	const claim = "Completeness: this is every event that tenant %s %s, and nobody has rewritten it since, even with the keys."
	var period string
	if r.Period != "" {
		period = " for the period"
	}
	var byCheckpoint []string
	for tenant, g := range byTenant(r.Ranges) {
		if g.CompleteBy == verify.ByWitnesses {
			p.item(claim, tenant, "had shown the witnesses"+period+" on "+witnessed(g.Witnessed.NewestAt, g))
		} else {
			byCheckpoint = append(byCheckpoint, tenant)
		}
	}
	if len(byCheckpoint) > 0 {
		p.item(claim, strings.Join(byCheckpoint, " and tenant "), "held"+period+" when you received your checkpoint")
	}
}

func whyNotComplete(r *verify.Report, tenant string, g verify.Range) string {
	const risk = "whoever holds the ledger's keys could have left out or rewritten"
	const onlyUpTo = "your checkpoint confirms events up to %d, but " + risk + " later ones."
	checkpointEndsInRange := g.HeldToSeq > 0 && g.HeldToSeq < g.ToSeq
	held := largestHeld(r, tenant)
	isPart := g.StartsMidChain && r.Period == "" && r.Package == nil
	switch {
	case g.ClosingEvent != nil && g.ClosingEvent.Ahead:
		return fmt.Sprintf("event %d, which closes the period, is dated %s UTC, and this check is as of %s UTC. "+
			"The ledger's clock was ahead, so events of the period may be left out.",
			g.ClosingEvent.Seq, minute(g.ClosingEvent.OccurredAt), minute(r.AsOf))
	case g.CompleteBy == verify.ByWitnesses:
		return fmt.Sprintf("the witnesses had seen these events, up to %d, by %s, and say nothing about any that are not here.",
			g.CompleteToSeq, witnessed(g.Witnessed.At, g))
	case g.CompleteToSeq == g.ToSeq, held >= g.ToSeq && !isPart:
		return fmt.Sprintf("your checkpoint confirms these events, up to %d, and says nothing about any that are not here.", g.ToSeq)
	case g.CompleteToSeq > 0:
		return fmt.Sprintf(onlyUpTo, g.CompleteToSeq)
	case checkpointEndsInRange && r.Period != "":
		return fmt.Sprintf(onlyUpTo, g.HeldToSeq)
	case isPart && held > 0:
		return "this is only a part of the ledger. To check that it holds a whole period, name that with --period."
	case isPart:
		return "this is only a part of the ledger. To check that it holds a whole period, name that with --period" +
			", and give a checkpoint that you kept."
	case held > 0:
		return fmt.Sprintf("your checkpoint ends at event %d, and %s later ones.", held, risk)
	}
	return risk + " events, and signed the rest again. Only a checkpoint that you kept, and that covers them, shows that."
}
