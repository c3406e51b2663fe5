package verify

import (
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// checkPeriod reports whether the range holds the whole period, by the ledger's own dates.
func (t *tenant) checkPeriod(r Range) bool {
	starts := !r.StartsMidChain || r.FirstAt < format.Timestamp(t.period.Start)
	if !starts {
		t.reportf(t.folder.tenant, r.FromSeq, sequence.PeriodIncomplete,
			"the first event is dated %s, so earlier events of the period %s may be left out", r.FirstAt, t.period)
	}
	if t.closing == nil {
		t.reportf(t.folder.tenant, r.ToSeq, sequence.PeriodIncomplete,
			"the last event is dated %s, so later events of the period %s may be left out", r.LastAt, t.period)
	}
	return starts && t.closing != nil
}

// judgeCompleteness says in r how far it is complete. held is the size of the auditor's
// largest checkpoint that fits the evidence.
func (t *tenant) judgeCompleteness(r *Range, lastDeed, held uint64, last *checkedSegment) {
	mayClose := t.period != nil && t.checkPeriod(*r) && !t.closing.Ahead
	relyOn := func(size uint64, by string) {
		if t.period == nil {
			r.Complete = t.pack == nil && !r.StartsMidChain && lastDeed <= size && size <= r.ToSeq
		} else {
			r.Complete = mayClose && t.closing.Seq <= size
		}
		to := min(size, r.ToSeq)
		if r.Complete || !r.StartsMidChain && to > r.CompleteToSeq {
			r.CompleteToSeq, r.CompleteBy = to, by
		}
	}
	if held >= r.FromSeq {
		r.HeldToSeq = min(held, r.ToSeq)
	}
	if held > 0 {
		relyOn(held, ByCheckpoint)
	}
	// A later checkpoint of the auditor's shows that the witnessed one is not the end.
	if !r.Complete && r.Witnessed != nil && last.cover.Size > held {
		// The witnesses say when they received the checkpoint.
		mayClose = mayClose && !format.IsAhead(t.closing.OccurredAt, last.coverSignatures.NewestAt)
		relyOn(last.cover.Size, ByWitnesses)
	}
}
