package verify

import (
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// checkPeriod reports whether the range holds the whole period, by the ledger's own dates.
func (t *tenant) checkPeriod(r Range) bool {
	holdsStart := !r.StartsMidChain || r.FirstAt < format.Timestamp(t.period.Start)
	if !holdsStart {
		t.reportf(t.folder.tenant, r.FromSeq, sequence.PeriodIncomplete,
			"the first event is dated %s, so earlier events of the period %s may be left out", r.FirstAt, t.period)
	}
	holdsEnd := t.closing != nil
	if !holdsEnd {
		t.reportf(t.folder.tenant, r.ToSeq, sequence.PeriodIncomplete,
			"the last event is dated %s, so later events of the period %s may be left out", r.LastAt, t.period)
	}
	return holdsStart && holdsEnd
}

// judgeCompleteness says in r how far it is complete. It relies on the auditor's largest checkpoint
// that fits the evidence, which has the size heldSize, or else on a cover that witnesses cosigned.
func (t *tenant) judgeCompleteness(r *Range, lastDeed, heldSize uint64, last *checkedSegment) {
	periodClosed := false
	if t.period != nil {
		holdsPeriod := t.checkPeriod(*r)
		periodClosed = holdsPeriod && !t.closing.Ahead
	}

	if heldSize >= r.FromSeq {
		r.HeldToSeq = min(heldSize, r.ToSeq)
	}
	if heldSize > 0 {
		r.Complete = t.isCompleteBy(heldSize, *r, lastDeed, periodClosed)
		r.confirmUpTo(heldSize, ByCheckpoint)
	}

	if r.Complete || r.Witnessed == nil {
		return
	}
	// A later checkpoint of the auditor's shows that the witnessed one is not the end.
	if last.cover.Size <= heldSize {
		return
	}
	// The witnesses say when they received the checkpoint, and the closing event cannot be later.
	if periodClosed && format.IsAhead(t.closing.OccurredAt, last.coverSignatures.NewestAt) {
		periodClosed = false
	}
	r.Complete = t.isCompleteBy(last.cover.Size, *r, lastDeed, periodClosed)
	r.confirmUpTo(last.cover.Size, ByWitnesses)
}

// isCompleteBy reports whether a checkpoint of this size shows that the range lacks nothing.
func (t *tenant) isCompleteBy(size uint64, r Range, lastDeed uint64, periodClosed bool) bool {
	if t.period != nil {
		return periodClosed && t.closing.Seq <= size
	}
	if t.pack != nil { // a package that has no period is interim or damaged
		return false
	}
	coversEveryDeed := lastDeed <= size
	endsInRange := size <= r.ToSeq
	return !r.StartsMidChain && coversEveryDeed && endsInRange
}

// confirmUpTo says how far a checkpoint of this size confirms the range. Of a range that
// is not complete, it can confirm only a part that starts with the log's first event.
func (r *Range) confirmUpTo(size uint64, by string) {
	to := min(size, r.ToSeq)
	confirmsMore := !r.StartsMidChain && to > r.CompleteToSeq
	if r.Complete || confirmsMore {
		r.CompleteToSeq = to
		r.CompleteBy = by
	}
}
