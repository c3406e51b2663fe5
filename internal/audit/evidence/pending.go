package evidence

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/verify"
)

// This file lets an operator read their own ledger while a witness or a key off the host is down.

// onlyLacksSignatures reports whether all that is wrong is a signature that the trust file requires.
func onlyLacksSignatures(r *verify.Report) bool {
	isOther := func(f verify.Finding) bool { return f.Reason != sequence.RequirementUnmet }
	return r.TotalFindings > 0 && r.TotalFindings == len(r.Findings) && !slices.ContainsFunc(r.Findings, isOther)
}

// excuseSignatures proves what the ledger's own keys prove, and no claim that needs more.
func excuseSignatures(r *verify.Report) {
	r.Verdict = verify.Verified
	r.Findings = []verify.Finding{}
	r.TotalFindings = 0
	r.Claims.Integrity = verify.Proven
	r.Claims.Authenticity = verify.Proven
}

// describePending says which events wait for whose signatures.
func (e *Evidence) describePending(ctx context.Context) (string, error) {
	cover, err := format.ParseNote(e.last.Cover)
	if err != nil {
		return "", err
	}
	signatures, _ := e.config.CheckNote(cover)
	const outcome = "Without that, an auditor's verdict on them is not established."
	if missing := e.config.MissingKeys(signatures); missing != nil {
		return fmt.Sprintf("The newest events are not signed yet by the required key %s. %s", strings.Join(missing, ", "), outcome), nil
	}
	first := e.Range.FromSeq
	for r, err := range e.Scan(ctx, Everything) {
		if err != nil {
			return "", err
		}
		var anchor format.Anchor
		if r.Action != format.ActionAnchor || format.DecodeMeta(r.Meta, &anchor) != nil {
			continue
		}
		if size, _, witnesses := e.Attested(anchor); len(witnesses) >= e.config.Trust.WitnessQuorum {
			first = max(first, size+1)
		}
	}
	return fmt.Sprintf("Events %d to %d are not witnessed yet. %s", first, e.Range.ToSeq, outcome), nil
}
