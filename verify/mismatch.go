package verify

import (
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// This file tells whether one of the auditor's files is simply not of this evidence. That changes
// no verdict. A mismatch is named only if it accounts for all the damage that was found, so that
// it hides no finding. A history that was signed anew with other keys, or that leaves out a tenant, looks the same.

// A provenance is what the checks learn of whose the evidence is.
type provenance struct {
	ledger string // that the evidence names
	// isInconsistent is set if the evidence contradicts itself, as by naming two ledgers.
	isInconsistent bool
	isSigned       bool // some signature in the evidence is valid under the trust file
	unsignedSeals  int  // the findings that only say that the event of a seal has no valid signature

	holdsSigned bool          // some checkpoint of the auditor's is valid under the trust file
	held        []heldFinding // in the order in which they were made
}

// A heldFinding is about how one of the auditor's checkpoints fits the evidence and the trust file.
type heldFinding struct{ origin, reason string }

// sawOrigin notes an origin that stands in a tenant's evidence.
func (p *provenance) sawOrigin(origin, tenant string) {
	ledger := ledgerOf(origin)
	if p.ledger == "" {
		p.ledger = ledger
	}
	isWellFormed := ledger != "" && validName(tenant) != ""
	if !isWellFormed || origin != format.Origin(p.ledger, tenant) {
		p.isInconsistent = true
	}
}

// sawNote notes a checkpoint that a tenant's evidence carries.
func (p *provenance) sawNote(note *format.Note, tenant string, signatures sequence.Signatures) {
	p.sawOrigin(note.Origin, tenant)
	if len(signatures.Keys) > 0 {
		p.isSigned = true
	}
}

func ledgerOf(origin string) string {
	ledger, _, _ := strings.Cut(origin, "/")
	return validName(ledger)
}

// validName returns the name of a ledger or a tenant, or "" for any other text, which must not get into a headline.
func validName(name string) string {
	if format.CheckName("", name) != nil {
		return ""
	}
	return name
}

func oneOf(reasons ...string) func(string) bool {
	return func(reason string) bool { return slices.Contains(reasons, reason) }
}

// mismatch is called after the last check.
func (v *verifier) mismatch() *Mismatch {
	if v.provenance.ledger == "" || v.provenance.isInconsistent {
		return nil
	}
	if m := v.trustMismatch(); m != nil {
		return m
	}
	if v.trust != nil && v.trust.Ledger != v.provenance.ledger {
		return nil
	}
	if m := v.checkpointMismatch(); m != nil {
		return m
	}
	return v.disclosureMismatch()
}

func (v *verifier) trustMismatch() *Mismatch {
	if v.trust == nil {
		return nil
	}
	p := &v.provenance
	damage := v.findings.Made(sequence.IsDamage)
	unsigned := p.unsignedSeals
	unsigned += v.findings.Made(oneOf(sequence.EventSigInvalid, sequence.ManifestSigInvalid, sequence.SignatureInvalid))

	if v.trust.Ledger == p.ledger {
		// A valid checkpoint shows that the trust file is the right one, and the evidence is not.
		if p.isSigned || p.holdsSigned || damage != unsigned {
			return nil
		}
		return &Mismatch{Input: TrustInput, Differs: OtherKeys, Ledger: p.ledger}
	}

	explained := v.findings.Made(oneOf(sequence.OriginMismatch))
	if !p.isSigned {
		explained += unsigned
		// Checkpoints that belong with the trust file cannot fit this evidence.
		for _, f := range p.held {
			if f.reason == sequence.LogInconsistent || f.reason == sequence.TailTruncated {
				explained++
			}
		}
	}
	if explained != damage {
		return nil
	}
	return &Mismatch{Input: TrustInput, Differs: OtherLedger, Ledger: p.ledger, Other: v.trust.Ledger}
}

func (v *verifier) checkpointMismatch() *Mismatch {
	// In a report that has not failed, the mismatch must account for every finding.
	isFailed := v.findings.Damaged()
	counts := func(reason string) bool { return !isFailed || sequence.IsDamage(reason) }
	var mismatches []*Mismatch
	for _, f := range v.provenance.held {
		if m := v.mismatchOf(f); m != nil && counts(f.reason) {
			mismatches = append(mismatches, m)
		}
	}
	if len(mismatches) == 0 || len(mismatches) != v.findings.Made(counts) {
		return nil
	}
	return mismatches[0]
}

// mismatchOf returns nil if the checkpoint is of this ledger and of a tenant that the evidence has.
func (v *verifier) mismatchOf(f heldFinding) *Mismatch {
	m := &Mismatch{Input: CheckpointInput, Ledger: v.provenance.ledger}
	tenant := format.TenantOf(f.origin)
	switch {
	case ledgerOf(f.origin) != m.Ledger:
		m.Differs, m.Other = OtherLedger, ledgerOf(f.origin)
	case f.reason == sequence.CheckpointUnverifiable:
		m.Differs = OtherKeys
	case !slices.Contains(v.comparedTenants, tenant):
		m.Differs, m.Other = OtherTenant, validName(tenant)
	default:
		return nil
	}
	return m
}

func (v *verifier) disclosureMismatch() *Mismatch {
	if v.disclosure == nil || !v.findings.Damaged() {
		return nil
	}
	other := ledgerOf(v.disclosure.Origin)
	explained := v.findings.Made(oneOf(sequence.DisclosureMismatch))
	if v.trust != nil {
		explained++ // its origin
	}
	if other == v.provenance.ledger || explained != v.findings.Made(sequence.IsDamage) {
		return nil
	}
	return &Mismatch{Input: DisclosureInput, Differs: OtherLedger, Ledger: v.provenance.ledger, Other: other}
}
