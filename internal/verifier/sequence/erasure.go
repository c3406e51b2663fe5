package sequence

import "github.com/deedlog/deedlog/internal/format"

// erasures holds, by the seq of an audit.erasure that is yet to come, the
// events that claim to have been erased by it.
type erasures map[uint64][]claim

// A claim is a span of one file's events without their meta that name the same erasure.
type claim struct {
	format.Span
	file  string
	first *Landmark
}

func (c *Checker) noteAbsentMeta(e *format.Event) {
	if e.ErasedBy == 0 {
		c.summary.Withheld++
		return
	}
	claims := c.erasures[e.ErasedBy]
	if n := len(claims); n > 0 && claims[n-1].To+1 == e.Seq && claims[n-1].file == c.File {
		claims[n-1].To = e.Seq
		return
	}
	c.erasures[e.ErasedBy] = append(claims, claim{format.Span{From: e.Seq, To: e.Seq}, c.File, keep(c.trail.current)})
}

// checkErasureClaims checks the claims that point to e. If e is no erasure, they are all false.
func (c *Checker) checkErasureClaims(e *format.Event) {
	var erasure format.Erasure
	if e.Action == format.ActionErasure && e.Meta != nil {
		var err error
		erasure, err = format.ParseErasure(e.Meta)
		if err != nil {
			c.report(e.Seq, faultf(BadLine, "the erasure cannot be read: %v", err))
		}
	}
	for _, claim := range c.erasures[e.Seq] {
		for seq := claim.From; seq <= claim.To; seq++ {
			if erasure.Seqs.Has(seq) {
				c.summary.Erased++
			} else {
				c.reportUnlisted(seq, claim, e.Seq)
			}
		}
	}
	delete(c.erasures, e.Seq)
}

// finishErasures counts claims that point past the range as withheld. Any other
// that is left points to an event that was missing or damaged, and reported.
func (c *Checker) finishErasures() {
	for by, claims := range c.erasures {
		for _, claim := range claims {
			if by > c.summary.ToSeq {
				c.summary.Withheld += claim.To - claim.From + 1
			}
		}
	}
}

func (c *Checker) reportUnlisted(seq uint64, claim claim, by uint64) {
	fault := faultf(MetaMissing, "its meta is gone, and event %d does not record that erasure", by)
	f := Finding{Reason: fault.Reason, Tenant: c.config.Tenant, Seq: seq, File: claim.file, Detail: fault.Detail}
	if seq == claim.From {
		f.Event = claim.first
	} else {
		f.Previous = claim.first
	}
	c.findings.Add(f)
}
