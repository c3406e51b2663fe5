package explain

import "github.com/deedlog/deedlog/verify"

// This file words that one of the auditor's files does not belong with the evidence. A forger can
// bring that about, so no sentence here says that the evidence is good, or that the auditor has erred.

// Mismatch says, as part of a sentence, which file does not belong with the evidence. It is empty if the report names none.
func Mismatch(r *verify.Report) string {
	m := r.Mismatch
	if m == nil {
		return ""
	}
	switch {
	case m.Differs == verify.OtherLedger:
		return nameOfInput(m) + " is for " + another("ledger", m.Other) + ", but this evidence names the ledger " + quoted(m.Ledger)
	case m.Differs == verify.OtherTenant:
		return "you hold a checkpoint of " + another("tenant", m.Other) + ", but this evidence has nothing of that tenant"
	case m.Input == verify.TrustInput:
		return "the keys in your trust file did not sign this evidence, though both name the ledger " + quoted(m.Ledger)
	}
	return "the keys in your trust file did not sign your checkpoint, though both name the ledger " + quoted(m.Ledger)
}

func nameOfInput(m *verify.Mismatch) string {
	switch m.Input {
	case verify.TrustInput:
		return "your trust file"
	case verify.CheckpointInput:
		return "your checkpoint"
	}
	return "the disclosure"
}

func another(what, name string) string {
	if name == "" {
		return "another " + what
	}
	return "another " + what + ", " + quoted(name)
}

func quoted(name string) string { return `"` + name + `"` }

func causesOf(m *verify.Mismatch) string {
	switch {
	case m.Differs == verify.OtherLedger:
		return "Files were mixed up, or one of them is forged."
	case m.Differs == verify.OtherTenant:
		return "It was left out, or files were mixed up."
	case m.Input == verify.TrustInput:
		return "The trust file is another ledger's or out of date, or the evidence is forged."
	}
	return "The checkpoint is another ledger's or forged, or the trust file is out of date."
}

// nextOnMismatch takes the place of the advice on each finding.
func (p *page) nextOnMismatch(m *verify.Mismatch) {
	switch {
	case m.Input == verify.TrustInput:
		p.item("You may have the wrong trust file, or the wrong evidence. Ask the operator for the current trust file " +
			"of the ledger that you audit (`deedlog trust`), and confirm its fingerprint by another route than the evidence came.")
		p.item("If that is the file that you have, keep this evidence as it is, and ask the operator to explain it. " +
			"Never take a trust file because it makes the evidence pass: a forger has one that does.")
	case m.Input == verify.DisclosureInput:
		p.item("Ask the operator for the disclosure and the evidence of one run in the ledger that you audit.")
	case m.Differs == verify.OtherTenant:
		p.item(absentTenant)
	case m.Differs == verify.OtherKeys:
		p.item("%s", newTrustFile)
		p.item(foreignCheckpoint)
	default:
		p.item(foreignCheckpoint)
	}
}

const foreignCheckpoint = "If you kept that checkpoint from another ledger, check again without it. " +
	"If the operator gave it to you for this one, keep it and the evidence as they are, and ask them to explain: " +
	"the ledger may have been replaced."
