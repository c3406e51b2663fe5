package explain

import "github.com/deedlog/deedlog/verify"

// This file words what to do next.

func (p *page) nextSteps(r *verify.Report) {
	p.section("What to do next")
	if r.Mismatch != nil {
		p.nextOnMismatch(r.Mismatch)
	} else {
		p.nextOnFindings(r)
	}
	hasEvidence := len(r.Ranges) > 0 || r.Consistency != nil
	if r.TrustFingerprint == "" && hasEvidence {
		p.item("Get the trust file from the operator (`deedlog trust`), apart from the evidence, and give it with --trust FILE.")
	}
	if r.Verdict == verify.Verified {
		p.nextOnVerified(r)
	}
}

// nextOnFindings gives each piece of advice once.
func (p *page) nextOnFindings(r *verify.Report) {
	said := map[string]bool{}
	if r.TrustMayBeWrong {
		p.item("You may have the wrong trust file, or one older than the evidence: its keys did not sign it. %s", newTrustFile)
		said[newTrustFile] = true
	}
	anyUnexplained := false
	for _, f := range r.Findings {
		text := adviceOn(r, f)
		if text == "" {
			anyUnexplained = true
			continue
		}
		if !said[text] {
			p.item("%s", text)
			said[text] = true
		}
	}
	if anyUnexplained {
		p.item("Keep this evidence as it is. " +
			"Ask the operator to explain each finding, and for a fresh copy in case this one was damaged on its way.")
	}
}

func (p *page) nextOnVerified(r *verify.Report) {
	p.item("Confirm the fingerprint with the operator, by another route than the evidence came.")
	for _, tenant := range r.OnlyRetiredKeys {
		p.item("Tenant %s rests only on retired keys. %s", tenant, getNewCheckpoint(r, tenant, "deedlog checkpoint"))
	}
	p.nextOnClosing(r)
	p.nextOnCheckpoints(r)
	if r.Package != nil {
		p.item("Read the documents from an unpacked folder that you have checked as well: " +
			"programs differ in what they unpack from a crafted zip file.")
	}
	p.nextOnAnchors(r)
}

func hasConfirmedEvent(r *verify.Report) bool { return r.Event != nil && r.Event.Confirmed }

// nextOnClosing asks for what the verifier cannot know: a false date stops being ahead once it has passed.
func (p *page) nextOnClosing(r *verify.Report) {
	if r.AsOfGiven {
		return
	}
	for tenant, g := range byTenant(r.Ranges) {
		if g.ClosingEvent != nil && g.Complete && g.CompleteBy == verify.ByCheckpoint {
			p.item("See that you did not receive your checkpoint of tenant %s before %s UTC, the date of the event "+
				"that closes the period. With --as-of and that day, the verifier checks this.",
				tenant, minute(g.ClosingEvent.OccurredAt))
		}
	}
}

func (p *page) nextOnAnchors(r *verify.Report) {
	completeWithoutPeriod := r.Claims.Completeness == verify.Proven && r.Period == ""
	for tenant, g := range byTenant(r.Ranges) {
		if completeWithoutPeriod && g.CompleteBy == verify.ByWitnesses {
			p.item("See that the witnesses' date for tenant %s is as recent as you expect: an older export verifies too.", tenant)
		}
		hasOwnCheckpoint := g.CompleteBy == verify.ByCheckpoint || hasConfirmedEvent(r)
		if g.Unconfirmed != nil && !hasOwnCheckpoint {
			p.item("The ledger says that chain %d holds a checkpoint of %s of tenant %s. "+
				"Only your own node can show that: `deedlog confirm` asks it, and gives a file for --checkpoint.",
				g.Unconfirmed.ChainID, events(g.Unconfirmed.Size), tenant)
		}
	}
}
