package verify

import (
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

func (d *document) decodeConsistency() (format.Proof, error) {
	var proof format.Proof
	if err := format.DecodeMembers(d.members, &proof); err != nil {
		return format.Proof{}, err
	}
	return proof, proof.Check()
}

// checkConsistency returns an error unless the auditor holds both of the proof's ends.
func (v *verifier) checkConsistency(r *Report, proof format.Proof) error {
	earlier, later, err := v.endsOf(proof)
	if err != nil {
		return err
	}
	tenant := later.Tenant()
	v.provenance.sawOrigin(later.Origin, tenant)

	// This proof alone must join the two, whatever other proofs were given.
	v.proofs = slices.DeleteFunc(v.proofs, func(p format.Proof) bool { return format.CompareProofs(p, proof) == 0 })
	view := logView{last: proof.To, cover: later, ends: []format.Checkpoint{later.Checkpoint}, proofs: []format.Proof{proof}}
	outside := v.checkOutside(v.configFor(tenant), view)
	v.bases = append(v.bases, view.basis(tenant, nil, outside.keys))

	// checkOutside passes over a checkpoint whose signature it cannot judge.
	joins := relate(earlier.Checkpoint, later.Checkpoint, view.proofs) == consistent
	if !joins {
		v.provenance.isInconsistent = true
	}
	if !joins && !v.findings.Damaged() {
		v.reportf(tenant, proof.From, sequence.LogInconsistent, "the proof does not join the two checkpoints")
	}
	r.Consistency = &Consistency{Tenant: tenant, From: proof.From, To: proof.To}
	return nil
}

// endsOf returns the first two of the auditor's checkpoints that have one origin and the proof's sizes.
func (v *verifier) endsOf(proof format.Proof) (earlier, later *format.Note, err error) {
	for _, later := range v.checkpoints {
		for _, earlier := range v.checkpoints {
			if earlier.Size == proof.From && later.Size == proof.To && earlier.Origin == later.Origin {
				return earlier, later, nil
			}
		}
	}
	return nil, nil, v.errWithoutEnds(proof)
}

// errWithoutEnds says which of a proof's checkpoints the auditor lacks.
func (v *verifier) errWithoutEnds(proof format.Proof) error {
	needs := fmt.Sprintf("this proof joins two checkpoints of one tenant, of the sizes %d and %d", proof.From, proof.To)
	earlier := slices.IndexFunc(v.checkpoints, func(n *format.Note) bool { return n.Size == proof.From })
	later := slices.IndexFunc(v.checkpoints, func(n *format.Note) bool { return n.Size == proof.To })
	var missing string
	switch {
	case earlier >= 0 && later >= 0:
		return fmt.Errorf("%s, but yours are of two different logs, %.140q and %.140q",
			needs, v.checkpoints[earlier].Origin, v.checkpoints[later].Origin)
	case earlier >= 0:
		missing = fmt.Sprintf("the one of size %d as well", proof.To)
	case later >= 0:
		missing = fmt.Sprintf("the one of size %d as well", proof.From)
	default:
		missing = "both"
	}
	return remedy.GiveBothCheckpoints.For(fmt.Errorf("%s; give %s", needs, missing))
}
