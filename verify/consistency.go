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

	// This proof alone must join the two, whatever other proofs were given.
	v.proofs = slices.DeleteFunc(v.proofs, func(p format.Proof) bool { return format.CompareProofs(p, proof) == 0 })
	view := logView{last: proof.To, cover: later, ends: []format.Checkpoint{later.Checkpoint}, proofs: []format.Proof{proof}}
	outside := v.checkOutside(v.configFor(tenant), view)
	v.bases = append(v.bases, view.basis(tenant, nil, outside.keys))

	// checkOutside passes over a checkpoint whose signature it cannot judge.
	joins := relate(earlier.Checkpoint, later.Checkpoint, view.proofs) == consistent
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
	err = fmt.Errorf("this proof joins two checkpoints of one tenant, of the sizes %d and %d; give both", proof.From, proof.To)
	return nil, nil, remedy.GiveBothCheckpoints.For(err)
}
