package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// An outside is what the auditor's checkpoints, which were kept outside the ledger, show of a tenant.
type outside struct {
	heldSize  uint64             // of the largest that fits the evidence
	knownSize uint64             // the largest that the log is known to have reached
	keys      []format.PublicKey // that signed one which fits, and covers the last event
}

// checkOutside checks the auditor's checkpoints of a tenant, and the signers that
// the trust file requires.
func (v *verifier) checkOutside(config sequence.Config, view logView) (o outside) {
	v.comparedTenants = append(v.comparedTenants, config.Tenant)
	missingSigners := config.Unmet(view.coverSignatures)
	if view.cover != nil {
		o.knownSize = view.cover.Size
	}
	for _, note := range v.checkpoints {
		if note.Tenant() != config.Tenant {
			continue
		}
		signatures, isSigned := v.checkSigned(note)
		if !isSigned {
			continue
		}
		o.knownSize = max(o.knownSize, note.Size)
		if !v.checkNoFork(note) {
			continue
		}
		if !v.checkJoined(note, view) {
			continue
		}
		o.heldSize = max(o.heldSize, note.Size)
		if note.Size < view.last {
			continue
		}
		// This checkpoint covers all of the evidence, so its signers can stand in for the cover's.
		o.keys = append(o.keys, signatures.Keys...)
		if config.Unmet(signatures) == nil {
			missingSigners = nil
		}
	}
	if missingSigners != nil && view.cover != nil {
		v.reportf(config.Tenant, view.last, sequence.RequirementUnmet,
			"the checkpoint of size %d is not signed by %s, and no later one of yours has all that is required",
			view.cover.Size, strings.Join(missingSigners, ", "))
	}
	return o
}

// checkSigned checks the origin and the signatures of one of the auditor's checkpoints.
func (v *verifier) checkSigned(note *format.Note) (_ sequence.Signatures, ok bool) {
	signatures, fault := v.configFor(note.Tenant()).CheckNote(note)
	switch fault.Reason {
	case "":
		v.provenance.holdsSigned = true
	case sequence.CheckpointSigInvalid: // no other ledger's checkpoint has a false signature by a pinned key
		v.reportf(note.Tenant(), 0, fault.Reason, "your checkpoint: %s", fault.Detail)
	default:
		v.reportHeld(note, 0, fault.Reason, "your checkpoint: %s", fault.Detail)
	}
	return signatures, !fault.Found()
}

// reportHeld adds a finding that a checkpoint of another ledger or tenant would get.
func (v *verifier) reportHeld(note *format.Note, seq uint64, reason, detail string, args ...any) {
	v.provenance.held = append(v.provenance.held, heldFinding{note.Origin, reason})
	v.reportf(note.Tenant(), seq, reason, detail, args...)
}

// checkNoFork adds a finding, and returns false, if a signed checkpoint of the auditor's contradicts
// an earlier one. That needs no evidence, which may be from before the fork and so fit both sides of it.
func (v *verifier) checkNoFork(note *format.Note) bool {
	earlier := v.checkpoints[:slices.Index(v.checkpoints, note)]
	for _, other := range earlier {
		contradicts := other.Tenant() == note.Tenant() && other.Size == note.Size && other.Root != note.Root
		if !contradicts {
			continue
		}
		if _, fault := v.configFor(note.Tenant()).CheckNote(other); fault.Found() {
			continue
		}
		v.reportf(note.Tenant(), note.Size, sequence.LogInconsistent,
			"two of your checkpoints have the size %d and different roots", note.Size)
		return false
	}
	return true
}

// checkJoined reports whether an outside checkpoint is of the same history as the
// evidence, and adds a finding if that is not shown.
func (v *verifier) checkJoined(note *format.Note, view logView) bool {
	states := view.statesFor(note.Size)
	related := relateToAll(states, note.Checkpoint, slices.Concat(v.proofs, view.proofs))
	if related == consistent {
		return true
	}

	tenant := note.Tenant()
	end := view.last
	if view.cover != nil {
		end = view.cover.Size
	}
	prove := fmt.Sprintf("the operator's `deedlog prove --tenant %s --from %d --to %d`", tenant, min(end, note.Size), max(end, note.Size))
	switch {
	case related == inconsistent:
		v.reportHeld(note, note.Size, sequence.LogInconsistent,
			"your checkpoint of size %d is of another history than this evidence, or the proof that joins them is wrong", note.Size)
	case view.reachesEnd && note.Size > end:
		v.reportHeld(note, view.last+1, sequence.TailTruncated,
			"your checkpoint shows that the log had %d events, and this evidence ends at %d; if it is merely older, %s joins them",
			note.Size, view.last, prove)
	case len(states) == 0:
		v.reportHeld(note, note.Size, sequence.CheckpointUnjoined,
			"your checkpoint of size %d cannot be compared with damaged evidence", note.Size)
	default:
		v.reportHeld(note, note.Size, sequence.CheckpointUnjoined,
			"no proof joins your checkpoint of size %d to this evidence; %s makes one", note.Size, prove)
	}
	return false
}

// checkAbsentTenants reports outside checkpoints of tenants that the evidence does not hold.
func (v *verifier) checkAbsentTenants(evidence Evidence) {
	// Only an archive that is not asked for a period is taken to hold every tenant.
	reason := sequence.CheckpointUnjoined
	if evidence == Archive && v.period == nil {
		reason = sequence.TailTruncated
	}
	for _, note := range v.checkpoints {
		if slices.Contains(v.comparedTenants, note.Tenant()) {
			continue
		}
		if _, isSigned := v.checkSigned(note); !isSigned {
			continue
		}
		if v.checkNoFork(note) {
			v.reportHeld(note, 0, reason, "your checkpoint: it is of a tenant that is not in this evidence")
		}
	}
}
