package explain

import (
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/verify"
)

// This file words what the auditor's checkpoints lack. It never asks for one that was given.

// largestHeld returns the size of the auditor's largest checkpoint of a tenant, or 0.
func largestHeld(r *verify.Report, tenant string) (size uint64) {
	for _, c := range r.Checkpoints {
		if format.TenantOf(c.Origin) == tenant {
			size = max(size, c.Size)
		}
	}
	return size
}

// getNewCheckpoint asks for a checkpoint by the keys that are now in use, which command makes.
func getNewCheckpoint(r *verify.Report, tenant, command string) string {
	ask := "a new checkpoint (`" + command + "`) and a proof that joins it to this evidence (`deedlog prove`), " +
		"and give them with --checkpoint and --proof."
	size := largestHeld(r, tenant)
	isUnjoined := func(f verify.Finding) bool {
		return f.Reason == sequence.CheckpointUnjoined && f.Tenant == tenant && f.Seq == size
	}
	switch {
	case size == 0:
		return "Ask the operator for " + ask
	case slices.ContainsFunc(r.Findings, isUnjoined):
		return fmt.Sprintf("Your checkpoint of size %d may settle this, once a proof joins it to this evidence.", size)
	}
	return fmt.Sprintf("Your checkpoint of size %d does not settle this: it is too early, lacks that signature, "+
		"or needs a proof that joins it to the end of this evidence. Ask the operator for that proof, or for ", size) + ask
}

// nextOnCheckpoints says what would prove the completeness that a verified report lacks.
func (p *page) nextOnCheckpoints(r *verify.Report) {
	restsOnCheckpoint := r.Claims.Completeness == verify.Proven || r.Consistency != nil || hasConfirmedEvent(r)
	if restsOnCheckpoint {
		return
	}
	if len(r.Checkpoints) == 0 {
		p.item("Ask the operator for a checkpoint (`deedlog checkpoint`) now and then, keep it, and give it with --checkpoint FILE.")
		return
	}
	for tenant, g := range byTenant(r.Ranges) {
		if !g.Complete {
			p.item("%s", whatIsLacking(r, tenant, g))
		}
	}
}

// whatIsLacking is for a tenant that is not complete, though the auditor gave checkpoints.
func whatIsLacking(r *verify.Report, tenant string, g verify.Range) string {
	size := largestHeld(r, tenant)
	getLater := func(before string) string {
		return fmt.Sprintf("Your checkpoint of tenant %s ends at event %d, before %s. Ask the operator for a later one "+
			"(`deedlog checkpoint`), with a proof that joins it to this evidence (`deedlog prove`), and give them with --checkpoint and --proof.",
			tenant, size, before)
	}
	switch {
	case size == 0:
		return fmt.Sprintf("None of your checkpoints is of tenant %s. Ask the operator for one (`deedlog checkpoint --tenant %s`), "+
			"keep it, and give it with --checkpoint FILE.", tenant, tenant)
	case r.Event != nil:
		return getLater("this evidence does")
	case g.ClosingEvent != nil && g.ClosingEvent.Ahead:
		return fmt.Sprintf("Ask the operator why event %d of tenant %s is dated after the time of this check.", g.ClosingEvent.Seq, tenant)
	case g.ClosingEvent != nil:
		return getLater(fmt.Sprintf("event %d, which closes the period", g.ClosingEvent.Seq))
	case r.Package != nil:
		return "No checkpoint can show that a period is complete before it has ended. Ask the operator for a new package after that."
	case g.StartsMidChain || size > g.ToSeq:
		return fmt.Sprintf("This is only a part of tenant %s's events. Name the period that it must hold with --period, "+
			"or ask the operator for an export of them all.", tenant)
	}
	return getLater("this evidence does")
}
